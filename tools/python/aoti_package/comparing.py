"""Compares a project with its model, layer by layer. It needs no PyTorch.

`export(..., keep=...)` leaves in the project what PyTorch gave. The runner gives the same values on
the GPU, here or on another machine.
"""

import json
import math
import os
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .job import LAYERS_FOLDER, LAYERS_INDEX, Job
from .tool import Error, PathLike, UsageError, build_commands, inspect, run_command, with_flags

NUMPY_TYPES = {
    **{f"F{bits}": f"<f{bits // 8}" for bits in (16, 32, 64)},
    **{f"{sign}{bits}": f"<{sign.lower()}{bits // 8}" for sign in "IU" for bits in (8, 16, 32, 64)},
    **{"BOOL": "?", "C64": "<c8", "BF16": "<u2"},
}
MODULES_SHOWN = 8


@dataclass(frozen=True)
class Layer:
    """A module's output in one run, or one of the model's."""

    name: str
    run: int
    error: float  # As the runner measures it.
    tolerance: float
    after: list[str]  # The modules just before it whose outputs were not compared.

    @property
    def passed(self) -> bool:
        return self.error <= self.tolerance


@dataclass(frozen=True)
class Comparison:
    """The layers are in the order in which PyTorch ran them."""

    layers: list[Layer]

    @property
    def first_wrong(self) -> Layer | None:
        return next((layer for layer in self.layers if not layer.passed), None)

    def table(self) -> str:
        width = max(len(layer.name) for layer in self.layers)
        rows = (
            f"{each.run:3} {each.name:{width}} {each.error:9.1e} {each.tolerance:9.1e}"
            + " wrong" * (not each.passed)
            for each in self.layers
        )
        return "\n".join([f"run {'layer':{width}} {'error':>9} tolerance", *rows])

    def __str__(self) -> str:
        if (wrong := self.first_wrong) is None:
            return f"all {len(self.layers)} values are within their tolerances"
        text = (
            f"the first past its tolerance is {wrong.name}, in run {wrong.run}: "
            f"error {wrong.error:.2g}, tolerance {wrong.tolerance:.2g}"
        )
        if wrong.after:
            shown = ["..."] * (len(wrong.after) > MODULES_SHOWN) + wrong.after[-MODULES_SHOWN:]
            text += (
                f"\nit may have begun in what could not be compared before it: {', '.join(shown)}"
            )
        return text


def _kept_outputs(method: Mapping[str, Any], own: int) -> dict[str, str]:
    """They follow the model's `own`. The tool numbers a value that has an output's name."""
    values = {n for v in method["values"] for n in (*v["modules"], v["node"], v["buffer"])}
    return {
        name if name in values else name.rpartition("_")[0]: f"output{i}"
        for i, name in enumerate(output["name"] for output in method["outputs"])
        if i >= own
    }


def store_layers(job: Job, project: Path) -> None:
    """Moves an export's layers to its project, and notes which output the tool made of each."""
    folder = project / LAYERS_FOLDER
    if (folder / LAYERS_INDEX).exists():  # They are an earlier model's.
        shutil.rmtree(folder)
    if not job.layers_folder.exists():
        return
    options = with_flags(["--name", job.name], job.keep, (), None)
    report = inspect(job.package_file, operators=job.operators, options=options, tool=job.tool)
    (library,) = report["models"]
    methods = {method["name"]: method for method in library["methods"] or ()}
    runs = json.loads((job.layers_folder / LAYERS_INDEX).read_text())
    for run in runs:
        method = methods.get(run["method"], library)
        keys = _kept_outputs(method, run["outputs"])
        run["outputs"] = len(method["outputs"])
        for layer in run["layers"]:
            kept = (keys[name] for name in layer.pop("names", ()) if name in keys)
            layer.setdefault("got", next(kept, None))
    shutil.copytree(job.layers_folder, folder, dirs_exist_ok=True)
    (folder / LAYERS_INDEX).write_text(json.dumps({"library": library["library"], "runs": runs}))


