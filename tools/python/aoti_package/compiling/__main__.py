"""Takes a job from a model to a package with a manifest."""

import importlib
import pickle
import sys
from pathlib import Path
from typing import Any

import torch

from .. import private
from ..job import Job
from ..tool import Error
from ..transfer import receive
from . import host_code, stand_ins
from .layers import kept_layers
from .manifest import Compiled, describe_model, write_package
from .messages import stage, tell
from .reference import write_reference
from .refusals import check_package
from .samples import Given, Sample, checkable_samples, run_samples
from .tracing import Traced, trace
from .values import Lowered, find_values, watch_lowering
from .weights import describe_weights, has_scalar_weight

INDUCTOR_CONFIGS = {
    # So that a retrained model has the same kernels: small weights are not written into them, and
    # no product is padded because that timed faster.
    "always_keep_tensor_constants": True,
    "shape_padding": False,
    # It loads kernels without Triton, and so without the limit on shared memory.
    "use_static_cuda_launcher": False,
    "triton.autotune_at_compile_time": True,
    # These cost seconds of C++ builds, for the CPU's vector instructions and for later exports.
    "cpp.vec_isa_ok": False,
    "aot_inductor.precompile_headers": False,
}
UNUSED_CACHE = (
    "the model never uses its cache, so it remembers nothing. transformers ignores a keyword that "
    "it does not know: newer releases call this one `cache`, and older ones `past_key_values`"
)
SEE_MORE = "verbose=True, or --verbose, shows all that PyTorch said."


def _prepare(job: Job) -> None:
    if not job.uses_gpu:
        stand_ins.install(job.target)
    elif torch.cuda.is_available():
        # Tuning drops the candidates that Triton does not load.
        private.replace("triton_shared_limit", lambda _: job.target.shared_bytes)
    else:
        raise Error(f"PyTorch {torch.__version__} cannot use this machine's GPU; pass tune=False")
    host_code.make_repeatable()
    if not job.allows_tf32:
        torch.backends.cudnn.allow_tf32 = False
    for module in job.imports:
        importlib.import_module(module)
    for library in job.libraries:
        torch.ops.load_library(library)


def common_configs(job: Job) -> dict[str, Any]:
    configs: dict[str, Any] = dict(INDUCTOR_CONFIGS)
    if not job.uses_gpu:
        configs |= stand_ins.INDUCTOR_CONFIGS
    if job.loadable:
        host_code.prepare_library(job.folder / "toolkit")
    else:
        configs |= host_code.skip_library()
    return configs


def method_configs(job: Job, traced: Traced) -> dict[str, Any]:
    if has_scalar_weight(traced.program):  # That pass takes it for a constant, even if it is state.
        return {"joint_graph_constant_folding": False} | job.inductor_configs
    return job.inductor_configs


def _trace_all(job: Job) -> tuple[list[Traced], Given]:
    with stage(
        f"tracing with PyTorch {torch.__version__}",
        "PyTorch could not trace the model" if job.program_file is None else "loading failed",
        f"Any model must first pass torch.export.export. {SEE_MORE}"
        if job.program_file is None
        else "Name the modules that register its operators and types with --import or imports=.",
    ):
        _prepare(job)
        payload = receive(job)
        payload.settings.apply()
        methods = []
        for number in range(len(payload.entries)):
            payload = receive(job) if number else payload
            methods.append(trace(job, payload, payload.entries[number]))
    if all(traced.ignores_caches for traced in methods):
        tell("warning", UNUSED_CACHE)
    return methods, payload.samples


def _compile(
    job: Job, traced: Traced, folder: Path, configs: dict[str, Any], lowered: list[Lowered]
) -> Compiled:
    package = folder / job.package_file.name
    configs = configs | method_configs(job, traced)
    facts = describe_weights(traced.program, configs)
    folder.mkdir()
    lowered.clear()
    # Inductor knows a kernel by its name, which another method may have used.
    with torch.no_grad(), private.fresh_cache(dir=folder, delete=False):
        private.compile_and_package(
            traced.program, package_path=str(package), inductor_configs=dict(configs)
        )
    describe_model(package, traced, facts | {"values": find_values(traced.program, lowered)})
    return Compiled(traced, package, check_package(job, package, [each.node for each in lowered]))


def _compile_all(job: Job, methods: list[Traced]) -> list[Compiled]:
    how = "tuning on this machine's GPU" if job.uses_gpu else "with no GPU"
    configs, lowered, results = common_configs(job), watch_lowering(), []
    for number, traced in enumerate(methods):
        what = " ".join(filter(None, ["compiling", traced.method, f"for sm_{job.target.number}"]))
        with stage(f"{what}, {how}", "Inductor failed", SEE_MORE):
            results.append(_compile(job, traced, job.folder / f"part{number}", configs, lowered))
    return results


def _make_samples(job: Job, compiled: list[Compiled], given: Given) -> list[Sample]:
    methods = [each.traced for each in compiled]
    has_state = any(w["kind"] == "state" for each in compiled for w in each.report["weights"])
    layers = {each.traced.method: kept_layers(each.report, job.keep) for each in compiled}
    runs = run_samples(job, methods, given, has_state, layers)
    if job.keep:
        named = {each.method: (each, layers[each.method]) for each in methods}
        write_reference(job, named, runs)
    return checkable_samples(methods, runs, has_state)


def _export(job: Job) -> None:
    methods, given = _trace_all(job)
    compiled, samples = _compile_all(job, methods), []
    if job.wants_samples:
        with stage(
            "running samples, for PyTorch's answers and their rounding noise",
            "the model failed on a sample in eager PyTorch",
            "Pass other samples, or samples=False for a project with no test.",
        ):
            samples = _make_samples(job, compiled, given)
    write_package(job, compiled, samples)


def main() -> int:
    try:
        _export(pickle.loads(Path(sys.argv[1]).read_bytes()))
    except Error as error:
        tell("error", str(error))
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
