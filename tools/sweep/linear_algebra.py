#!/usr/bin/env python3
"""Sweeps solutions, factorisations, functions of matrices, and distances.

Matrices of 200 and 512, which are slow under a sanitizer, are left out with `--reference cpu`.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from harness import Sweep, main, on_meta
from torch import Tensor

aten = torch.ops.aten


class Draw:
    """The type, batch and size of one call, and matrices of them in float64 on the CPU."""

    def __init__(self, s: Sweep) -> None:
        self.s = s
        self.dtype = s.pick(torch.float32, torch.float64)
        large = [200, 512] if s.device == "cuda" else []
        self.n = s.pick(*[0, 1, 2, 3, 3, 4, 6, 6, 7, 9, 16, 17, 32, 33, 45] * 2, 115, *large)
        batches = [[], [1], [3], [2, 3], [2, 1, 2], [0], [70] if self.n < 8 else [2]]
        self.batch = s.pick(*batches) if self.n < 100 else s.pick([], [2] * bool(large))

    def other_size(self) -> int:
        return int(self.s.pick(self.n, self.n, self.n + 1, 0, 1, 2, 5, 40, 300))

    def normal(self, *sides: int) -> Tensor:
        return self.s.values([*self.batch, *sides], torch.float64).cpu()

    def spectrum(self, rows: int, columns: int, values: Tensor | None = None) -> Tensor:
        """With these singular values, or with some between 1 and 4."""
        count = min(rows, columns)
        values = 2.5 + 1.5 * self.normal(1, count).tanh() if values is None else values
        left, right = (torch.linalg.qr(self.normal(side, count)).Q for side in (rows, columns))
        return left * values @ right.mT

    def square(self) -> Tensor:
        return self.spectrum(self.n, self.n)

    def symmetric(self, values: Tensor) -> Tensor:
        vectors = torch.linalg.qr(self.normal(self.n, self.n)).Q
        return vectors * values @ vectors.mT

    def definite(self) -> Tensor:
        return self.symmetric(2.5 + 1.5 * self.normal(1, self.n).tanh())

    def one_triangle(self, a: Tensor, upper: bool, diagonal: bool = True) -> Tensor:
        """What must not be read is changed."""
        ones = torch.ones(self.n, self.n, dtype=torch.bool)
        kept = ones.triu(1 - diagonal) if upper else ones.tril(diagonal - 1)
        return a.where(kept, 100 + a)

    def right_side(self, left: bool = True) -> Tensor:
        """Its batch broadcasts with that of the matrices, either way."""
        batch = self.s.pick(self.batch, self.batch, [1] * len(self.batch), [2, *self.batch])
        columns = self.s.pick(0, 1, 1, 3, 8, 37)
        side = self.s.values([*batch, self.n, columns], torch.float64).cpu()
        return side if left else side.mT

    def flag(self) -> bool:
        return bool(self.s.pick(False, True))

    def call(
        self,
        name: str,
        *arguments: Any,
        shim: str = "",
        results: int | None = None,
        reference: Callable[..., Any] | None = None,
        tolerance: float | None = None,
        **keywords: Any,
    ) -> None:
        """Checks the first `results` against float64's, from the same rounded arguments."""

        def rounded(x: Any) -> Any:
            if not isinstance(x, Tensor):
                return x
            dtype = self.dtype if x.is_floating_point() else x.dtype
            return self.s.scattered(x.to(self.s.device, dtype))

        def exact(x: Any) -> Any:
            if not isinstance(x, Tensor):
                return x
            return x.to("cpu", torch.float64 if x.is_floating_point() else x.dtype).contiguous()

        packet, _, overload = name.partition(".")
        operator = getattr(getattr(aten, packet), overload or "default")

        def run(function: Callable[..., Any], change: Callable[[Any], Any]) -> Sequence[Tensor]:
            got = function(*map(change, given), **{k: change(v) for k, v in named.items()})
            return [got] if isinstance(got, Tensor) else list(got)

        given = [rounded(x) for x in arguments]
        named = {key: rounded(x) for key, x in keywords.items()}
        # Inductor assumes the strides of the meta function, where there is one.
        layouts = run(operator, (lambda x: x) if name == "geqrf" else on_meta)
        want = run(reference or operator, exact)[:results]
        function = f"cuda_{name}" if shim else f"aten::{name}"
        signature = shim + "r" * len(layouts)
        self.s.call(function, signature, given, want, layouts[:results], tolerance, named)

    def compare_by(self, back: int, invariant: Callable[[Tensor], Tensor]) -> None:
        self.s.expected[-back].invariant = invariant

    def loose(self) -> float:
        """For results whose error grows with the size, as it does in LAPACK."""
        return torch.finfo(self.dtype).eps * (100 + self.n)


