"""Checks and times one program on one case. Nothing else may run meanwhile."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path
from statistics import median

from build import torch_folder
from case_folder import Case, describe_tensors
from process import Figures, StepError, run


def _medians(samples: list[Figures], required: Iterable[str]) -> Figures:
    names = {name for sample in samples for name in sample}
    if missing := sorted(set(required) - names):
        raise StepError(f"the program printed no {' or '.join(missing)}")
    return {name: median(s[name] for s in samples if name in s) for name in sorted(names)}


def _runner_on(runner: Path, multiprocessors: int) -> list[str | Path]:
    return [runner, "--multiprocessors", str(multiprocessors)] if multiprocessors else [runner]


def check_answers(runner: Path, case: Case, multiprocessors: int = 0) -> None:
    run([*_runner_on(runner, multiprocessors), *case.runner_options(case.folder)])


def study(runner: Path, case: Case, multiprocessors: int) -> Figures:
    """Checks the answers, and returns the figures that other programs do not disturb.

    Rounding can put eager PyTorch's answer itself past the tolerance. One that fails it is still
    right if it is as near to the exact answer as libtorch's is.
    """
    figures = {}
    if case.exact_runs("exact"):
        script = Path(__file__).with_name("accuracy.py")
        errors = run([sys.executable, script, case.folder, *_runner_on(runner, multiprocessors)])
        figures = {name: errors[name] for name in ("error_ours", "error_libtorch")}
    try:
        check_answers(runner, case, multiprocessors)
    except StepError:
        if not (figures and figures["error_ours"] <= figures["error_libtorch"]):
            raise
        figures["past_tolerance"] = 1
    profile = run([*_runner_on(runner, multiprocessors), "--input", case.first_inputs, "--profile"])
    return figures | {"roofline_us": profile["roofline_us"]}


class Floor:
    """The program that only opens a context. The driver's start-up drifts, so this runs just
    before each start of a runner."""

    def __init__(self, program: Path) -> None:
        self.program = program
        self.samples = [run([program])]

    def sample(self) -> None:
        self.samples.append(run([self.program]))

    def figures(self) -> Figures:
        return _medians(self.samples, ["first_output_ms"])


def time_runner(
    runner: Path, case: Case, starts: int, floor: Floor | None, multiprocessors: int = 0
) -> Figures:
    command = [*_runner_on(runner, multiprocessors), "--input", case.first_inputs, "--bench"]
    samples = []
    for _ in range(starts):
        if floor:
            floor.sample()
        samples.append(run(command))
    return _medians(samples, ["first_output_ms", "run_us"])


def time_peer(peer: Path, case: Case, starts: int, multiprocessors: int) -> Figures:
    """One process times the warm calls and fills the file cache; its own start is not counted."""
    folders = [str(torch_folder() / "lib"), os.environ.get("LD_LIBRARY_PATH", "")]
    env = {**os.environ, "LD_LIBRARY_PATH": os.pathsep.join(filter(None, folders))}
    arguments: list[str | Path] = [
        str(multiprocessors),
        case.package,
        case.first_inputs,
        *describe_tensors(case.first_inputs),
    ]
    warm = _medians([run([peer, "warm", *arguments], env)], ["run_us", "graph_us"])
    samples = [run([peer, "first", *arguments], env) for _ in range(starts)]
    return {name: warm[name] for name in ("run_us", "graph_us")} | (
        _medians(samples, ["first_output_ms"]) if samples else {}
    )
