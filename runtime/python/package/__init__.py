"""A model packaged by aoti-package. It needs the GPU driver, and no PyTorch.

model = Model(device=0)
(y,) = model(x)  # x has __dlpack__: an array of NumPy, CuPy, PyTorch or JAX.
print(y.to_host().tolist())
"""

from ._convert import Mapping, Results
from ._native import Error, Model, Tensor, TensorInfo, from_bytes, models

__all__ = ["Error", "Mapping", "Model", "Results", "Tensor", "TensorInfo", "from_bytes", "models"]
