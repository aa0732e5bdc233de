#!/usr/bin/env python3
"""Sweeps scatters, index_put, embeddings and their bags.

The answers come from PyTorch on the CPU, where the last of several writes to one place wins.
"""

from typing import Any

import torch
from harness import FLOATS, INTEGERS, ORDINARY, Sweep, main

REDUCTIONS = ["prod", "mean", "amax", "amin"]


def wide(x: Any) -> Any:
    """On the CPU and row-major, with floats in float64."""
    if isinstance(x, list):
        return [wide(item) for item in x]
    if not isinstance(x, torch.Tensor):
        return x
    return x.to("cpu", torch.float64 if x.is_floating_point() else x.dtype).contiguous()


def random_shape(s: Sweep) -> list[int]:
    return [s.pick(1, 2, 5, 12) for _ in range(s.pick(1, 2, 3, 4))]


def add_scatter(s: Sweep) -> None:
    shape, dtype = random_shape(s), s.pick(*ORDINARY)
    dim = s.random.randrange(len(shape))
    sizes = [s.random.randint(1, size) for size in shape]
    sizes[dim] = s.pick(0, 1, 4, 4, 9, 300)
    x, index = s.tensor(shape, dtype), s.scattered(s.integers(sizes, 0, shape[dim]))
    source = s.tensor([size + s.pick(0, 1) for size in sizes], dtype)
    how = s.pick("src", "value", "sum", *([] if dtype == torch.bool else REDUCTIONS))
    if how in ("src", "value"):
        arguments = [x, dim, index, source if how == "src" else 3.0]
        signature = "o=it" + ("t" if how == "src" else "f")
        s.call(f"cuda_scatter_{how}_out", signature, arguments, [torch.scatter(*wide(arguments))])
        return
    if dtype.is_floating_point and how == "prod":
        source.mul_(0.02).add_(1)
    if how == "mean" and dtype in (torch.int8, torch.uint8) and sizes[dim] > 100:
        how = "sum"  # PyTorch's count would overflow.
    arguments, include_self = [x, dim, index, source, how], s.pick(False, True)
    want = torch.scatter_reduce(*wide(arguments), include_self=include_self)
    s.call("cuda_scatter_reduce_two_out", "o=ittsi", [*arguments, include_self], [want])


def add_index_reduce(s: Sweep) -> None:
    shape, dtype = random_shape(s), s.pick(*FLOATS, *INTEGERS)
    dim, count = s.random.randrange(len(shape)), s.pick(1, 7)
    index = s.scattered(s.integers([count], 0, shape[dim], s.pick(torch.int32, torch.int64)))
    source = s.tensor([*shape[:dim], count, *shape[dim + 1 :]], dtype)
    arguments = [s.tensor(shape, dtype), dim, index, source, s.pick(*REDUCTIONS)]
    include_self = s.pick(False, True)
    want = torch.index_reduce(*wide(arguments), include_self=include_self)
    layout = torch.index_reduce(*arguments, include_self=include_self)
    s.call("cuda_index_reduce", "tittsir", [*arguments, include_self], [want], [layout])


def random_indices(s: Sweep, shape: list[int]) -> list[torch.Tensor | None]:
    first = s.random.randrange(len(shape))
    if s.pick(False, True):
        mask = s.tensor(shape[first : s.random.randint(first + 1, len(shape))], torch.bool)
        rest = shape[first + mask.dim() :]
        beside = [s.integers([1], 0, rest[0])] if rest and s.pick(False, True) else []
        return [*[None] * first, mask, *beside]
    sizes = s.pick([], [4], [3, 5])
    indices: list[torch.Tensor | None] = []
    for dim, size in enumerate(shape[: s.random.randint(first + 1, len(shape))]):
        index = s.integers([s.pick(n, n, 1) for n in sizes[s.pick(0, 0, 1) :]], -size, size)
        indices.append(s.scattered(index) if dim == first or s.pick(False, True) else None)
    return indices


def add_index_put(s: Sweep) -> None:
    x = s.tensor(random_shape(s), s.pick(*ORDINARY))
    indices = random_indices(s, list(x.shape))
    written = torch.ops.aten.index(wide(x), wide(indices)).shape[s.pick(0, 0, 1, 9) :]
    values = s.tensor([s.pick(size, size, size, 1) for size in written], x.dtype)
    arguments = [x, indices, values, s.pick(False, True)]
    want = torch.ops.aten.index_put(*wide(arguments))
    if s.pick(False, False, True):
        s.call("aten::index_put", "r", arguments, [want], [x.clone()])
    else:
        s.call("index_put_out", "o=Lti", arguments, [want])


def add_embedding_bag(s: Sweep) -> None:
    table = s.tensor([20, s.pick(1, 16, 50)], s.pick(*FLOATS))
    count, kind, mode = s.pick(1, 10, 100), s.pick(torch.int32, torch.int64), s.pick(0, 1, 2)
    starts = [0, *sorted(s.random.choices(range(count + 1), k=s.pick(0, 6)))]
    has_last = s.pick(False, True)
    offsets = torch.tensor(starts + [count] * has_last, dtype=kind, device=s.device)
    indices = s.scattered(s.integers([count], 0, 20, kind))
    factors = s.tensor([count], table.dtype) if mode == 0 and s.pick(False, True) else None
    arguments = [table, indices, offsets, False, mode, False, factors, has_last, s.pick(-1, 3)]
    want = torch.ops.aten._embedding_bag(*wide(arguments))[0]
    name = s.pick("cuda__embedding_bag", "cuda__embedding_bag_forward_only")
    s.call(name, "tttiiiTiirrrr", arguments, [want], [want.to(table.dtype)])


def add_embedding(s: Sweep) -> None:
    table = s.tensor([20, s.pick(1, 16, 50)], s.pick(*FLOATS))
    shape = s.pick([], [0], [7], [3, 9])
    indices = s.scattered(s.integers(shape, 0, 20, s.pick(torch.int32, torch.int64)))
    if s.pick(False, True):
        arguments = [table, indices, s.pick(-1, 3), False, True]
        want = torch.embedding(*wide(arguments))
        s.call("aten::embedding", "r", arguments, [want], [want.to(table.dtype)], 0)
    else:
        arguments = [table, indices, s.pick(0.5, 4.0), s.pick(1.0, 2.0, 2.5)]
        want = torch.ops.aten.embedding_renorm(*wide(arguments))
        s.call("aten::embedding_renorm", "r", arguments, [want], [table.clone()])


if __name__ == "__main__":
    kinds = [add_scatter, add_index_put] * 3 + [add_index_reduce, add_embedding_bag, add_embedding]
    main(__doc__, lambda s: s.pick(*kinds)(s))
