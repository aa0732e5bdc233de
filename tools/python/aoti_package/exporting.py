"""`export`, as far as it runs in the caller's process.

Compiling with no GPU replaces parts of PyTorch for good, and any compile changes its caches and
settings. So a copy of the model goes to a process of its own, which runs `compiling`.
"""

import importlib.util
import json
import os
import pickle
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
import warnings
import zipfile
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .comparing import store_layers
from .devices import find_device
from .job import MESSAGE_MARK, MODELS, Job, Method
from .targets import Gpu, target_of
from .tool import (
    LINES_SHOWN,
    Architectures,
    Error,
    Names,
    PathLike,
    arch_text,
    as_list,
    check_arguments,
    find_tool,
    package,
    values_of,
    wheel_toolkit,
    with_flags,
)

METADATA_OPTION = "aot_inductor.metadata"
PACKAGING_OPTIONS = (
    "aot_inductor.package",
    "aot_inductor.embed_kernel_binary",
    "aot_inductor.emit_multi_arch_kernel",
    "aot_inductor.force_mmap_weights",
    "aot_inductor_mode.",
)


@dataclass(frozen=True)
class Exported:
    """What `export` made. It stands for its directory wherever a path is wanted."""

    directory: Path
    inputs: list[str]
    outputs: list[str]
    tolerances: list[float]  # One for each stored sample.
    tuned: bool
    # The names of each method's inputs and outputs. Those above are the first's.
    methods: dict[str, tuple[list[str], list[str]]] = field(default_factory=dict)

    def __fspath__(self) -> str:
        return os.fspath(self.directory)


def export(
    model: Any,
    args: Any,
    directory: PathLike,
    *,
    name: str,
    arch: Architectures,
    kwargs: Mapping[str, Any] | None = None,
    dynamic_shapes: Any = None,
    output_names: Sequence[str] | None = None,
    methods: Mapping[str, Method] | None = None,
    prepare: Callable[[Any], object] | None = None,
    samples: bool | Sequence[Any] = True,
    tune: bool | None = None,
    keep_package: PathLike | None = None,
    loadable: bool = True,
    inductor_configs: Mapping[str, Any] | None = None,
    export_options: Mapping[str, Any] | None = None,
    imports: Sequence[str] = (),
    operators: PathLike | None = None,
    metadata: Mapping[str, str] | None = None,
    keep: Names = (),
    disable: Names = (),
    tuning: PathLike | None = None,
    options: Sequence[str] = (),
    tool: PathLike | None = None,
    progress: bool = True,
    verbose: bool = False,
) -> Exported:
    """Compiles a model for the GPUs `arch`, and writes its C project in `directory`.

    It needs no GPU, and changes neither the model nor PyTorch's state. It raises `Error`.

    model: a module on the CPU or a GPU, an ExportedProgram, or a file from torch.export.save.
    args, kwargs, dynamic_shapes: as for torch.export.export. A program has its own example, so
        its `args` may be None.
    name: of the library, and the prefix of its functions.
    arch: such as "87" or [80, 90].
    output_names: one for each tensor that is returned. Default: keys and fields, or `outputN`.
    methods: several ways to call the model, which share its weights and state. Each has its own
        example, so `args` is None.
    prepare: a function that changes the model's copy once that is on the GPU, or on its stand-in,
        such as one that calls torchao's quantize_.
    samples: the calls whose answers `ctest` checks, after the example. Each is a tuple of
        arguments or a dict of keywords, laid over the example's. True makes them up, and False
        stores none at all. With methods, each is a pair of a method's name and such a call.
    tune: whether to time kernels on a GPU of the target's kind. Default: if there is one.
    keep_package: where to keep the .pt2.
    loadable: whether PyTorch can load that too, which takes a C++ compiler and some seconds.
    inductor_configs, export_options: further options for Inductor and torch.export.export.
    imports: modules that register operators or types, if the model's own code imports none of them.
    operators: a folder of C and PTX for the model's torch.library operators.
    metadata: text that the library carries, as `aot_inductor.metadata`.
    keep: names or patterns of modules whose outputs become the library's too. PyTorch's values for
        them are stored in the project, for `compare`.
    disable, tuning, options, tool: as for `package`.
    progress, verbose: whether to show each stage, and all that PyTorch prints.
    """
    report = _reporter(name) if progress else lambda _: None
    tool = find_tool(tool)
    if operators is not None:
        operators = Path(operators).resolve()
        if not operators.exists():
            raise Error(f"operators is {operators}, which does not exist")
        options = [*options, "--operators", str(operators)]
    options = with_flags(options, keep, disable, tuning)
    check_arguments(directory, name, arch, options, tool)
    entries = _entries(Method(args, kwargs, dynamic_shapes, output_names), methods)
    more = None if isinstance(samples, bool) else _named_samples(samples, entries)
    target = target_of(arch_text(arch))
    _require_pytorch()
    if keep_package is not None and Path(keep_package).is_dir():
        raise Error(f"keep_package is the folder {keep_package}; name a file, such as model.pt2")
    configs = _inductor_configs(inductor_configs or {}, metadata or {})
    device = _choose_device(target, tune)
    with tempfile.TemporaryDirectory(prefix="aoti-package-") as folder:
        job = Job(
            folder=Path(folder),
            name=name,
            target=target,
            uses_gpu=device is not None,
            loadable=loadable and keep_package is not None,
            wants_samples=samples is not False,
            tool=tool,
            inductor_configs=configs,
            imports=list(imports),
            keep=as_list(keep),
            allows_tf32="tf32" not in values_of("--disable", options),
            operators=operators,
        )
        with _same_environment():
            from .transfer import send  # It imports PyTorch.

            send(job, model, prepare, entries, more, export_options)
        _compile(job, device, report, verbose)
        if keep_package is not None:
            Path(keep_package).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(job.package_file, keep_package)
        report("writing the project")
        package(job.package_file, directory, name=name, arch=arch, options=options, tool=tool)
        store_layers(job, Path(directory))
        result = _describe(job, Path(directory))
    report(f"wrote {directory}. Next:\n{_next_steps(result)}")
    return result


