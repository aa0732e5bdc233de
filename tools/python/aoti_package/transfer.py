"""Copies a model from the caller's process to the compiling one, where it arrives on the GPU.

cloudpickle sends what a script or a notebook defines as code, and the rest by its module's name.
"""

import contextlib
import copyreg
import importlib
import inspect
import linecache
import marshal
import os
import pickle
import pkgutil
import sys
import types
import zipfile
from collections import UserDict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cloudpickle
import torch
import triton
from torch.nn.utils import parametrize

from . import caches, private
from .job import Job, Method
from .tool import Error

ATTENTION_BACKENDS = ("flash", "mem_efficient", "cudnn", "math")
ALREADY_TRACED = "a program is already traced; give those options to torch.export.export"
Call = tuple[tuple[Any, ...], dict[str, Any]]


@dataclass
class Settings:
    """What of PyTorch's global state bears on the program that a model is traced to."""

    dtype: torch.dtype
    matmul_precision: str
    attention: dict[str, bool]
    attention_order: list[int]

    @staticmethod
    def read() -> "Settings":
        cuda = torch.backends.cuda
        return Settings(
            torch.get_default_dtype(),
            "high" if cuda.matmul.fp32_precision == "tf32" else "highest",
            {name: getattr(cuda, f"{name}_sdp_enabled")() for name in ATTENTION_BACKENDS},
            private.attention_order(),
        )

    def apply(self) -> None:
        torch.set_default_dtype(self.dtype)
        torch.set_float32_matmul_precision(self.matmul_precision)
        for name, enabled in self.attention.items():
            getattr(torch.backends.cuda, f"enable_{name}_sdp")(enabled)
        private.set_attention_order(self.attention_order)


@dataclass
class Entry:
    """A method, or a model that has none."""

    name: str | None
    function: str
    example: Call | None  # None leaves a program its own.
    dynamic_shapes: Any
    output_names: list[str] | None


@dataclass
class Payload:
    settings: Settings
    operators: list[Any]  # Reading them registers them.
    model: torch.nn.Module | None
    prepare: Callable[[Any], object] | None
    entries: list[Entry]
    samples: list[tuple[str | None, Any]] | None  # Each with its entry's name.
    export_options: dict[str, Any]


def _importable(module: str | None) -> bool:
    spec = getattr(sys.modules.get(module or ""), "__spec__", None)
    return module != "__main__" and spec is not None


def _restore_code(data: bytes, lines: list[str]) -> types.CodeType:
    """Triton reads a kernel's source and messages quote lines, but a notebook's are in no file."""
    code: types.CodeType = marshal.loads(data)
    linecache.cache[code.co_filename] = (sum(map(len, lines)), None, lines, code.co_filename)
    return code


def _restore_kernel(function: Any, options: dict[str, Any]) -> Any:
    return triton.jit(function, **options)


def _restore_tuned_kernel(kernel: Any, options: dict[str, Any]) -> Any:
    return triton.autotune(**options)(kernel)


def _restore_operator(name: str, parts: dict[str, Any]) -> Any:
    operator = private.custom_operator_type(*name.split("::"), parts["_schema"], parts["_init_fn"])
    for device, function in parts["_backend_fns"].items():
        operator.register_kernel(device, function)
    if parts["_abstract_fn"] is not None:
        operator.register_fake(parts["_abstract_fn"])
    for mode, function in parts["_torch_dispatch_fns"].items():
        operator.register_torch_dispatch(mode, function)
    return operator


def _find_operator(module: str, name: str) -> Any:
    importlib.import_module(module)
    return private.custom_operators[name]


def _reduce_operator(operator: Any) -> tuple[Any, ...]:
    name = private.field(operator, "_qualname")
    module = _defining_module(operator)
    if _importable(module):
        return _find_operator, (module, name)
    fields = ("_schema", "_init_fn", "_backend_fns", "_abstract_fn", "_torch_dispatch_fns")
    parts = {field: private.field(operator, field) for field in fields}
    # PyTorch has wrapped each kernel in a function that refers back to the operator.
    parts["_backend_fns"] = dict.fromkeys(parts["_backend_fns"], parts["_init_fn"])
    return _restore_operator, (name, parts)


