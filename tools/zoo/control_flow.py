"""Models whose host code decides: branches, loops, scalars read back and assertions."""

from typing import Any

import torch
from case import Case, case
from torch import Tensor, nn
from torch.export import Dim
from weights import fill_parameters, periodic


def _linear(inputs: int, outputs: int) -> nn.Module:
    net = nn.Linear(inputs, outputs)
    fill_parameters(net)
    return net


@case
def loop_simple() -> Case:
    """torch.while_loop whose trip count is an input: three, none and one."""

    def forward(net: nn.Module, x: Tensor, count: Tensor) -> Any:
        return torch.while_loop(
            lambda i, _: i < count,
            lambda i, h: (i + 1, net(h).tanh()),
            (torch.zeros_like(count), x),
        )

    return Case(forward, [[periodic(5, 24), torch.tensor(n)] for n in (3, 0, 1)], _linear(24, 24))


@case
def loop_with_branch() -> Case:
    """torch.cond inside torch.while_loop, with three carried tensors and a dynamic batch."""

    def forward(net: nn.Module, x: Tensor, count: Tensor) -> Any:
        def body(i: Tensor, h: Tensor, total: Tensor) -> tuple[Tensor, ...]:
            h = torch.cond(i % 2 == 0, lambda t: net(t).tanh(), lambda t: t.sin() + x, (h,))
            return i + 1, h, total + h.sum(0)

        start = (torch.zeros_like(count), x * 2, x.new_ones(24))
        steps, h, total = torch.while_loop(lambda i, *_: i < count, body, start)
        return steps, h + 1, total

    runs = [[periodic(b, 24), torch.tensor(n)] for b, n in ((5, 4), (1, 0), (9, 7))]
    return Case(forward, runs, _linear(24, 24), ({0: Dim("batch", max=64)}, None))


@case
def loop_reads_earlier() -> Case:
    """torch.while_loop that reads, on each trip, a tensor computed before it and dead after it."""

    def forward(net: nn.Module, x: Tensor, count: Tensor) -> Any:
        shift = net(x).sin()
        return torch.while_loop(
            lambda i, _: i < count,
            lambda i, h: (i + 1, net(net(net(h + shift).tanh()).cos())),
            (torch.zeros_like(count), x),
        )

    return Case(forward, [[periodic(5, 24), torch.tensor(n)] for n in (3, 0)], _linear(24, 24))


@case
def loop_nested() -> Case:
    """torch.while_loop inside another, whose two carried tensors change places on each trip."""

    def forward(_: nn.Module, x: Tensor, y: Tensor, count: Tensor) -> Any:
        def outer(i: Tensor, a: Tensor, b: Tensor) -> tuple[Tensor, ...]:
            inner = torch.while_loop(
                lambda j, _: j <= i,
                lambda j, t: (j + 1, t.cos() + b),
                (torch.zeros_like(i), a),
            )
            return i + 1, b.clone(), inner[1] * 0.5

        return torch.while_loop(lambda i, *_: i < count, outer, (torch.zeros_like(count), x, y))

    return Case(forward, [[periodic(4, 9), periodic(4, 9), torch.tensor(n)] for n in (3, 0, 4)])


@case
def branch_nested() -> Case:
    """torch.cond inside torch.cond, with two outputs and a dynamic batch; a run for each path."""

    def forward(net: nn.Module, x: Tensor, first: Tensor, second: Tensor) -> Any:
        def inner(t: Tensor) -> Any:
            return torch.cond(
                second,
                lambda u: (net(u).relu(), u.sum(1)),
                lambda u: (u.cos(), net(u).amax(1)),
                (t + 1,),
            )

        rows, totals = torch.cond(first, inner, lambda t: (t * 3, t.mean(1)), (x,))
        return rows, rows * totals[:, None]

    paths = ((6, True, True), (1, True, False), (17, False, True))
    runs = [[periodic(n, 24), torch.tensor(a), torch.tensor(b)] for n, a, b in paths]
    return Case(forward, runs, _linear(24, 24), ({0: Dim("batch", max=64)}, None, None))


@case
def branch_on_size() -> Case:
    """torch.cond on a dynamic size, which needs nothing from the GPU."""

    def forward(net: nn.Module, x: Tensor) -> Any:
        return torch.cond(x.shape[0] > 4, lambda t: net(t), lambda t: t.exp(), (x,))

    runs = [[periodic(n, 24)] for n in (6, 3, 1)]
    return Case(forward, runs, _linear(24, 24), ({0: Dim("batch", max=64)},))


@case
def item_integer() -> Case:
    """An integer read back with item(), checked, and passed to a kernel."""

    def forward(_: nn.Module, x: Tensor, counts: Tensor) -> Tensor:
        total = counts.sum().item()
        torch._check(total >= 0)
        torch._check(total < 1000)
        return x * total + (total // 3)

    return Case(forward, [[periodic(7, 9), torch.randint(50, (4,))] for _ in range(2)])


@case
def item_float() -> Case:
    """A float read back with item() and passed to a kernel."""
    return Case(lambda _, x: x.sin() * x.amax().item(), [[periodic(7, 9)] for _ in range(2)])


@case
def assert_sizes() -> Case:
    """Checks at run time that the rows of x are a multiple of 4 and outnumber those of y."""

    def forward(_: nn.Module, x: Tensor, y: Tensor) -> Tensor:
        torch._check(x.shape[0] % 4 == 0)
        torch._check(x.shape[0] > y.shape[0])
        return x.reshape(4, -1).sum(1) + y.sum()

    runs = [[periodic(a, 6), periodic(b, 6)] for a, b in ((12, 5), (32, 2))]
    return Case(forward, runs, dynamic=({0: Dim.DYNAMIC},) * 2)


@case
def assert_values() -> Case:
    """torch._assert_async that every input is below 100."""

    def forward(_: nn.Module, x: Tensor) -> Tensor:
        torch._assert_async((x < 100).all(), "inputs must be below 100")
        return x.exp()

    return Case(forward, [[periodic(7, 9)] for _ in range(2)])