def add_solve(d: Draw) -> None:
    left = d.flag()
    b = d.s.pick(d.normal(d.n), d.right_side(), d.right_side()) if left else d.right_side(False)
    d.call(
        "_linalg_solve_ex",
        d.square(),
        b,
        results=1,
        tolerance=d.loose(),
        left=left,
        check_errors=d.flag(),
    )


def add_inverse(d: Draw) -> None:
    d.call("linalg_inv_ex", d.square(), tolerance=d.loose(), check_errors=d.flag())


def add_triangular(d: Draw) -> None:
    upper, other, unit = d.flag(), d.flag(), d.flag()
    a = d.one_triangle(d.normal(d.n, d.n) / (1 + d.n) + 2 * torch.eye(d.n), upper, not unit)
    if d.flag():
        d.call("triangular_solve", d.right_side(), a, upper, other, unit, shim="ttiii")
    else:
        b = d.right_side(other)
        d.call("linalg_solve_triangular", a, b, upper=upper, left=other, unitriangular=unit)


def pivoted(d: Draw, rows: int, columns: int, shuffled: bool = True) -> Tensor:
    """Each pivot is far the largest of its column, so that rounding cannot change the choice."""
    count = min(rows, columns)
    a = d.normal(rows, columns) + torch.eye(rows, columns) * (8 + 4 * math.sqrt(count))
    return a[..., d.s.random.sample(range(rows), rows), :] if shuffled else a


def add_lu(d: Draw) -> None:
    rows, columns = d.s.pick((d.n, d.other_size()), (d.other_size(), d.n))
    pivot, name = d.s.pick(True, True, False), d.s.pick("linalg_lu", "linalg_lu_factor_ex")
    a = pivoted(d, rows, columns, pivot)
    if pivot and d.n < 8:
        a = d.normal(rows, columns)
    if pivot and a.numel() and d.flag():
        a[..., d.s.random.randrange(columns)] = 0  # Singular, if it is not wide.

    def reference(x: Tensor, pivot: bool) -> Sequence[Tensor]:
        want = list(getattr(aten, name)(x))
        return [want[0].new_empty(0), *want[1:]] if name == "linalg_lu" and not pivot else want

    if columns > rows or not (a == 0).any() or d.n < 8:
        d.call(name, a, pivot=pivot, reference=reference, tolerance=d.loose())


def add_lu_use(d: Draw) -> None:
    if d.flag():
        left = d.flag()
        factors, pivots = torch.linalg.lu_factor(pivoted(d, d.n, d.n))
        d.call("linalg_lu_solve", factors, pivots, d.right_side(left), left=left, adjoint=d.flag())
    else:
        factors, pivots = torch.linalg.lu_factor(d.normal(d.n, d.other_size()))
        d.call("lu_unpack", factors, pivots, d.flag(), d.flag(), shim="ttii")


def add_determinant(d: Draw) -> None:
    a = d.spectrum(d.n, d.n, (d.normal(1, d.n) / 10).exp())[..., torch.arange(d.n).roll(1)]
    if d.n and d.s.pick(False, False, True):
        a[..., -1] = 0
    if d.flag():
        d.call("_linalg_det", a, results=1, tolerance=d.loose())
    else:
        d.call("_linalg_slogdet", 2 * a, results=2)