def _defining_module(operator: Any) -> str:
    """A triton_op's function is PyTorch's own, around the user's, which also gives its shapes."""
    functions = (private.field(operator, name) for name in ("_init_fn", "_abstract_fn"))
    modules = [getattr(function, "__module__", "torch") for function in functions if function]
    return next((name for name in modules if name.partition(".")[0] != "torch"), "torch")


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc, unused-ignore]
    OPERATOR_TYPES = (private.packet_type, private.overload_type)
    CUSTOM_OPERATOR_TYPE = private.custom_operator_type

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, torch.device) and value.type != "meta":
            return torch.device, ("cuda", 0)
        # cloudpickle knows plain modules, but torch.ops and others have a class of their own.
        if isinstance(value, types.ModuleType) and type(value) is not types.ModuleType:
            return pkgutil.resolve_name, (value.__name__,)
        if isinstance(value, self.OPERATOR_TYPES):
            return pkgutil.resolve_name, (f"torch:ops.{value}",)
        if isinstance(value, torch.nn.Module) and parametrize.is_parametrized(value):
            return copyreg.__newobj__, (type(value),), vars(value)  # type: ignore[attr-defined]
        if isinstance(value, types.CodeType):  # cloudpickle would drop its file's name.
            return _restore_code, (marshal.dumps(value), linecache.getlines(value.co_filename))
        if isinstance(value, triton.JITFunction):
            return _restore_kernel, (value.fn, {"do_not_specialize": value.do_not_specialize})
        if isinstance(value, triton.runtime.Autotuner):
            options = {"configs": value.configs, "key": value.keys}
            options |= {"reset_to_zero": value.reset_to_zero, "restore_value": value.restore_value}
            if value.early_config_prune:
                options["prune_configs_by"] = {"early_config_prune": value.early_config_prune}
            return _restore_tuned_kernel, (value.fn, options)
        if isinstance(value, self.CUSTOM_OPERATOR_TYPE):
            return _reduce_operator(value)
        return super().reducer_override(value)


def _save(payload: Payload, path: Path) -> None:
    pickler = types.ModuleType("pickler")
    vars(pickler)["Pickler"] = _Pickler
    try:
        torch.save(payload, path, pickle_module=pickler, pickle_protocol=pickle.HIGHEST_PROTOCOL)
    except (TypeError, ValueError, RuntimeError, AttributeError, pickle.PicklingError) as error:
        raise Error(
            f"the model could not be copied to the compiling process: {error}. Take that object "
            "out of the model, or pass torch.export.export(model, args) in its place"
        ) from error


def _check_program_file(path: Path) -> Path:
    try:
        with zipfile.ZipFile(path) as archive:
            names = archive.namelist()
    except (OSError, zipfile.BadZipFile) as error:
        raise Error(f"{path} is not a file from torch.export.save: {error}") from error
    if any("/models/" in name or name == "serialized_exported_program.json" for name in names):
        return path.resolve()
    if any("data/aotinductor/" in name for name in names):
        raise Error(f"{path} is already compiled; run: aoti-package {path} -o DIR")
    raise Error(
        f"{path} holds no exported program; if it is a checkpoint, load the model in Python and "
        "call aoti_package.export"
    )


def _save_program(program: torch.export.ExportedProgram, path: Path) -> Path:
    graphs = (m.graph for m in program.graph_module.modules() if hasattr(m, "graph"))
    if any("triton_kernel_wrapper" in str(node.target) for g in graphs for node in g.nodes):
        raise Error("a saved program loses its Triton kernels; pass the module itself")
    try:
        torch.export.save(program, path)
    except Exception as error:
        raise Error(f"torch.export.save failed: {error}\nPass the module itself.") from error
    return path


def _registering_modules() -> list[str]:
    """Those that types and operators may come from, which neither a program nor torch.ops names."""
    modules = {kind.__module__ for kind in private.tree_named_types}
    modules |= {name for name in ("torchvision", "torchaudio") if name in sys.modules}
    return sorted(filter(_importable, modules))


def _user_operators() -> list[Any]:
    """A model may reach any of them through torch.ops, so all that can be copied are."""
    operators = []
    for operator in list(private.custom_operators.values()):
        if _defining_module(operator) != "torch":
            with contextlib.suppress(TypeError, pickle.PicklingError), open(os.devnull, "wb") as no:
                _Pickler(no).dump(operator)
                operators.append(operator)
    return operators


