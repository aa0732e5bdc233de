#!/usr/bin/env python3
"""Measures how much of PyTorch the tool takes, and whether its answers are right.

The stages share a folder of cases, which may move between machines. Each does only what is left.
  export   makes packages and PyTorch's answers; it needs no GPU
  package  asks the tool which it refuses, again for those that it refused before
  run      builds the rest, and compares their answers on this machine's GPU
  report   prints the verdicts as Markdown, and fails if any is wrong
"""

import argparse
import fnmatch
import itertools
import os
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "python"))
# Workers are forked, so PyTorch must start no threads; nor may exporting see a GPU.
os.environ.update(OMP_NUM_THREADS="1", MKL_NUM_THREADS="1", TORCHINDUCTOR_COMPILE_THREADS="1")

from aoti_package.tool import find_tool
from refusals import check_package
from report import markdown
from results import EXPORTED, PACKAGED, REFUSED, UNDECIDED, VERDICTS, WRONG, Result, read_results
from workers import share

ROOT = Path(__file__).resolve().parents[2]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("stage", choices=("export", "package", "run", "report"))
    add("folder", type=lambda text: Path(text).resolve())
    add("--suite", choices=("operators", "architectures"), default="operators", help="to export")
    add("--samples", type=int, default=2, metavar="N", help="calls of each operator (2)")
    add("--arch", help="the GPUs to export for (80), or to build for")
    add("--tool", type=Path, default=ROOT / "build/aoti-package", help="the aoti-package to check")
    add("--only", default="*", metavar="NAMES", help="cases to do, in order: 'linalg.*,sort'")
    add("--again", action="append", default=[], choices=VERDICTS, help="do such cases anew")
    add("--jobs", type=int, default=len(os.sched_getaffinity(0)), metavar="N", help="cases at once")
    add("--time-limit", type=float, default=1e9, metavar="SECONDS", help="start no case after it")
    return parser.parse_args()


def main() -> int:
    options = parse_arguments()
    deadline = time.monotonic() + options.time_limit

    def choose(names: list[str]) -> list[str]:
        found = (fnmatch.filter(names, pattern) for pattern in options.only.split(","))
        return list(dict.fromkeys(itertools.chain(*found)))

    if options.stage == "export":
        os.environ["CUDA_VISIBLE_DEVICES"] = ""
        from exporting import export

        export(options, choose, deadline)
        return 0
    by_name = {result.name: result for result in read_results(options.folder)}
    results = [by_name[name] for name in choose(list(by_name))]
    if not results:
        sys.exit(f"{options.folder} has no such cases; the stage 'export' makes them")
    if options.stage == "report":
        print(markdown(results), end="")
        return any(result.verdict == WRONG for result in results)

    def do_each(work: Callable[[Result], None], *verdicts: str) -> None:
        due = [r for r in results if r.verdict in (*verdicts, *options.again) and r.calls]
        share(
            due,
            work,
            lambda result, code: result.record(UNDECIDED, f"checking ended with status {code}"),
            options.jobs,
            deadline,
        )

    tool = Path(find_tool(options.tool))
    if options.stage == "package":
        do_each(partial(check_package, tool=tool), EXPORTED, REFUSED)
        return 0
    from running import Runner

    with tempfile.TemporaryDirectory() as scratch:
        do_each(Runner(tool, options.arch, Path(scratch)).check, PACKAGED)
    return 0


if __name__ == "__main__":
    sys.exit(main())