def add_cholesky(d: Draw) -> None:
    upper, a = d.flag(), d.definite()
    factor = d.one_triangle(torch.linalg.cholesky(a, upper=upper), upper)
    kind = d.s.pick("factor", "factor", "failure", "solve", "inverse")
    if kind == "solve":
        d.call("cholesky_solve", d.right_side(), factor, upper, shim="tti")
    elif kind == "inverse":
        d.call("cholesky_inverse", factor, upper, shim="ti")
    elif kind == "factor" or not d.n:
        d.call("linalg_cholesky_ex", d.one_triangle(a, upper), upper=upper, check_errors=d.flag())
    else:
        place = d.s.random.randrange(d.n)
        a[..., place, place] = -1
        d.call("linalg_cholesky_ex", a, upper=upper)
        d.compare_by(2, lambda x: x[..., :place, :place])


def add_ldl(d: Draw) -> None:
    a = d.symmetric(d.normal(1, d.n).sign() * (2.5 + 1.5 * d.normal(1, d.n).tanh()))
    if d.n > 50:
        d.dtype = torch.float64  # In float32, a close choice of a pivot may fall the other way.
    if d.flag():
        d.call("linalg_ldl_factor_ex", d.one_triangle(a, False), tolerance=d.loose())
    else:
        factors, pivots = torch.linalg.ldl_factor(a)
        d.call("linalg_ldl_solve", factors, pivots, d.normal(d.n, 3), tolerance=d.loose())


def add_qr(d: Draw) -> None:
    rows, columns = d.s.pick((d.n, d.other_size()), (d.other_size(), d.n))
    a = pivoted(d, rows, columns, False) * d.s.pick(1, -1, 1e-25, 1e25)
    factors, taus = torch.geqrf(a)
    kind = d.s.pick("qr", "qr", "geqrf", "product", "ormqr")
    if kind == "qr":
        d.call("linalg_qr", a, d.s.pick("reduced", "complete", "r"))
    elif kind == "geqrf":
        d.call("geqrf", a, shim="t")
    elif kind == "product":
        d.call("linalg_householder_product", factors[..., :rows], taus[..., : d.s.pick(None, 1)])
    else:
        left = d.flag()
        other = d.normal(rows, 5) if left else d.normal(5, rows)
        d.call("ormqr", factors, taus, other, left, d.flag(), shim="tttii")


def hard_values(d: Draw, count: int) -> Tensor:
    """Spread out, repeated, mostly zero, all zero, or of very different sizes; at any scale."""
    x = d.normal(1, count)
    values = d.s.pick(x, x, x.round(), x * (x > 0.5), x * 0, (x * 5).exp())
    return torch.as_tensor(values * d.s.pick(1, 1, 1e-20, 1e15))


def vectors_invariant(square: Tensor) -> Callable[[Tensor], Tensor]:
    """Is the same for all orthonormal eigenvectors of `square`, whatever their signs."""
    square = square / torch.linalg.matrix_norm(square, keepdim=True).clamp(min=1e-300)
    scale = math.sqrt(square.shape[-1])
    return lambda v: torch.stack([v.mT @ v, scale * v.mT @ square @ v])


def add_eigh(d: Draw) -> None:
    a, upper, with_vectors = d.symmetric(hard_values(d, d.n)), d.flag(), d.s.pick(True, True, False)
    d.call("_linalg_eigh", d.one_triangle(a, upper), "U" if upper else "L", with_vectors)
    if with_vectors:
        d.compare_by(1, vectors_invariant(a))


def add_svd(d: Draw) -> None:
    rows, columns = d.s.pick((d.n, d.other_size()), (d.other_size(), d.n))
    a = d.spectrum(rows, columns, hard_values(d, min(rows, columns)))
    if rows and d.s.pick(False, False, True):
        a[..., 0, :] = 0
    with_vectors = d.s.pick(True, True, False)
    d.call("_linalg_svd", a, d.flag(), with_vectors)
    if with_vectors:
        of_right = vectors_invariant(a.mT @ a)
        d.compare_by(3, vectors_invariant(a @ a.mT))
        d.compare_by(1, lambda vh: of_right(vh.mT))


