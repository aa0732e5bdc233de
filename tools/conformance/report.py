"""Writes the verdicts of a folder of cases as Markdown."""

import textwrap
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from results import NOT_EXPORTABLE, RIGHT, VERDICTS, Result


def _names(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _cell(text: str) -> str:
    return text.translate({ord(mark): f"\\{mark}" for mark in "\\|<*_`["})


def _causes(results: Sequence[Result]) -> Iterator[str]:
    """The commonest first."""
    cases = defaultdict(list)
    for result in results:
        for cause in result.causes:
            cases[cause].append(result.name)
    yield "| Cause | Count | Cases |\n|---|---|---|"
    for cause, names in sorted(cases.items(), key=lambda item: (-len(item[1]), item[0])):
        yield f"| {_cell(cause)} | {len(names)} | {_names(names)} |"


def markdown(results: Sequence[Result]) -> str:
    groups = {verdict: [r for r in results if r.verdict == verdict] for verdict in VERDICTS}
    exportable, right = len(results) - len(groups[NOT_EXPORTABLE]), len(groups[RIGHT])
    versions = " and ".join(sorted({result.pytorch.partition("+")[0] for result in results}))
    share = 1000 * right // max(exportable, 1) / 10  # Never rounded up.
    head = f"PyTorch {versions}: {right} of {exportable} exportable cases are right ({share}%)."
    counts = [f"| {verdict} | {len(group)} |" for verdict, group in groups.items() if group]
    parts = [[head], ["| Verdict | Cases |\n|---|---|", *counts]]
    for verdict, group in groups.items():
        if group:
            listed = textwrap.wrap(
                _names(result.name for result in group), 100, break_on_hyphens=False
            )
            has_causes = any(result.causes for result in group)
            parts += [
                [f"### {verdict.capitalize()}"],
                list(_causes(group)) if has_causes else listed,
            ]
    return "\n\n".join(map("\n".join, parts)) + "\n"
