#!/usr/bin/env python3
"""Sweeps the arithmetic on complex tensors, and the views and copies that come with it."""

from collections.abc import Sequence
from typing import Any

import torch
from harness import Sweep, main
from torch.utils._pytree import tree_leaves, tree_map_only

UNARY = "abs angle _conj_physical neg sgn reciprocal sqrt rsqrt sigmoid exp exp2 expm1 log log2"
UNARY += " log10 log1p sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh isnan"
BINARY = "mul.Tensor div.Tensor pow.Tensor_Tensor eq.Tensor ne.Tensor"
WITH_NUMBER = "mul.Scalar div.Scalar pow.Tensor_Scalar eq.Scalar"


def widened(x: torch.Tensor) -> torch.Tensor:
    return x.to(torch.promote_types(x.dtype, torch.float64)) if x.dtype != torch.bool else x


def add(s: Sweep, name: str, *arguments: Any, exact: bool = False, **keywords: Any) -> None:
    """Calls an operator through the proxy executor. Unless `exact`, its answer is in float64."""
    packet, _, overload = name.partition(".")
    operator = getattr(getattr(torch.ops.aten, packet), overload or "default")
    layouts = tree_leaves(operator(*arguments, **keywords))
    wide = arguments if exact else tree_map_only(torch.Tensor, widened, arguments)
    want = [x.resolve_conj().resolve_neg() for x in tree_leaves(operator(*wide, **keywords))]
    if operator.is_view:  # An output is a dense copy of a view.
        layouts = [torch.empty_like(x) for x in layouts]
    tolerance = 0 if exact else None
    s.call("aten::" + name, "r" * len(want), arguments, want, layouts, tolerance, keywords)


def operand(s: Sweep, shape: Sequence[int], dtype: torch.dtype) -> torch.Tensor:
    """A tensor that broadcasts to `shape`."""
    return s.tensor([s.pick(size, size, size, 1) for size in shape[s.pick(0, 0, 1) :]], dtype)


def add_unary(s: Sweep, z: torch.Tensor) -> None:
    add(s, s.pick(*UNARY.split()), z)


def add_binary(s: Sweep, z: torch.Tensor) -> None:
    other = operand(s, z.shape, s.pick(z.dtype, z.dtype, torch.complex64, z.real.dtype))
    x, y = s.pick((z, other), (other, z))
    kind = s.pick("plain", "plain", "alpha", "where", "number", "from parts")
    if kind == "plain":
        add(s, s.pick(*BINARY.split()), x.to(z.dtype), y)
    elif kind == "alpha":
        name = s.pick("add.Tensor", "sub.Tensor", "rsub.Tensor")
        add(s, name, x, y, **s.pick({}, {"alpha": 2}, {"alpha": -0.5}))
    elif kind == "where":
        add(s, "where.self", operand(s, z.shape, torch.bool), x, y, exact=True)
    elif kind == "number":
        add(s, s.pick(*WITH_NUMBER.split()), z, s.pick(2, -1, 0.5, 3, 1 - 2j))
    else:
        parts = [operand(s, z.shape, z.real.dtype) for _ in range(2)]
        add(s, s.pick("complex", "polar"), parts[0].abs_(), parts[1].mul_(100))


def add_reduction(s: Sweep, z: torch.Tensor) -> None:
    dim, keep = s.random.randrange(z.dim()), s.pick(False, True)
    dims = s.random.sample(range(z.dim()), s.random.randint(1, z.dim()))
    long = s.tensor(s.pick([3, 2000], [300, 5], [0, 3], [5000, 2]), z.dtype).add_(1)
    rows, depth, columns = (s.pick(1, 3, 20) for _ in range(3))
    batch = s.pick([], [2])
    factors = [s.tensor(batch + x, torch.complex64) for x in ([rows, depth], [depth, columns])]
    add(
        s,
        *s.pick(
            (s.pick("sum", "mean"), z.add_(1)),
            (s.pick("sum.dim_IntList", "mean.dim"), z, dims, keep),
            ("sum.dim_IntList", long, [s.pick(0, 1)], keep),
            ("prod.dim_int", z, dim, keep),
            (s.pick("cumsum", "cumprod"), z, dim),
            ("bmm" if batch else "mm", *factors),
        ),
    )


def add_view(s: Sweep, z: torch.Tensor) -> None:
    shape, dim, other = list(z.shape), s.random.randrange(z.dim()), s.random.randrange(z.dim())
    size = shape[dim]
    joined = [*shape[:dim], -1, 1, *shape[dim + 2 :]]
    bounds = [s.pick(None, -9, -2, 0, 1, 3, 2**63 - 1) for _ in range(2)]
    call = s.pick(
        ("view_as_real", z),
        ("view_as_complex", torch.view_as_real(z)),
        ("permute", z, s.random.sample(range(z.dim()), z.dim())),
        ("transpose.int", z, dim, other - z.dim()),
        ("squeeze.dim", z, dim),
        ("squeeze", z),
        ("unsqueeze", z, s.pick(dim, -1)),
        ("expand", z, [2, *[s.pick(-1, n) for n in shape]]),
        ("slice.Tensor", z, dim, *bounds, s.pick(1, 2)),
        ("select.int", z, dim, s.pick(0, -1)),
        ("narrow", z, dim, size // 2, size - size // 2),
        ("unbind.int", z, dim),
        ("split.Tensor", z, 2, dim),
        ("split_with_sizes", z, [1, size - 1], dim),
        ("diagonal", z[..., None].expand(*shape, 3), s.pick(-1, 0, 1, 5), dim, -1),
        ("unfold", z, dim, min(size, 2), s.pick(1, 3)),
        ("reshape", z, s.pick(joined, shape[::-1])),
        ("_conj", z),
        ("_neg_view", z),
    )
    add(s, *call, exact=True)


def add_copy(s: Sweep, z: torch.Tensor) -> None:
    dim = s.random.randrange(z.dim())
    other = s.tensor(z.shape, s.pick(z.dtype, z.real.dtype))
    pads = [s.pick(0, 1, 3, -1 if z.shape[-1] > 1 else 0), s.pick(0, 2)]
    call = s.pick(
        ("clone", z),
        ("copy", z.clone(), operand(s, z.shape, z.real.dtype), False),
        ("cat", [other, z, z], dim),
        ("constant_pad_nd", z, pads, s.pick(0, 1.5)),
        ("repeat", z, [s.pick(1, 2, 3) for _ in range(z.dim() + s.pick(0, 1))]),
        ("flip", z, s.random.sample(range(z.dim()), s.random.randint(1, z.dim()))),
        ("slice_scatter", z.clone(), other.to(z.dtype).narrow(dim, 0, 1), dim, 0, 1, 1),
        ("select_scatter", z.clone(), other.to(z.dtype).select(dim, 0), dim, -1),
        None,
    )
    if call:
        add(s, *call, exact=True)
    else:
        add(s, "_to_copy", other, exact=True, dtype=s.pick(torch.complex64, torch.complex128))


def add_call(s: Sweep) -> None:
    s.device = "cpu"  # On a GPU, PyTorch compiles each complex function when it is first called.
    shape = [s.pick(1, 2, 4, 9) for _ in range(s.pick(1, 2, 3, 4))]
    z = s.tensor(shape, s.pick(torch.complex64, torch.complex64, torch.complex128))
    s.pick(add_unary, add_binary, add_reduction, add_view, add_copy)(s, z)


if __name__ == "__main__":
    main(__doc__, add_call)
