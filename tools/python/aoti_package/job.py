"""What the caller's process and the compiling process tell each other."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .targets import Gpu

# Starts a line of JSON among whatever else the compiling process prints. Its one key is
# "progress", "warning" or "error".
MESSAGE_MARK = "\x1eaoti-package "
MODELS = "data/aotinductor/"  # In a package, above each model's folder.
LAYERS_FOLDER, LAYERS_INDEX = "layers", "layers.json"  # In a project, for `compare`.


@dataclass(frozen=True)
class Method:
    """One of several ways to call a model. The first four fields are as for `export`.

    function: the model's method or submodule to call. Default: the one that has this method's
        name, or else `forward`.
    """

    args: Any = ()
    kwargs: Mapping[str, Any] | None = None
    dynamic_shapes: Any = None
    output_names: Sequence[str] | None = None
    function: str | None = None


@dataclass
class Job:
    """Plain values only: it is read before PyTorch is imported."""

    folder: Path
    name: str
    target: Gpu
    uses_gpu: bool
    loadable: bool  # Whether PyTorch must be able to load the package.
    wants_samples: bool
    tool: str
    inductor_configs: dict[str, Any]
    imports: list[str]
    keep: list[str] = field(default_factory=list)
    allows_tf32: bool = True  # In convolutions.
    program_file: Path | None = None  # From torch.export.save; None if the model is a module.
    operators: Path | None = None
    libraries: list[str] = field(default_factory=list)

    @property
    def payload_file(self) -> Path:
        return self.folder / "payload.pt"

    @property
    def layers_folder(self) -> Path:
        return self.folder / LAYERS_FOLDER

    @property
    def package_file(self) -> Path:
        return self.folder / "model.pt2"
