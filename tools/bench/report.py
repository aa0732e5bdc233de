"""Sets the measured figures against the project's speed targets, and prints both as Markdown."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from math import isnan, nan

from case_folder import Case
from process import Figures

# Below this, a run is little but the cost of one launch, which a graph replay pays too.
SMALL_MODEL_BYTES = 1_000_000


@dataclass
class Result:
    """Figures and errors by program: `libtorch`, `default` and `vendor`."""

    case: Case
    figures: dict[str, Figures] = field(default_factory=dict)
    errors: dict[str, str] = field(default_factory=dict)

    def get(self, program: str, figure: str) -> float:
        """NaN where nothing was measured, so that no target that depends on it is met."""
        return self.figures.get(program, {}).get(figure, nan)


@dataclass(frozen=True)
class Target:
    title: str
    value: float
    bound: float
    is_minimum: bool

    @property
    def met(self) -> bool:
        return self.value >= self.bound if self.is_minimum else self.value <= self.bound


def targets(result: Result, context_only: Figures) -> list[Target]:
    case = result.case
    plain, graph = result.get("libtorch", "run_us"), result.get("libtorch", "graph_us")
    default = result.get("default", "run_us")
    speed_up = 1.0 if case.weight_bytes < SMALL_MODEL_BYTES else 1.15
    start_ms = 1.15 * context_only.get("first_output_ms", nan) + case.weight_bytes / 4e6
    extra_mb = result.get("default", "peak_rss_mb") - context_only.get("peak_rss_mb", nan)
    errors = result.get("default", "error_ours") / result.get("default", "error_libtorch")
    return [
        Target("libtorch run ÷ default", plain / default, speed_up, is_minimum=True),
        Target("Graph ÷ default", graph / default, speed_up, is_minimum=True),
        Target("Error ÷ libtorch's", errors, 1.0, is_minimum=False),
        Target(
            "First output ÷ allowance",
            result.get("default", "first_output_ms") / start_ms,
            1.0,
            is_minimum=False,
        ),
        Target("Peak RSS above a context, MB", extra_mb, 40.0, is_minimum=False),
    ]


FIGURE_COLUMNS = {
    "libtorch run, µs": ("libtorch", "run_us"),
    "libtorch graph, µs": ("libtorch", "graph_us"),
    "Default, µs": ("default", "run_us"),
    "Vendor, µs": ("vendor", "run_us"),
    "Roofline, µs": ("default", "roofline_us"),
    "libtorch first output, ms": ("libtorch", "first_output_ms"),
    "Default first output, ms": ("default", "first_output_ms"),
    "libtorch peak RSS, MB": ("libtorch", "peak_rss_mb"),
    "Default peak RSS, MB": ("default", "peak_rss_mb"),
}


def _number(value: float) -> str:
    return "none" if isnan(value) else f"{value:,.{1 if abs(value) < 100 else 0}f}"


def _verdict(target: Target) -> str:
    if isnan(target.value):
        return "not measured"
    bound = f"{'≥' if target.is_minimum else '≤'} {target.bound:.3g}"
    return f"{target.value:.2f} ({bound}{'' if target.met else ', **missed**'})"


def _table(titles: Sequence[str], rows: Iterable[tuple[Result, Iterable[str]]]) -> str:
    lines = [["Model", *titles], ["---"] + ["---:"] * len(titles)]
    lines += [[f"`{result.case.name}`", *cells] for result, cells in rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def markdown(results: Sequence[Result], context_only: Figures) -> str:
    figures = _table(
        list(FIGURE_COLUMNS),
        ((r, [_number(r.get(*key)) for key in FIGURE_COLUMNS.values()]) for r in results),
    )
    start, memory = (_number(context_only.get(n, nan)) for n in ("first_output_ms", "peak_rss_mb"))
    ratios = _table(
        [target.title for target in targets(results[0], context_only)],
        ((r, map(_verdict, targets(r, context_only))) for r in results),
    )
    return f"{figures}\n\nOpening a context alone takes {start} ms and {memory} MB.\n\n{ratios}"


def as_json(results: Sequence[Result], context_only: Figures) -> dict[str, object]:
    models = {
        result.case.name: {
            "weight_bytes": result.case.weight_bytes,
            "figures": result.figures,
            "errors": result.errors,
            "targets": {
                t.title: {
                    "value": None if isnan(t.value) else t.value,
                    "bound": t.bound,
                    "met": t.met,
                }
                for t in targets(result, context_only)
            },
        }
        for result in results
    }
    return {"context_only": context_only, "models": models}