def add_eig(d: Draw) -> None:
    """The order of the values is free, so each result is compared through sums over them."""
    cyclic = torch.eye(d.n).roll(1, 0).expand(*d.batch, -1, -1)  # Plain shifts make no progress.
    stretch = (d.normal(d.n, 1) * d.s.pick(0, 0, 2)).exp()
    general = d.normal(d.n, d.n) / math.sqrt(1 + d.n)
    a = d.s.pick(general, general, cyclic, d.definite(), general * 0) * stretch / stretch.mT
    a = a.to(d.dtype).double()
    probes = torch.tensor([5j, 2 + 2j, -3, 1.5j, 6], dtype=torch.complex128)

    def of_values(parts: Tensor) -> Tensor:
        return torch.view_as_real(
            (1 / (torch.complex(*parts.unbind(-1))[..., None] - probes)).sum(-2)
        )

    def of_vectors(parts: Tensor) -> Tensor:
        """Each has length 1 and no residual, and together they have full rank."""
        vectors = torch.complex(*parts.unbind(-1))
        images = a.to(vectors.dtype) @ vectors / (1 + torch.linalg.matrix_norm(a, keepdim=True))
        residuals = images - vectors * (vectors.conj() * images).sum(-2, keepdim=True)
        ranks = torch.linalg.matrix_rank(vectors / stretch, rtol=1e-9)[..., None]
        return torch.cat([vectors.norm(dim=-2), residuals.norm(dim=-2), ranks / (1 + d.n)], -1)

    with_vectors = d.flag()
    d.call("linalg_eig" if with_vectors else "_linalg_eigvals", a, tolerance=d.loose())
    d.compare_by(1 + with_vectors, of_values)
    if with_vectors:
        d.compare_by(1, of_vectors)


def add_pinv(d: Draw) -> None:
    hermitian = d.flag()
    columns = d.n if hermitian else d.other_size()
    x = d.normal(1, min(d.n, columns))
    values = torch.where(x.abs() > 0.4, x + x.sign(), d.s.pick(0, 0.01))
    values[..., :1] = 3
    a = d.symmetric(values) if hermitian else d.spectrum(d.n, columns, values)
    limit = d.s.pick(torch.tensor(0.1), torch.full(d.batch, 0.1))
    keywords = d.s.pick({"atol": limit}, {"rtol": limit}, {"atol": limit, "rtol": limit * 0})
    if (values.abs() > 1).all():
        keywords = {}
    d.call("linalg_pinv.atol_rtol_tensor", a, **keywords, hermitian=hermitian)


def exponential(a: Tensor) -> Tensor:
    """Of a shifted matrix, as PyTorch's formula for small norms is good to only 1e-13."""
    return torch.matrix_exp(a + 2 * torch.eye(a.shape[-1])) / math.exp(2)


def add_function(d: Draw) -> None:
    name = d.s.pick("linalg_matrix_exp", "linalg_polar", "linalg_matrix_sqrth")
    if name == "linalg_matrix_exp" or not hasattr(aten, name):
        a = d.normal(d.n, d.n) * d.s.pick(0, 0.01, 1, 4) / math.sqrt(1 + d.n)
        d.call("linalg_matrix_exp", a, reference=exponential, tolerance=d.loose())
    elif name == "linalg_polar":
        d.call(name, d.spectrum(d.n + d.s.pick(0, 3), d.n))
    else:
        d.call(name, d.definite())


def add_distances(d: Draw) -> None:
    p, length = d.s.pick(0.0, 0.5, 1.0, 2.0, 2.0, 3.0, math.inf), d.s.pick(1, 3, 50)
    x = d.normal(d.n, length).round(decimals=1)
    if d.flag():
        y = d.s.values([d.other_size(), length], torch.float64).cpu().round(decimals=1)
        d.call("_cdist_forward", x, y, p, 2)
    else:
        x = d.s.values([d.n, length], d.dtype).round(decimals=1)
        want = torch.pdist(x.double().cpu(), p)
        d.s.call("aten::_pdist_forward", "r", [x, p], [want], [want.to(d.dtype)])


CALLS = [add_solve, add_solve, add_inverse, add_triangular, add_lu, add_lu_use, add_determinant]
CALLS += [add_cholesky, add_cholesky, add_ldl, add_qr, add_qr, add_eigh, add_svd, add_pinv]
CALLS += [add_eig, add_function, add_distances]

if __name__ == "__main__":
    main(__doc__, lambda s: s.pick(*CALLS)(Draw(s)))
