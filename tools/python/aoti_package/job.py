"""What the caller's process and the compiling process tell each other."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .targets import Gpu

# Starts a line of JSON among whatever else the compiling process prints. Its one key is
# "progress", "warning" or "error".
MESSAGE_MARK = "\x1eaoti-package "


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
    output_names: list[str] | None
    inductor_configs: dict[str, Any]
    imports: list[str]
    program_file: Path | None = None  # From torch.export.save; None if the model is a module.
    operators: Path | None = None
    libraries: list[str] = field(default_factory=list)

    @property
    def payload_file(self) -> Path:
        return self.folder / "payload.pt"

    @property
    def package_file(self) -> Path:
        return self.folder / "model.pt2"
