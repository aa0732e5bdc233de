"""Runs a model in eager PyTorch, as it is or with its roundings falling another way.

Kernels that are all correct still differ: in the order of a sum, in what they fuse and so do not
round, and in TF32. How far that moves an output is the model's own property, which is measured by
computing each operator in a wider type and rounding it up or down at random.
"""

from functools import partial
from typing import Any

import torch
from torch import Tensor

from .. import private
from .host_tensors import host_kernel, run_on_host, to_host

WIDER = {torch.float16: torch.float32, torch.bfloat16: torch.float32, torch.float32: torch.float64}
# In units of the last place. A GPU's float32 division, exp and long sums are not exactly rounded.
SPREAD = {torch.float16: 1, torch.bfloat16: 1, torch.float32: 4}
TF32_EPSILON = 2.0**-10
PRODUCTS = {"linear", "matmul", "mm", "bmm", "addmm", "baddbmm", "einsum"}
# They take only the types that they were given.
QUANTISED = {"_weight_int4pack_mm", "_weight_int8pack_mm", "_scaled_mm", "_scaled_mm_v2"}
# Their meaning depends on the type.
TYPE_BOUND = {"rms_norm", "nan_to_num", "nextafter", "frexp", "linalg_pinv", "linalg_matrix_rank"}


def _convolves(name: str) -> bool:
    return name.lstrip("_").startswith("conv")


def _own_type(leaves: list[Any]) -> torch.dtype | None:
    """The type that an operator computes in, where that is plain and there is a wider one."""
    types = {leaf.dtype for leaf in leaves if isinstance(leaf, Tensor)}
    floats = [dtype for dtype in types if dtype.is_floating_point or dtype.is_complex]
    names_type = any(isinstance(leaf, torch.dtype) for leaf in leaves)
    return floats[0] if len(floats) == 1 and floats[0] in WIDER and not names_type else None


class Eager(private.dispatch_mode):  # type: ignore[misc, name-defined, unused-ignore]
    """Use it under inference_mode, where it sees operators before ATen picks a device's library.

    With no `seed`, results are PyTorch's own.
    """

    def __init__(self, on_host: bool, seed: int | None) -> None:
        super().__init__()
        self.on_host = on_host
        self.convolved_in_tf32 = False
        self.generator = None
        if seed is not None:
            self.generator = torch.Generator("cpu" if on_host else "cuda").manual_seed(seed)

    supports_higher_order_operators = True

    def __torch_dispatch__(self, operator: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if not hasattr(operator, "overloadpacket"):
            return self._control_flow(operator, args, kwargs)
        if operator.is_view or torch.Tag.inplace_view in operator.tags:
            return operator(*args, **kwargs)
        leaves = private.tree_leaves((args, kwargs))
        devices = [getattr(leaf, "device", leaf) for leaf in leaves]
        on_gpu = any(isinstance(place, torch.device) and place.type == "cuda" for place in devices)
        if not on_gpu or kwargs.get("device") == torch.device("cpu"):
            return operator(*args, **kwargs)
        compute = partial(self._compute, operator)
        return run_on_host(compute, *args, **kwargs) if self.on_host else compute(*args, **kwargs)

    def _control_flow(self, operator: Any, args: Any, kwargs: Any) -> Any:
        """A mode is off inside its own dispatch, so each branch or body enters it again."""

        def within(function: Any, *operands: Any, **options: Any) -> Any:
            with self:
                return function(*operands, **options)

        args = [partial(within, arg) if callable(arg) else arg for arg in args]
        return operator(*args, **kwargs)

    def _compute(self, operator: Any, *args: Any, **kwargs: Any) -> Any:
        name = operator.overloadpacket.__name__
        if self.on_host and (stand_in := host_kernel(operator)) is not operator:
            return stand_in(*args, **kwargs)
        dtype = _own_type(private.tree_leaves((args, kwargs)))
        writes = private.field(operator, "_schema").is_mutable
        in_place = writes and name.endswith("_") and isinstance(args[0], Tensor)
        if name in QUANTISED:
            return operator(*args, **kwargs)
        if dtype is None or operator.namespace != "aten" or (writes and not in_place):
            return operator(*args, **kwargs)
        # A GPU adds half types up in float32. A CPU is slow at them, or has no such kernel.
        sums = name in PRODUCTS or _convolves(name) or "attention" in name
        exact = self.generator is None and (dtype == torch.float32 or not sums)
        if (
            exact
            or name in TYPE_BOUND
            or torch.Tag.nondeterministic_seeded in operator.tags
            and not sums
        ):
            try:
                return operator(*args, **kwargs)
            except NotImplementedError:
                if dtype == torch.float32:
                    raise
        result = self._compute_wide(operator, name, dtype, args, kwargs)
        return args[0].copy_(result) if in_place else result

    def _compute_wide(
        self, operator: Any, name: str, dtype: torch.dtype, args: Any, kwargs: Any
    ) -> Any:
        reduced = name in PRODUCTS and torch.get_float32_matmul_precision() != "highest"
        convolves = _convolves(name) and torch.backends.cudnn.allow_tf32
        in_tf32 = dtype == torch.float32 and (reduced or convolves)
        self.convolved_in_tf32 |= in_tf32 and convolves

        def widen(value: Any) -> Any:
            if not isinstance(value, Tensor) or value.dtype != dtype:
                return value
            wide = value.to(WIDER[dtype])
            return self._shaken(wide, TF32_EPSILON) if in_tf32 else wide

        def narrow(value: Any) -> Any:
            if isinstance(value, Tensor) and value.dtype == WIDER[dtype].to_complex():
                return torch.complex(narrow(value.real), narrow(value.imag))  # As an FFT gives.
            if not isinstance(value, Tensor) or value.dtype != WIDER[dtype]:
                return value
            rounded = value.to(dtype)
            shaken = self._shaken(value, SPREAD[dtype] * torch.finfo(dtype).eps)
            # What the type holds exactly, such as an index, is the same in any kernel.
            return rounded.copy_(torch.where(rounded == value, value, shaken))

        wide_args, wide_kwargs = private.tree_map(widen, (args, kwargs))
        return private.tree_map(narrow, operator(*wide_args, **wide_kwargs))

    def _shaken(self, values: Tensor, epsilon: float) -> Tensor:
        if self.generator is None:
            return values
        noise = torch.empty_like(values).uniform_(-0.5, 0.5, generator=self.generator)
        return noise.mul_(epsilon).add_(1).mul_(values)


def interpret_triton() -> None:
    """Makes the user's own kernels run on the CPU. Nothing can be compiled after this."""

    def launch(kernel: Any, *args: Any, **kwargs: Any) -> None:
        args, kwargs = private.tree_map(to_host, (args, kwargs))
        with private.no_dispatch_modes():
            private.triton_interpreted_type(kernel.fn).run(*args, **kwargs)

    def call(kernel: Any, *args: Any, **kwargs: Any) -> Any:
        return private.triton_interpreted_type(kernel.fn)(*args, **kwargs)

    def launch_first(tuner: Any, *args: Any, **kwargs: Any) -> None:
        tuner.fn.run(*args, **kwargs, **tuner.configs[0].kwargs)

    private.replace("triton_launch", launch)
    private.replace("triton_call", call)
    private.replace("triton_tuned_launch", launch_first)
