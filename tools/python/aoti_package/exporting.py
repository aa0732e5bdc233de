"""`export`, as far as it runs in the caller's process.

Compiling with no GPU replaces parts of PyTorch for good, and any compile changes its caches and
settings. So a copy of the model goes to a process of its own, which runs `compiling`.
"""

import importlib.util
import json
import os
import pickle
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
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .devices import find_device
from .job import MESSAGE_MARK, Job
from .targets import Gpu, target_of
from .tool import (
    Architectures,
    Error,
    PathLike,
    arch_text,
    check_arguments,
    find_tool,
    package,
    wheel_toolkit,
)

LINES_SHOWN = 25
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
    samples: bool | Sequence[Any] = True,
    tune: bool | None = None,
    keep_package: PathLike | None = None,
    loadable: bool = True,
    inductor_configs: Mapping[str, Any] | None = None,
    export_options: Mapping[str, Any] | None = None,
    imports: Sequence[str] = (),
    operators: PathLike | None = None,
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
    samples: the calls whose answers `ctest` checks, after the example. Each is a tuple of
        arguments or a dict of keywords, laid over the example's. True makes them up, and False
        stores none at all.
    tune: whether to time kernels on a GPU of the target's kind. Default: if there is one.
    keep_package: where to keep the .pt2.
    loadable: whether PyTorch can load that too, which takes a C++ compiler and some seconds.
    inductor_configs, export_options: further options for Inductor and torch.export.export.
    imports: modules that register operators or types, if the model's own code imports none of them.
    operators: a folder of C and PTX for the model's torch.library operators.
    options, tool: as for `package`.
    progress, verbose: whether to show each stage, and all that PyTorch prints.
    """
    report = _reporter(name) if progress else lambda _: None
    tool = find_tool(tool)
    if operators is not None:
        operators = Path(operators).resolve()
        if not operators.exists():
            raise Error(f"operators is {operators}, which does not exist")
        options = [*options, "--operators", str(operators)]
    check_arguments(directory, name, arch, options, tool)
    target = target_of(arch_text(arch))
    _require_pytorch()
    if keep_package is not None and Path(keep_package).is_dir():
        raise Error(f"keep_package is the folder {keep_package}; name a file, such as model.pt2")
    for option in inductor_configs or ():
        if option.startswith(PACKAGING_OPTIONS):
            raise Error(f"export chooses how the package is laid out; leave out {option}")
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
            output_names=None if output_names is None else list(output_names),
            inductor_configs=dict(inductor_configs or {}),
            imports=list(imports),
            operators=operators,
        )
        more = None if isinstance(samples, bool) else list(samples)
        with _same_environment():
            from .transfer import send  # It imports PyTorch.

            send(job, model, args, kwargs, dynamic_shapes, more, export_options)
        _compile(job, device, report, verbose)
        if keep_package is not None:
            Path(keep_package).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(job.package_file, keep_package)
        report("writing the project")
        package(job.package_file, directory, name=name, arch=arch, options=options, tool=tool)
        result = _describe(job, Path(directory))
    report(f"wrote {directory}. Next:\n{_next_steps(result)}")
    return result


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
        manifest = json.loads(archive.read(f"{job.package_file.stem}/manifest.json"))
    return Exported(
        directory,
        [port["name"] for port in manifest["inputs"]],
        [port["name"] for port in manifest["outputs"]],
        [sample["tolerance"] for sample in manifest["samples"]],
        job.uses_gpu,
    )


def _next_steps(result: Exported) -> str:
    project, build = str(result.directory), str(result.directory / "build")
    steps = [["cmake", "-S", project, "-B", build], ["cmake", "--build", build, "-j"]]
    if not shutil.which("ptxas") and (toolkit := wheel_toolkit()):
        steps[0].append(f"-DCUDAToolkit_ROOT={toolkit}")
    if result.tolerances:
        steps.append(["ctest", "--test-dir", build])
    return "\n".join(f"  {shlex.join(step)}" for step in steps)
