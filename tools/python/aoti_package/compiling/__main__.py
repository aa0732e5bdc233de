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
from .manifest import add_manifest
from .messages import stage, tell
from .refusals import check_package, watch_lowering
from .samples import make_samples
from .tracing import Traced, has_scalar_weight, trace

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
    for module in job.imports:
        importlib.import_module(module)
    for library in job.libraries:
        torch.ops.load_library(library)


def _inductor_configs(job: Job, traced: Traced) -> dict[str, Any]:
    configs: dict[str, Any] = dict(INDUCTOR_CONFIGS)
    if has_scalar_weight(traced.program):  # That pass takes it for a constant, even if it is state.
        configs["joint_graph_constant_folding"] = False
    if not job.uses_gpu:
        configs |= stand_ins.INDUCTOR_CONFIGS
    if job.loadable:
        host_code.prepare_library(job.folder / "toolkit")
    else:
        configs |= host_code.skip_library()
    return configs | job.inductor_configs


def _export(job: Job) -> None:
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
        traced = trace(job, payload)
    how = "tuning on this machine's GPU" if job.uses_gpu else "with no GPU"
    with stage(f"compiling for sm_{job.target.number}, {how}", "Inductor failed", SEE_MORE):
        lowered = watch_lowering()
        with torch.no_grad():
            private.compile_and_package(
                traced.program,
                package_path=str(job.package_file),
                inductor_configs=_inductor_configs(job, traced),
            )
        model = check_package(job, lowered)
    samples = []
    if job.wants_samples:
        with stage(
            "running samples, for PyTorch's answers and their rounding noise",
            "the model failed on a sample in eager PyTorch",
            "Pass other samples, or samples=False for a project with no test.",
        ):
            has_state = any(weight["kind"] == "state" for weight in model["weights"])
            samples = make_samples(job, traced, payload.samples, has_state)
    add_manifest(job, traced, samples)


def main() -> int:
    try:
        _export(pickle.loads(Path(sys.argv[1]).read_bytes()))
    except Error as error:
        tell("error", str(error))
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
