"""Checks the outputs of a model that draws random numbers, for tools/gpu_check.py.

The "checks" of a case.json have an entry for each output, which says what must hold in place of
equality with the stored answer. Statistics may stray by five standard errors.

  {"is": "fixed"}                                    within the tolerance of the answer
  {"is": "normal", "mean": M, "deviation": D}        normal, with the answers M and D as parameters
  {"is": "categorical", "probabilities": P}          each row holds indices drawn by that row of P
  {"is": "rows"}                                     columns have the answer's means and deviations
  {"is": "permutation"}                              each row is the answer's, shuffled
"""

import json
import math
import statistics
import struct
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

SIGMAS = 5
FORMATS = {"BOOL": "?", "U8": "B", "I8": "b", "I16": "h", "I32": "i", "I64": "q"}
FORMATS |= {"F16": "e", "F32": "f", "F64": "d"}


@dataclass(frozen=True)
class Tensor:
    dtype: str
    shape: tuple[int, ...]
    values: tuple[float, ...]

    def rows(self) -> list[tuple[float, ...]]:
        width = self.shape[-1] if self.shape else 1
        return [self.values[at : at + width] for at in range(0, len(self.values), width or 1)]

    def broadcast(self, shape: Sequence[int]) -> list[float]:
        places, stride = [0], 1
        for size, own in zip(shape[::-1], [*self.shape[::-1], *[1] * len(shape)], strict=False):
            places = [i * stride * (own > 1) + place for i in range(size) for place in places]
            stride *= own
        return [self.values[place] for place in places]


def read_tensors(path: Path) -> dict[str, Tensor]:
    data = path.read_bytes()
    start = 8 + int.from_bytes(data[:8], "little")
    tensors = {}
    for name, facts in json.loads(data[8:start]).items():
        if name == "__metadata__":
            continue
        raw, dtype = data[start:][slice(*facts["data_offsets"])], facts["dtype"]
        if dtype == "BF16":  # The upper half of a float32.
            raw = b"".join(b"\0\0" + raw[at : at + 2] for at in range(0, len(raw), 2))
        values = struct.unpack(f"<{math.prod(facts['shape'])}{FORMATS.get(dtype, 'f')}", raw)
        tensors[name] = Tensor(dtype, tuple(facts["shape"]), values)
    return tensors


@dataclass(frozen=True)
class Output:
    got: Tensor
    want: Tensor
    named: Mapping[str, Tensor]  # The answers that its check names, by their role.
    tolerance: float


def is_fixed(output: Output) -> bool:
    tolerance = output.tolerance if "F" in output.want.dtype else 0
    got, want = output.got.values, output.want.values
    return math.dist(got, want) <= tolerance * math.hypot(*want)


def is_normal(output: Output) -> bool:
    got = output.got
    means, deviations = (output.named[role].broadcast(got.shape) for role in ("mean", "deviation"))
    scores = [(x - m) / d for x, m, d in zip(got.values, means, deviations, strict=True)]
    error = SIGMAS / math.sqrt(len(scores))
    spread = abs(statistics.variance(scores) - 1) / math.sqrt(2)
    return max(abs(statistics.fmean(scores)), spread) <= error


def is_categorical(output: Output) -> bool:
    """A possible category may be off by three more, as small counts are far from normal."""
    for row, chances in zip(output.got.rows(), output.named["probabilities"].rows(), strict=True):
        counts = Counter(row)
        for category, chance in enumerate(chances):
            mean = len(row) * chance
            slack = SIGMAS * math.sqrt(max(0, mean * (1 - chance))) + (3 if chance > 0 else 0)
            if abs(counts.pop(category, 0) - mean) > slack:
                return False
        if counts:
            return False
    return True


def has_like_rows(output: Output) -> bool:
    count = output.want.shape[0]
    width = len(output.want.values) // count
    for column in range(width):
        got, want = output.got.values[column::width], output.want.values[column::width]
        error = SIGMAS * math.sqrt(2 / count) * statistics.stdev(want)
        if any(abs(f(got) - f(want)) > error for f in (statistics.fmean, statistics.stdev)):
            return False
    return True


def is_permutation(output: Output) -> bool:
    got, want = ([sorted(row) for row in x.rows()] for x in (output.got, output.want))
    return got == want and got != [list(row) for row in output.got.rows()]


RULES: dict[str, Callable[[Output], bool]] = {
    "fixed": is_fixed,
    "normal": is_normal,
    "categorical": is_categorical,
    "rows": has_like_rows,
    "permutation": is_permutation,
}


def run_faults(
    checks: Sequence[Mapping[str, str]], outputs: Path, answers: Path, tolerance: float
) -> Iterator[str]:
    """What is wrong with the outputs of one run."""
    given, stored = read_tensors(outputs), read_tensors(answers)
    for number, check in enumerate(checks):
        name = f"output{number}"
        got, want = given[name], stored[name]
        named = {role: stored[answer] for role, answer in check.items() if role != "is"}
        if (got.dtype, got.shape) != (want.dtype, want.shape):
            yield f"{name} is {got.dtype}{list(got.shape)}, not {want.dtype}{list(want.shape)}"
        elif not all(map(math.isfinite, got.values)):
            yield f"{name} is not finite"
        elif not RULES[check["is"]](Output(got, want, named, tolerance)):
            yield f"{name} fails the check '{check['is']}' against {answers.name}"


def repeats(checks: Sequence[Mapping[str, str]], first: Path, second: Path) -> bool:
    """Whether any random output is the same in both files."""
    x, y = read_tensors(first), read_tensors(second)
    names = (f"output{i}" for i, check in enumerate(checks) if check["is"] != "fixed")
    return any(x[name] == y[name] for name in names)
