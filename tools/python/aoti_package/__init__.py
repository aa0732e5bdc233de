"""From a PyTorch model to a C project that needs only libc and the GPU driver.

`export` compiles a model, with or without a GPU. `package` and `inspect` run the tool on a package
that is already compiled, and need no PyTorch. Nor does `compare`, which finds where an answer goes
wrong.
"""

from .comparing import Comparison, Layer, compare
from .exporting import Exported, export
from .job import Method
from .tool import Error, inspect, package

__all__ = [
    "Comparison",
    "Error",
    "Exported",
    "Layer",
    "Method",
    "compare",
    "export",
    "inspect",
    "package",
]