def _read_tensors(path: Path) -> dict[str, Any]:
    """Each as a flat array, or None if it has 8-bit floats. bfloat16 is half of a float32."""
    import numpy
    import safetensors

    try:
        stored = safetensors.deserialize(path.read_bytes())
    except (OSError, safetensors.SafetensorError) as error:
        raise Error(f"{path} is no safetensors file that can be read: {error}") from error
    tensors: dict[str, Any] = dict.fromkeys(name for name, _ in stored)
    for name, tensor in stored:
        if tensor["dtype"] in NUMPY_TYPES:
            values = numpy.frombuffer(tensor["data"], NUMPY_TYPES[tensor["dtype"]])
            is_half = tensor["dtype"] == "BF16"
            tensors[name] = (values.astype("<u4") << 16).view("<f4") if is_half else values
    return tensors


def _error(got: Any, want: Any) -> float:
    import numpy

    if got.shape != want.shape:
        return math.inf
    if want.dtype.kind not in "fc":
        return 0 if numpy.array_equal(got, want) else math.inf
    finite = numpy.isfinite(got) & numpy.isfinite(want)
    if not numpy.array_equal(got[~finite], want[~finite]):
        return math.inf
    got, want = (x[finite].astype(numpy.result_type(x, numpy.float64)) for x in (got, want))
    difference, size = float(numpy.linalg.norm(got - want)), float(numpy.linalg.norm(want))
    return difference / size if size else math.inf if difference else 0


def _compare_run(number: int, run: Mapping[str, Any], folder: Path, result: Path) -> list[Layer]:
    want, got = _read_tensors(folder / f"{number}.want.safetensors"), _read_tensors(result)
    if set(got) != {f"output{i}" for i in range(run["outputs"])}:
        raise Error(
            f"run {number} should give output0 to output{run['outputs'] - 1}, and gave {len(got)} "
            "other tensors. Use the project as export wrote it, and its runner without --named"
        )
    layers = []
    for layer in run["layers"]:
        if layer["got"] is not None and want[layer["want"]] is not None:
            error = _error(got[layer["got"]], want[layer["want"]])
            layers.append(Layer(layer["name"], number, error, layer["tolerance"], layer["after"]))
    return layers


def _run_project(
    project: Path, index: Mapping[str, Any], options: Sequence[str], results: Sequence[Path]
) -> None:
    build = project / "build"
    configure, make = build_commands(project, build)
    if not (build / "CMakeCache.txt").exists():
        run_command(configure)
    run_command(make)
    command = [os.fspath(build.resolve() / f"{index['library']}-run"), *options]
    for number, (run, result) in enumerate(zip(index["runs"], results, strict=True)):
        command += ["--method", run["method"]] if run["method"] else []
        command += ["--input", os.fspath(project / LAYERS_FOLDER / f"{number}.in.safetensors")]
        command += ["--output", os.fspath(result)]
    run_command(command)


def compare(
    project: PathLike, *, outputs: Sequence[PathLike] = (), options: Sequence[str] = ()
) -> Comparison:
    """Builds and runs a project that was exported with `keep`, and compares it with its model.

    outputs: files that its runner wrote elsewhere, for the first runs. Then nothing is run here.
    options: further words for the runner, such as ["--weights", "retrained.weights"].
    """
    folder = Path(project) / LAYERS_FOLDER
    try:
        index = json.loads((folder / LAYERS_INDEX).read_text())
    except (OSError, ValueError) as error:
        raise Error(
            f"{project} has no layers to compare; export the model with keep='*', and with samples"
        ) from error
    runs = index["runs"]
    if outputs and options:
        raise UsageError(f"with files of outputs nothing is run, so leave out {' '.join(options)}")
    if len(outputs) > len(runs):
        raise Error(f"there are {len(outputs)} files of outputs, for {len(runs)} runs")
    with tempfile.TemporaryDirectory() as scratch:
        results = [Path(path) for path in outputs]
        if not results:
            results = [Path(scratch, f"{number}.safetensors") for number in range(len(runs))]
            _run_project(Path(project), index, options, results)
        layers = [
            x for i, path in enumerate(results) for x in _compare_run(i, runs[i], folder, path)
        ]
    if not layers:
        raise Error("no value can be compared: the model is random, or rounding alone changes each")
    return Comparison(layers)