def _inductor_configs(configs: Mapping[str, Any], metadata: Mapping[str, str]) -> dict[str, Any]:
    for option in configs:
        if option.startswith(PACKAGING_OPTIONS):
            raise Error(f"export chooses how the package is laid out; leave out {option}")
    metadata = {**configs.get(METADATA_OPTION, {}), **metadata}
    for key, value in metadata.items():
        if not isinstance(key, str) or not isinstance(value, str):
            raise Error(f"metadata holds only text, and has {key!r}: {value!r}")
    return {**configs, METADATA_OPTION: metadata}


def _entries(whole: Method, methods: Mapping[str, Method] | None) -> Mapping[Any, Method]:
    if methods is None:
        return {None: whole}
    if any(value is not None for value in vars(whole).values()):
        raise Error(
            "with methods, pass None for `args`, and give each Method its own args, kwargs, "
            "dynamic_shapes and output_names"
        )
    if not isinstance(methods, Mapping) or not methods:
        raise Error("`methods` must be a dict such as {'decode': aoti_package.Method(args)}")
    for name, method in methods.items():
        if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII):
            raise Error(f"a method's name must be a C identifier, and {name!r} is none")
        if not isinstance(method, Method):
            raise Error(f"methods['{name}'] is a {type(method).__name__}; write Method(args)")
    return methods


def _named_samples(samples: Sequence[Any], entries: Mapping[Any, Method]) -> list[tuple[Any, Any]]:
    if None in entries:
        return [(None, sample) for sample in samples]
    for number, sample in enumerate(samples):
        is_pair = isinstance(sample, tuple | list) and len(sample) == 2
        if not is_pair or not isinstance(sample[0], str) or sample[0] not in entries:
            raise Error(
                f"samples[{number}] must be a pair (method, arguments), whose method is one of: "
                f"{', '.join(entries)}"
            )
    return [tuple(sample) for sample in samples]


def _reporter(name: str) -> Callable[[str], None]:
    start = time.monotonic()
    return lambda text: print(
        f"[{time.monotonic() - start:4.0f} s] {name}: {text}", file=sys.stderr, flush=True
    )


