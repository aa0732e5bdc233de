"""From a PyTorch model to a C project that needs only libc and the GPU driver.

`export` compiles a model, with or without a GPU. `package` and `inspect` run the tool on a package
that is already compiled, and need no PyTorch.
"""

from .exporting import Exported, export
from .tool import Error, inspect, package

__all__ = ["Error", "Exported", "export", "inspect", "package"]
