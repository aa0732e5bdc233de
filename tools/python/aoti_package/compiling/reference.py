"""Writes the folder that `compare` reads: each sample's inputs, and its layers with their noise."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from safetensors.torch import save_file

from ..job import LAYERS_INDEX, Job
from .manifest import numbered
from .samples import USELESS_TOLERANCE, Sample, measured_tolerance
from .tracing import Traced
from .values import hidden_modules


def _layers(
    traced: Traced, aliases: Mapping[str, list[str]], sample: Sample, trials: Sequence[Sample]
) -> list[dict[str, Any]]:
    """A value that rounding alone changes, such as the order of ties, can tell nothing."""

    def tolerance(want: Any, others: list[Any]) -> float | None:
        found = measured_tolerance(want, others)
        return None if found >= USELESS_TOLERANCE or sample.draws else float(f"{found:.2g}")

    steady = {}
    for name, want in sample.layers.items():
        others = [trial.layers.get(name, want[None]) for trial in trials]
        if (limit := tolerance(want, others)) is not None:
            steady[name] = limit
    hidden = hidden_modules(traced.program, steady)
    layers = [
        {
            "name": name,
            "want": name,
            "names": aliases[name],
            "tolerance": limit,
            "after": hidden[name],
        }
        for name, limit in steady.items()
    ]
    for i, (name, want) in enumerate(zip(traced.outputs, sample.outputs, strict=True)):
        if (limit := tolerance(want, [trial.outputs[i] for trial in trials])) is not None:
            entry = {"name": name, "want": f"output{i}", "got": f"output{i}", "tolerance": limit}
            layers.append(entry | {"after": hidden[""]})
    return layers


def write_reference(
    job: Job,
    methods: Mapping[str | None, tuple[Traced, dict[str, list[str]]]],
    runs: Sequence[Sequence[Sample]],
) -> None:
    """Each of `runs` has a sample as PyTorch gives it, and then its trials."""
    job.layers_folder.mkdir()
    described = []
    for number, (sample, *trials) in enumerate(runs):
        wanted = numbered("output", sample.outputs) | sample.layers
        save_file(numbered("input", sample.inputs), job.layers_folder / f"{number}.in.safetensors")
        save_file(wanted, job.layers_folder / f"{number}.want.safetensors")
        layers = _layers(*methods[sample.method], sample, trials)
        described.append(
            {"method": sample.method, "outputs": len(sample.outputs), "layers": layers}
        )
    (job.layers_folder / LAYERS_INDEX).write_text(json.dumps(described))
