"""Reads case folders, with which the tools of this project check and time models.

One holds model.pt2 (or C sources), runN.in.safetensors with runN.out.safetensors, and case.json
with the tolerance. A package of several models has a folder of runs for each. Where they
are "shared", as the methods of one library, "calls" gives each run's method and number, in order.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from .tool import Error

DEFAULT_TOLERANCE = 1e-4


def run_file(folder: Path, number: int, role: str) -> Path:
    """`role` is in, out, or written: the inputs after the run."""
    return folder / f"run{number}.{role}.safetensors"


@dataclass(frozen=True)
class Case:
    folder: Path
    name: str
    tolerance: float
    must_be_refused: bool
    checks: Sequence[Mapping[str, str]] = ()  # Of a random model, in place of equal answers.
    calls: Sequence[tuple[str, int]] = ()  # Of a package of methods.

    @property
    def package(self) -> Path:
        archive = self.folder / "model.pt2"
        return archive if archive.exists() else self.folder

    @property
    def models(self) -> dict[str, Path]:
        """Each folder of runs, by what its model adds to the project's name."""
        if self.calls:
            return {"": self.folder}
        folders = sorted(path.parent for path in self.folder.glob("**/run0.in.safetensors"))
        return {"" if folder == self.folder else f"_{folder.name}": folder for folder in folders}

    def runner_options(self, folder: Path, answers: bool = True) -> list[str]:
        """What makes a runner do the runs of `folder`, and check them if `answers`."""
        answers = answers and not self.checks
        options = ["--tolerance", str(self.tolerance)]
        roles = {"in": "--input"} | ({"out": "--expect"} if answers else {})
        count = len(list(folder.glob("run*.in.safetensors")))
        for method, number in self.calls or [("", number) for number in range(count)]:
            options += ["--method", method] if method else []
            for role, option in roles.items():
                options += [option, str(run_file(folder / method, number, role))]
            if answers and (written := run_file(folder / method, number, "written")).exists():
                options += ["--written", str(written)]
        return options


def read_case(folder: Path) -> Case:
    folder = folder.resolve()
    described = folder / "case.json"
    facts = json.loads(described.read_text()) if described.exists() else {}
    about = facts.get("about", "")  # Cases for release 0.1.0 say it of steps on the CPU.
    refused = "Must be refused" in about and "on the CPU" not in about
    tolerance = facts.get("tolerance", DEFAULT_TOLERANCE)
    calls = facts["calls"] if facts.get("shared") else ()
    return Case(folder, folder.name, tolerance, refused, facts.get("checks", ()), calls)


def _is_case(folder: Path) -> bool:
    return (folder / "case.json").is_file() or any(folder.glob("*.c"))


def find_cases(paths: Sequence[Path]) -> list[Case]:
    """A folder of cases stands for all of them. Each gets a name of its own."""
    cases: list[Case] = []
    for path in paths:
        folders = [path] if _is_case(path) else sorted(filter(_is_case, path.glob("*/")))
        if not folders:
            raise Error(f"{path}: it is no case folder, and holds none")
        for case in map(read_case, folders):
            while any(other.name == case.name for other in cases):
                case = replace(case, name=f"{case.name}_again")
            cases.append(case)
    return cases
