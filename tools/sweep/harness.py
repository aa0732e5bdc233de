"""Runs seeded random library calls through the tool, and compares them with PyTorch.

A sweep is a script that gives `main` a function which adds one random call. All the calls go into
one package, which is turned into a project, built, and run once.
"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file
from wrapper import Wrapper, dtype_name, storage_of

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "python"))

import aoti_package
from aoti_package.tool import build_commands, package_command

FLOATS = [torch.float16, torch.bfloat16, torch.float32, torch.float64]
INTEGERS = [torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64]
ORDINARY = [torch.bool, *INTEGERS, *FLOATS]
# Of |got - want| / |want|, where `want` was computed in float64.
TOLERANCES = {torch.float16: 1e-3, torch.bfloat16: 8e-3, torch.float32: 1e-5, torch.float64: 1e-12}


@dataclass
class Expected:
    label: str
    values: torch.Tensor
    dtype: torch.dtype
    strides: tuple[int, ...] | None
    tolerance: float
    # For a result that is not unique, such as eigenvectors: what all right ones have in common.
    invariant: Callable[[torch.Tensor], torch.Tensor] = lambda values: values


def describe(value: Any) -> str:
    if isinstance(value, torch.Tensor):
        layout = f"{list(value.shape)}:{list(value.stride())}+{value.storage_offset()}"
        return dtype_name(value.dtype) + layout
    if isinstance(value, list | tuple):
        return "(" + ", ".join(map(describe, value)) + ")"
    return repr(value)


def on_meta(x: object) -> object:
    if isinstance(x, torch.Tensor):
        return torch.empty_strided(x.shape, x.stride(), dtype=x.dtype, device="meta")
    return x


class Sweep:
    """Makes random tensors on `device`, and collects calls on them with their answers."""

    def __init__(self, seed: int, device: str, defines: Sequence[str] = ()) -> None:
        self.defines = defines  # For CMake.
        self.random = random.Random(seed)
        self.generator = torch.Generator().manual_seed(seed)
        self.device = device
        self.wrapper = Wrapper()
        self.expected: list[Expected] = []

    def pick(self, *choices: Any) -> Any:
        return self.random.choice(choices)

    def values(self, shape: Sequence[int], dtype: torch.dtype) -> torch.Tensor:
        """Row-major: normal floats, or integers over the type's whole range."""
        if dtype.is_complex:
            return torch.view_as_complex(self.values([*shape, 2], dtype.to_real()))
        if dtype.is_floating_point:
            values = torch.randn(shape, dtype=torch.float64, generator=self.generator)
            return values.to(self.device, dtype)
        if dtype == torch.bool:
            return self.integers(shape, 0, 2, dtype)
        return self.integers(shape, torch.iinfo(dtype).min, torch.iinfo(dtype).max, dtype)

    def integers(
        self, shape: Sequence[int], low: int, end: int, dtype: torch.dtype = torch.int64
    ) -> torch.Tensor:
        return torch.randint(low, end, shape, generator=self.generator).to(self.device, dtype)

    def scattered(self, values: torch.Tensor) -> torch.Tensor:
        """The same values, often with dimensions reordered, gaps, or an unaligned start."""
        order = list(range(values.dim()))
        if self.pick(False, True):
            self.random.shuffle(order)
        has_gaps = self.pick(False, False, True)
        strides, span = [0] * values.dim(), self.pick(1, 1, 2) if has_gaps else 1
        for dim in reversed(order):
            strides[dim] = span
            span *= max(1, values.shape[dim]) + (
                self.pick(0, 0, 1, 8) if has_gaps and span < 64 else 0
            )
        offset = self.pick(0, 0, 0, 1, 8)
        memory = self.values([offset + span], values.dtype)
        return memory.as_strided(values.shape, strides, offset).copy_(values)

    def tensor(self, shape: Sequence[int], dtype: torch.dtype) -> torch.Tensor:
        return self.scattered(self.values(shape, dtype))

    def call(
        self,
        function: str,
        signature: str,
        arguments: Sequence[Any],
        want: Sequence[torch.Tensor],
        layouts: Sequence[torch.Tensor] | None = None,
        tolerance: float | None = None,
        keywords: dict[str, Any] | None = None,
    ) -> None:
        """Adds a call of aoti_torch_`function`, or of an operator such as "aten::linalg_inv_ex".

        An operator goes through the proxy executor, with `keywords` in the order of its schema.
        Only the count of `r` in its signature matters.

        The signature is as in compiler/frontend/aten/lower.h, with two more letters: `o` is a
        tensor that the call writes, and `=` repeats the parameter before it. `arguments` has
        nothing for `r`, `n` and `=`. `want` holds the values of each `o`, then of the leading
        results; memory around an `o` must stay as it was. The results must have the types and
        strides of `layouts`, or else of `want`. The default tolerance follows the type; integers
        must be equal.
        """
        label = function + describe([*arguments, *(keywords or {}).items()])
        if "::" in function:
            count, written = signature.count("r"), []
            results = self.wrapper.proxy_call(function, arguments, keywords or {}, count)
        else:
            pairs = zip((x for x in signature if x not in "rn="), arguments, strict=True)
            written = [value for letter, value in pairs if letter == "o"]
            results = self.wrapper.call("aoti_torch_" + function, signature, arguments)

        def expect(values: torch.Tensor, dtype: torch.dtype, strides: Any) -> None:
            limit = TOLERANCES.get(dtype.to_real(), 0) if tolerance is None else tolerance
            self.expected.append(Expected(label, values.cpu(), dtype, strides, limit))

        for view, values in zip(written, want, strict=False):
            memory = storage_of(view).to(values.dtype, copy=True)
            memory.as_strided(view.shape, view.stride(), view.storage_offset()).copy_(values)
            expect(memory, view.dtype, None)
        want = want[len(written) :]
        for name, values, layout in zip(results[: len(want)], want, layouts or want, strict=True):
            if layout.dtype == torch.complex128:  # Which safetensors lacks.
                name = self.wrapper.call("aoti_torch_view_as_real", "tr", [name])[0]
                values, layout = torch.view_as_real(values), torch.view_as_real(layout)
            self.wrapper.outputs.append(name)
            expect(values, layout.dtype, layout.stride())