@contextmanager
def _same_environment() -> Iterator[None]:
    """Parts of PyTorch set variables when they are imported."""
    before = set(os.environ)
    try:
        yield
    finally:
        for name in set(os.environ) - before:
            del os.environ[name]


def _require_pytorch() -> None:
    for module in ("torch", "triton", "cloudpickle", "safetensors", "numpy"):
        if importlib.util.find_spec(module) is None:
            raise Error(
                f"exporting needs the Python package {module}; install aoti-package with its "
                "extra, as in pip install '.[torch]'. PyTorch must be a build for CUDA, though no "
                "GPU is needed"
            )


def _choose_device(target: Gpu, tune: bool | None) -> str | None:
    device = None if tune is False else find_device(target.number)
    if tune and device is None:
        raise Error(
            f"tune=True needs a GPU of the kind sm_{target.number}, which the kernels are compiled "
            "for, and none is here; leave it out to export with no GPU"
        )
    return device


def _environment(job: Job, device: str | None) -> dict[str, str]:
    environment = {
        **os.environ,
        "CUDA_VISIBLE_DEVICES": device or "",
        "PYTHONPATH": os.pathsep.join(os.path.abspath(place) for place in sys.path),
        "PYTHONSAFEPATH": "1",
        "PYTHONIOENCODING": "utf-8:replace",
        # What other compiles chose was not bound by the target's limits.
        "TORCHINDUCTOR_CACHE_DIR": str(job.folder / "cache"),
    }
    # The tool reads each kernel's PTX from its line information.
    for name in ("TRITON_DISABLE_LINE_INFO", "TRITON_OVERRIDE_ARCH", "TRITON_INTERPRET"):
        environment.pop(name, None)
    if device is None:  # Workers would lack the stand-ins.
        environment["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
    return environment


def _compile(job: Job, device: str | None, report: Callable[[str], None], verbose: bool) -> None:
    job_file = job.folder / "job.pickle"
    job_file.write_bytes(pickle.dumps(job))
    printed: deque[str] = deque(maxlen=LINES_SHOWN)
    error = None
    with subprocess.Popen(
        [sys.executable, "-m", f"{__package__}.compiling", job_file],
        env=_environment(job, device),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
    ) as child:
        try:
            for line in child.stdout or ():
                other, _, text = line.partition(MESSAGE_MARK)
                printed.append(other)
                if verbose:
                    sys.stderr.write(other)
                message = json.loads(text or "{}")
                if "progress" in message:
                    report(message["progress"])
                if "warning" in message:
                    warnings.warn(message["warning"], stacklevel=3)
                error = message.get("error", error)
        except BaseException:
            child.kill()
            raise
    if error is not None or child.returncode != 0:
        ending = f"the compiling process ended with status {child.returncode}"
        raise Error(error or f"{ending}:\n{''.join(printed)}")


def _describe(job: Job, directory: Path) -> Exported:
    with zipfile.ZipFile(job.package_file) as archive:

        def read(folder: str) -> Any:
            return json.loads(archive.read(f"{job.package_file.stem}/{folder}manifest.json"))

        def names(model: Any) -> tuple[list[str], list[str]]:
            return [p["name"] for p in model["inputs"]], [p["name"] for p in model["outputs"]]

        manifest = read("")
        methods = {name: names(read(f"{MODELS}{name}/")) for name in manifest.get("methods", ())}
    inputs, outputs = next(iter(methods.values())) if methods else names(manifest)
    tolerances = [sample["tolerance"] for sample in manifest["samples"]]
    return Exported(directory, inputs, outputs, tolerances, job.uses_gpu, methods)


def _next_steps(result: Exported) -> str:
    project, build = str(result.directory), str(result.directory / "build")
    steps = [["cmake", "-S", project, "-B", build], ["cmake", "--build", build, "-j"]]
    if not shutil.which("ptxas") and (toolkit := wheel_toolkit()):
        steps[0].append(f"-DCUDAToolkit_ROOT={toolkit}")
    if result.tolerances:
        steps.append(["ctest", "--test-dir", build])
    return "\n".join(f"  {shlex.join(step)}" for step in steps)