def function_of(model: torch.nn.Module, name: str) -> Any:
    """What has the signature of the model's method or submodule."""
    found = getattr(model, name, None)
    if not callable(found):
        raise Error(f"{type(model).__name__} has no method or submodule '{name}'")
    return found.forward if isinstance(found, torch.nn.Module) else found


def _dynamic_shapes(function: Any, call: Call, sizes: Any) -> Any:
    if isinstance(sizes, torch.export.ShapesCollection | torch.export.AdditionalInputs):
        # They know tensors by identity, which a copy loses.
        return sizes.dynamic_shapes(function, *caches.as_tensors(call))
    if sizes is None or not caches.caches_in(call):
        return sizes
    try:
        arguments = inspect.signature(function).bind(*call[0], **call[1]).arguments
    except TypeError as error:
        raise Error(f"the example does not fit the model's arguments: {error}") from error
    return caches.spread_sizes({**arguments, **call[1]}, sizes)


def _entry(model: torch.nn.Module | None, name: str | None, method: Method) -> Entry:
    call = (() if method.args is None else as_arguments(method.args), dict(method.kwargs or {}))
    if isinstance(method.args, UserDict):  # From a tokeniser or a processor of transformers.
        call = ((), {**method.args, **call[1]})
    names = None if method.output_names is None else list(method.output_names)
    if model is None:
        if name is not None:
            raise Error("methods are traced from a module; pass that, and not a program")
        if method.dynamic_shapes is not None:
            raise Error(ALREADY_TRACED)
        return Entry(
            None, "forward", None if method.args is None and not call[1] else call, None, names
        )
    function = method.function or (name if name and hasattr(model, name) else "forward")
    sizes = _dynamic_shapes(function_of(model, function), call, method.dynamic_shapes)
    return Entry(name, function, call, sizes, names)


def send(
    job: Job,
    model: Any,
    prepare: Callable[[Any], object] | None,
    methods: Mapping[Any, Method],
    samples: Sequence[tuple[str | None, Any]] | None,
    export_options: Mapping[str, Any] | None,
) -> None:
    """Writes the job's payload, and notes in the job what else must be loaded.

    A model with no methods has one under the key None.
    """
    if torch.version.cuda is None:
        raise Error(
            f"PyTorch {torch.__version__} is not a build for CUDA, which exporting needs even with "
            "no GPU; the one on PyPI for Linux is"
        )
    if torch.is_autocast_enabled("cuda") or torch.is_autocast_enabled("cpu"):
        raise Error("autocast around export is not traced; put torch.autocast('cuda') in forward")
    if isinstance(model, str | os.PathLike):
        job.program_file = _check_program_file(Path(model))
    elif isinstance(model, torch.export.ExportedProgram):
        job.program_file = _save_program(model, job.folder / "program.pt2")
    elif not isinstance(model, torch.nn.Module) or isinstance(model, torch.jit.ScriptModule):
        raise Error(
            f"the model is a {type(model).__name__}; pass a torch.nn.Module that is not scripted, "
            "an ExportedProgram, or a file from torch.export.save"
        )
    if job.program_file and export_options:
        raise Error(ALREADY_TRACED)
    if job.program_file and prepare:
        raise Error("`prepare` changes a module; pass that, and not a program")
    module = None if job.program_file else getattr(model, "_orig_mod", model)  # From torch.compile.
    job.imports += _registering_modules()
    job.libraries = sorted(torch.ops.loaded_libraries)
    payload = Payload(
        Settings.read(),
        _user_operators(),
        module,
        prepare,
        [_entry(module, name, method) for name, method in methods.items()],
        None if samples is None else list(samples),
        dict(export_options or {}),
    )
    _save(payload, job.payload_file)


def as_arguments(args: Any) -> tuple[Any, ...]:
    return tuple(args) if type(args) in (tuple, list) else (args,)


def receive(job: Job) -> Payload:
    """Each call gives a new copy, with its state as the caller had it."""
    try:
        payload: Payload = torch.load(job.payload_file, map_location="cuda:0", weights_only=False)
    except (ImportError, AttributeError, KeyError) as error:
        raise Error(
            f"the model could not be rebuilt in the compiling process: {error!r}. Its classes must "
            "be defined in the calling script, or in modules that can be imported from sys.path"
        ) from error
    if payload.model is not None and payload.model.training:
        payload.model.eval()
    if payload.prepare is not None:
        payload.prepare(payload.model)
    return payload
