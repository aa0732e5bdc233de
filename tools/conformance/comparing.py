"""Decides whether a model's outputs are PyTorch's, also where more than one answer is right."""

import math
from collections.abc import Callable, Iterator, Sequence

import torch
from results import Call
from torch import Tensor

DRAWS = 400
FALSE_ALARM = 1e-9  # The chance that one statistic of a right random operator fails.
# The bound of the two-sample Kolmogorov-Smirnov test.
MOST_DISTANCE = math.sqrt(-math.log(FALSE_ALARM / 2) / DRAWS)
SMALL = 0.1


def _gram(columns: Tensor) -> Tensor:
    return columns.mH @ columns


def _eigh(values: Tensor, vectors: Tensor) -> list[Tensor]:
    return [values, vectors * values.unsqueeze(-2) @ vectors.mH, _gram(vectors)]


def _eigenvalues(values: Tensor) -> list[Tensor]:
    """In an order that parts the two of a conjugate pair."""
    return [values.gather(-1, (values.real + values.imag / math.pi).argsort())]


def _eig(values: Tensor, vectors: Tensor) -> list[Tensor]:
    matrix = vectors * values.unsqueeze(-2) @ torch.linalg.pinv(vectors)
    return [*_eigenvalues(values), matrix, torch.linalg.vector_norm(vectors, dim=-2)]


def _svd(u: Tensor, values: Tensor, v: Tensor) -> list[Tensor]:
    rank = values.size(-1)
    return [values, u[..., :rank] * values.unsqueeze(-2) @ v[..., :rank].mH, _gram(u), _gram(v)]


def _qr(q: Tensor, r: Tensor) -> list[Tensor]:
    return [r.abs(), q @ r, _gram(q)] if q.numel() else [r.abs(), _gram(r)]


def _unwritten(tensor: Tensor) -> list[Tensor]:
    return [torch.zeros_like(tensor)]


# For results that are not unique: what all right ones, and only those, have in common.
INVARIANTS: dict[str, Callable[..., list[Tensor]]] = {
    "linalg.eigh": _eigh,
    "linalg.eig": _eig,
    "linalg.eigvals": _eigenvalues,
    "linalg.svd": lambda u, values, vh: _svd(u, values, vh.mH),
    **dict.fromkeys(("svd", "svd_lowrank", "pca_lowrank"), _svd),
    **dict.fromkeys(("qr", "linalg.qr"), _qr),
    **dict.fromkeys(("empty", "empty_like", "empty_permuted", "empty_strided"), _unwritten),
    **dict.fromkeys(("new_empty", "new_empty_strided"), _unwritten),
}


def _real(tensor: Tensor) -> Tensor:
    return (torch.view_as_real(tensor.resolve_conj()) if tensor.is_complex() else tensor).double()


def _scale(want: Tensor) -> Tensor:
    """An element's own size plus a typical one's, for a sum may cancel to nearly nothing."""
    sizes = want[want.isfinite()].abs()
    if not sizes.any():
        return torch.full_like(want, SMALL)
    return want.abs() + max(sizes.median(), sizes.max().clamp(max=SMALL))


def error(got: Tensor, want: Tensor) -> float:
    """That of the worst element. Integers, infinities and NaN must be the same."""
    if not (want.is_floating_point() or want.is_complex()):
        return 0 if torch.equal(got, want) else math.inf
    got, want = _real(got), _real(want)
    differs = (got != want) & ~(got.isnan() & want.isnan())
    errors = ((got - want).abs() / _scale(want))[differs].nan_to_num(math.inf, math.inf)
    return float(errors.max()) if errors.numel() else 0


def _statistics(draws: Tensor, reference: Tensor) -> Tensor:
    """Of each draw: its elements, and figures that show a small bias or a dependence among them."""
    ordered = reference.T.contiguous().sort().values
    margin = ordered.std(1, keepdim=True) / 1000 + ordered.abs().amax(1, keepdim=True) / 1000
    ranks = torch.searchsorted(ordered + margin, draws.T.contiguous()).T / len(reference)
    figures = [ranks.mean(1), ranks.std(1, correction=0)]
    return torch.cat([draws, torch.stack(figures, 1)], 1)


def _distance(got: Tensor, want: Tensor, slack: Tensor) -> float:
    """The most by which the distributions of a column differ, when values may move by `slack`."""
    a, b = (values.T.contiguous().sort().values for values in (got, want))

    def excess(first: Tensor, second: Tensor) -> float:
        below = torch.searchsorted(second, first + slack.unsqueeze(1), right=True)
        return float((torch.arange(1, DRAWS + 1) - below).max()) / DRAWS

    return max(excess(a, b), excess(b, a))


def _random_fault(got: Tensor, want: Tensor, tolerance: float) -> str | None:
    if not want.numel():
        return None
    if error(want, want[0].expand_as(want)) <= tolerance:  # Chance has no part in this output.
        return _fixed_fault(got, want, tolerance)
    whole = not (want.is_floating_point() or want.is_complex())
    got, want = (_real(each).reshape(DRAWS, -1) for each in (got, want))
    if want.isfinite().all() and not got.isfinite().all():
        return "a draw is not finite"
    columns = [_statistics(each, want) for each in (got, want)]
    if whole:  # A permutation, or a choice without replacement, repeats no value.
        repeats = [(each.sort().values.diff() == 0).sum(1, keepdim=True) for each in (got, want)]
        columns = [torch.cat(pair, 1) for pair in zip(columns, repeats, strict=True)]
    distance = _distance(columns[0], columns[1], tolerance * _scale(columns[1]).median(0).values)
    return (
        f"its distribution is {distance:.2f} from PyTorch's" if distance > MOST_DISTANCE else None
    )


def _fixed_fault(got: Tensor, want: Tensor, tolerance: float) -> str | None:
    found = error(got, want)
    return f"error {found:.2g}, tolerance {tolerance:.2g}" if found > tolerance else None


def _call_faults(name: str, call: Call, got: list[Tensor], want: list[Tensor]) -> Iterator[str]:
    forms = [[(tensor.dtype, list(tensor.shape)) for tensor in each] for each in (got, want)]
    if forms[0] != forms[1]:
        yield f"it gives {forms[0]}, and PyTorch {forms[1]}"
        return
    if name in INVARIANTS:
        got, want = INVARIANTS[name](*got), INVARIANTS[name](*want)
    judge = _random_fault if call.is_random else _fixed_fault
    for number, (ours, theirs) in enumerate(zip(got, want, strict=True)):
        if fault := judge(ours, theirs, call.tolerance):
            yield f"{'invariant' if name in INVARIANTS else 'output'} {number}: {fault}"


def faults(
    name: str, calls: Sequence[Call], runs: Sequence[list[Tensor]], answers: list[Tensor]
) -> list[str]:
    """`runs` has the outputs of each run: of DRAWS runs, if a call is random."""
    if len(runs[0]) != len(answers):
        return [f"it gives {len(runs[0])} outputs, and PyTorch {len(answers)}"]
    found, start = [], 0
    for number, call in enumerate(calls):
        places = range(start, start := start + call.outputs)
        got = [
            torch.stack([run[i] for run in runs]) if call.is_random else runs[-1][i] for i in places
        ]
        want = [answers[i] for i in places]
        found += [f"call {number}: {fault}" for fault in _call_faults(name, call, got, want)]
    return found