def values_fault(got: torch.Tensor, expected: Expected) -> str | None:
    want = expected.values
    if got.dtype != expected.dtype or got.shape != want.shape:
        return f"is {describe(got)}, not {dtype_name(expected.dtype)}{list(want.shape)}"
    if got.is_complex():
        got, want = torch.view_as_real(got), torch.view_as_real(want)
    if not got.is_floating_point():
        return None if torch.equal(got, want) else f"has {(got != want).sum()} wrong elements"
    got, want = expected.invariant(got.double()), expected.invariant(want.double())
    finite = want.isfinite()
    if not torch.allclose(got[~finite], want[~finite], equal_nan=True):
        return "lacks an infinity or a NaN"
    error, size = (got - want)[finite].norm(), want[finite].norm()
    return None if error <= expected.tolerance * size else f"has error {error / size:.3g}"


def strides_fault(output: dict[str, Any], expected: Expected) -> str | None:
    """The stride of a dimension of size 1 means nothing, nor do those of an empty tensor.

    An output whose shape depends on data has the strides of its bounds.
    """
    if expected.strides is None or expected.values.numel() == 0 or None in output["shape"]:
        return None
    text = output["strides_text"]
    dims = zip(expected.values.shape, json.loads(text), expected.strides, strict=True)
    same = all(size == 1 or got == want for size, got, want in dims)
    return None if same else f"has strides {text}, not {list(expected.strides)}"


def run(*command: str | Path) -> str:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"{command[0]} failed:\n{done.stdout[-4000:]}{done.stderr[-4000:]}")
    return done.stdout


def build(sweep: Sweep, options: argparse.Namespace, folder: Path) -> list[str | None]:
    """Builds the runner, and returns the fault in each output's strides."""
    package = folder / "package"
    package.mkdir(parents=True, exist_ok=True)
    (package / "sweep.wrapper.cpp").write_text(sweep.wrapper.text())
    (package / "sweep.wrapper.json").write_text(json.dumps({"nodes": sweep.wrapper.nodes}))
    save_file(sweep.wrapper.inputs(), folder / "in.safetensors")
    project = folder / "project"
    settings = {"name": "sweep", "arch": options.arch, "options": ["--force"], "tool": options.tool}
    run(*package_command(package, project, **settings))
    for command in build_commands(project, folder / "build", options.define, options.jobs):
        run(*command)
    outputs = aoti_package.inspect(package, tool=options.tool)["models"][0]["outputs"]
    pairs = zip(outputs, sweep.expected, strict=True)
    return [strides_fault(output, expected) for output, expected in pairs]


def execute(sweep: Sweep, options: argparse.Namespace, folder: Path) -> list[str | None]:
    """Returns the fault in each output's values."""
    runner = [f"{folder}/build/sweep-run", "--input", f"{folder}/in.safetensors"]
    run(*runner, "--output", folder / "out.safetensors", "--repeat", "3")
    for check in options.sanitize:
        run("compute-sanitizer", "--tool", check, "--error-exitcode", "1", *runner)
    got = load_file(folder / "out.safetensors")
    return [values_fault(got[f"output{i}"], want) for i, want in enumerate(sweep.expected)]


def read_options(description: str | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    add = parser.add_argument
    add("--tool", default="aoti-package")
    add("--seed", type=int, default=0)
    add("--calls", type=int, default=200)
    add("--arch", help="the default is this machine's GPU")
    add("--jobs", type=int, default=4)
    add("-D", dest="define", action="append", default=[], help="an option for CMake")
    add("--sanitize", action="append", default=[], choices=["memcheck", "racecheck", "synccheck"])
    add("--build-only", action="store_true", help="needs no GPU, and checks no values")
    add("--reference", default="cuda", choices=["cuda", "cpu"], help="where PyTorch computes")
    add("--keep", type=Path, help="work in this folder")
    options = parser.parse_args()
    if not options.build_only and options.reference == "cuda" and not torch.cuda.is_available():
        print("Skipped: PyTorch finds no GPU; --build-only needs none")
        sys.exit(77)
    if not options.arch:
        major, minor = torch.cuda.get_device_capability() if torch.cuda.is_available() else (8, 0)
        options.arch = f"{major}{minor}"
    return options


def main(description: str | None, add_call: Callable[[Sweep], None]) -> None:
    options = read_options(description)
    torch.set_num_threads(1)  # With more, MKL's batched LU hangs.
    sweep = Sweep(options.seed, "cpu" if options.build_only else options.reference, options.define)
    for _ in range(options.calls):
        add_call(sweep)
    with tempfile.TemporaryDirectory() as temporary:
        folder = options.keep or Path(temporary)
        checks = [build(sweep, options, folder)]
        if not options.build_only:
            checks.append(execute(sweep, options, folder))
    faults = [
        f"output{i} {fault}: {sweep.expected[i].label}"
        for check in checks
        for i, fault in enumerate(check)
        if fault
    ]
    checked = "strides" if options.build_only else "strides and values"
    print(*faults, f"{len(faults)} faults in the {checked} of {options.calls} calls", sep="\n")
    sys.exit(bool(faults))
