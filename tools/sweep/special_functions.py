#!/usr/bin/env python3
"""Sweeps the special functions, gcd and pow. Values are of one magnitude in each call."""

import math
from typing import Any

import torch
from harness import FLOATS, INTEGERS, Sweep, main

EDGES = [0.0, -0.0, 1.0, -1.0, -2.0, 0.5, math.inf, math.nan]
POSITIVE = [(1e-12, 1e-11), (1e-3, 0.01), (0.1, 1), (1, 3), (3, 30), (30, 40)]
ANY = [*POSITIVE, (-1, 0), (-9, -1), (-30, -9)]
UNARY: dict[str, list[Any]] = {
    "digamma": [*ANY, (1e5, 1e6)],
    "special_ndtri": [(0, 1), (1e-30, 1e-29), (-1, 2)],
    "special_log_ndtr": [(-3, 3), (3, 6), (-200, -3)],
    "special_i0e": [*ANY, (600, 900)],
    "special_i1e": [*ANY, (-900, -600)],
    "special_modified_bessel_k0": ANY,
    "special_modified_bessel_k1": ANY,
    "special_scaled_modified_bessel_k0": [*ANY, (1e3, 1e4)],
    "special_scaled_modified_bessel_k1": [*ANY, (1e3, 1e4)],
    "special_spherical_bessel_j0": ANY,
    "special_airy_ai": [(-1, 1), (1, 2), (2, 9), (-8, -6), (-6, -1), (-30, -9)],
}
POLYNOMIALS = [f"{shift}chebyshev_polynomial_{k}" for shift in ("", "shifted_") for k in "tuvw"]
POLYNOMIALS += ["legendre_polynomial_p", "laguerre_polynomial_l"]
POLYNOMIALS += ["hermite_polynomial_h", "hermite_polynomial_he"]


def between(s: Sweep, shape: list[int], dtype: torch.dtype, low: float, high: float) -> Any:
    values = torch.rand(shape, dtype=torch.float64, generator=s.generator) * (high - low) + low
    return s.scattered(values.to(s.device, dtype))


def add(s: Sweep, name: str, *arguments: Any, tolerance: float = 1e-11) -> None:
    """The answer is the CPU's, in float64; `tolerance` allows for its own error there."""
    packet, _, overload = name.partition(".")
    operator = getattr(getattr(torch.ops.aten, packet), overload or "default")
    tensors = [x for x in arguments if isinstance(x, torch.Tensor)]
    dtype = torch.result_type(tensors[0], tensors[-1])
    dtype = dtype if dtype.is_floating_point else torch.float32
    want = operator(*(x.cpu().double() if isinstance(x, torch.Tensor) else x for x in arguments))
    layout = torch.empty_like(tensors[0] if len(tensors) == 1 else torch.mul(*tensors), dtype=dtype)
    limit = tolerance if dtype == torch.float64 else None
    s.call("aten::" + name, "r", arguments, [want.to(dtype).double()], [layout], limit)


def add_unary(s: Sweep, shape: list[int], dtype: torch.dtype) -> None:
    name = s.pick(*UNARY)
    kind = s.pick("range", "range", "range", "edges", "integers")
    if kind == "edges":
        add(s, name, torch.tensor(EDGES, dtype=dtype, device=s.device))
    elif kind == "integers":
        add(s, name, s.integers(shape, -2, 9, torch.int32))
    else:
        dtype = s.pick(dtype, dtype, *FLOATS)
        low, high = s.pick(*UNARY[name])
        add(s, name, between(s, shape, dtype, low, high))


def add_gamma(s: Sweep, shape: list[int], dtype: torch.dtype) -> None:
    edges = torch.tensor(EDGES, dtype=dtype, device=s.device)
    low, high = s.pick((0, 1), (0.5, 9), (15, 40), (900, 1100), (2e5, 2.01e5))
    a, x = (between(s, sizes, dtype, low, high) for sizes in (shape, shape[-1:]))
    pair = s.pick((a, x), (a, x), (a, x), (edges[:-1, None], edges[:-1]))
    add(s, s.pick("igamma", "igammac"), *pair, tolerance=1e-8)


def add_zeta(s: Sweep, shape: list[int], dtype: torch.dtype) -> None:
    q = between(s, shape, dtype, *s.pick((0.5, 3), (3, 30), (1e3, 1e4), (-4.8, -4.2)))
    power = between(s, shape, dtype, *s.pick((0.5, 2), (2, 7)))
    call = s.pick(
        ("special_zeta", power, q),
        ("special_zeta.self_scalar", s.pick(1, 2, 3.5), q),
        ("special_zeta.other_scalar", power, s.pick(1, 0.25)),
        ("polygamma", s.pick(0, 1, 2, 3, 5), q),
    )
    add(s, *call, tolerance=1e-8)


def add_polynomial(s: Sweep, shape: list[int], dtype: torch.dtype) -> None:
    name = "special_" + s.pick(*POLYNOMIALS)
    x = between(s, shape, dtype, *s.pick((0, 1), (-1, 1), (-4, 4)))
    inside = torch.tensor([0, 0.3, 0.9, 1], dtype=dtype, device=s.device)
    call = s.pick(
        (name, x, between(s, shape[-1:], dtype, -2, 12)),
        (name + ".n_scalar", x, s.pick(0, 1, 7)),
        (name + ".n_scalar", inside, 20 if "hermite" in name else s.pick(100, 101)),
    )
    add(s, *call)


def add_integers(s: Sweep, shape: list[int], _: torch.dtype) -> None:
    x = s.scattered(s.integers(shape, -100, 100, s.pick(*INTEGERS)))
    y = s.integers(shape[-1:], 0, 9, s.pick(*INTEGERS))
    name, signature, arguments, want = s.pick(
        ("gcd", "ttr", [x, y], torch.gcd(x, y)),
        ("pow_Tensor_Tensor", "ttr", [x, y], x**y),
        ("pow_Tensor_Scalar", "tir", [x, 5], x**5),
    )
    s.call("cuda_" + name, signature, arguments, [want])


def add_call(s: Sweep) -> None:
    shape = [s.pick(0, 1, 2, 5, 9, 9) for _ in range(s.pick(1, 2, 3))]
    kind = s.pick(
        add_unary, add_unary, add_unary, add_gamma, add_zeta, add_polynomial, add_integers
    )
    kind(s, shape, s.pick(torch.float32, torch.float64))


if __name__ == "__main__":
    main(__doc__, add_call)
