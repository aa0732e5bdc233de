"""Keeps what is known of each case in a folder of its own, so that any stage can be resumed.

Beside result.json, an exported case has model.pt2, inputs.safetensors and answers.safetensors.
"""

import json
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

RIGHT, REFUSED, WRONG, NOT_EXPORTABLE = "right", "refused", "wrong", "not exportable"
# A case that this program could not judge. It counts against the tool until that is mended.
UNDECIDED = "undecided"
EXPORTED, PACKAGED = "exported", "packaged"  # On the way to a verdict.
VERDICTS = (RIGHT, REFUSED, WRONG, UNDECIDED, PACKAGED, EXPORTED, NOT_EXPORTABLE)


@dataclass(frozen=True)
class Call:
    """A model makes one or more calls, whose inputs and outputs follow each other."""

    outputs: int
    tolerance: float
    is_random: bool = False  # Its answers then have a first dimension of draws.


@dataclass(frozen=True)
class Result:
    folder: Path
    pytorch: str
    verdict: str
    causes: list[str] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def package(self) -> Path:
        return self.folder / "model.pt2"

    @property
    def inputs(self) -> Path:
        return self.folder / "inputs.safetensors"

    @property
    def answers(self) -> Path:
        return self.folder / "answers.safetensors"

    def record(self, verdict: str, *causes: str) -> None:
        facts = asdict(replace(self, verdict=verdict, causes=list(causes)))
        del facts["folder"]
        self.folder.mkdir(parents=True, exist_ok=True)
        draft = self.folder / "result.draft"
        draft.write_text(json.dumps(facts, indent=2) + "\n")
        draft.replace(self.folder / "result.json")
        print(f"{self.name}: {verdict}", *causes, sep="; ", flush=True)


def read_results(folder: Path) -> list[Result]:
    results = []
    for file in sorted(folder.glob("*/result.json")):
        facts = json.loads(file.read_text())
        facts["calls"] = [Call(**call) for call in facts["calls"]]
        results.append(Result(file.parent, **facts))
    return results
