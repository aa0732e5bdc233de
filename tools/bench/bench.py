"""Times packages under libtorch and as generated projects, in turn, on this machine's GPU.

A CASE is a folder as tools/zoo writes them, with --loadable so that libtorch can
load it. A build is timed only if its answers are right. Exits with 1 if any step failed; a missed
target is marked in the table and is no failure.
"""

import argparse
import json
import sys
import tempfile
import zipfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import build
import measure
from case_folder import read_case
from process import Figures, StepError
from report import Result, as_json, markdown


@contextmanager
def _noting_failure(result: Result, program: str) -> Iterator[None]:
    """One failure must not cost the other figures: GPU time is often rented."""
    try:
        yield
    except StepError as error:
        result.errors[program] = str(error)
        print(f"{result.case.name}, {program}: {error}", file=sys.stderr)
        if program == "libtorch" and "run_us" in error.figures:
            result.figures[program] = {"run_us": error.figures["run_us"]}


def _prepare(args: argparse.Namespace, result: Result, work: Path) -> dict[str, Path]:
    """Returns the runners, by variant, that build and give the right answers."""
    runners: dict[str, Path] = {}

    def prepare_variant(variant: str) -> None:
        with _noting_failure(result, variant):
            runner = build.build_runner(work / "project", variant, work / variant)
            result.figures[variant] = measure.study(runner, result.case, args.multiprocessors)
            runners[variant] = runner

    work.mkdir(exist_ok=True)
    with _noting_failure(result, "default"), ThreadPoolExecutor() as pool:
        build.write_project(args.tool, result.case, work / "project", args.arch)
        list(pool.map(prepare_variant, ["default"] if args.no_vendor else build.VARIANTS))
    return runners


def _time(
    args: argparse.Namespace,
    result: Result,
    peer: Path,
    runners: dict[str, Path],
    floor: measure.Floor,
) -> None:
    with _noting_failure(result, "libtorch"):
        result.figures["libtorch"] = measure.time_peer(
            peer, result.case, args.starts, args.multiprocessors
        )
    for variant, runner in sorted(runners.items()):
        # Only the default build has start-up targets.
        count, beside = (args.starts, floor) if variant == "default" and args.starts else (1, None)
        with _noting_failure(result, variant):
            result.figures[variant] |= measure.time_runner(
                runner, result.case, count, beside, args.multiprocessors
            )
    print(f"{result.case.name}: {json.dumps(result.figures)}", file=sys.stderr)


def _bench(args: argparse.Namespace, results: Sequence[Result], work: Path) -> Figures:
    """Fills the results, and returns the figures of the program that only opens a context."""
    work.mkdir(parents=True, exist_ok=True)
    context_only = build.build_context_only(work / "context_only")
    with ThreadPoolExecutor(len(results) + 1) as pool:
        peer = pool.submit(lambda: args.peer or build.build_peer(work / "peer"))
        runners = list(pool.map(lambda r: _prepare(args, r, work / r.case.name), results))
    floor = measure.Floor(context_only)
    for result, built in zip(results, runners, strict=True):
        _time(args, result, peer.result().resolve(), built, floor)
    return floor.figures()


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path, nargs="+", metavar="CASE")
    parser.add_argument("--tool", type=Path, default="aoti-package", help="default: from PATH")
    parser.add_argument("--peer", type=Path, help="the libtorch program from an earlier --work")
    parser.add_argument("--work", type=Path, help="build here and keep the results")
    parser.add_argument("--json", type=Path, help="also write the figures to this file")
    parser.add_argument("--starts", type=int, default=5, help="processes per start-up figure (5)")
    parser.add_argument("--arch", help="the tool's --arch, such as 80-virtual")
    parser.add_argument("--multiprocessors", type=int, default=0, help="use only so many of them")
    parser.add_argument("--no-vendor", action="store_true", help="skip the build with libraries")
    return parser


def main() -> int:
    parser = _parser()
    args = parser.parse_args()
    if min(args.starts, args.multiprocessors) < 0:
        parser.error("--starts and --multiprocessors cannot be negative")
    results = []
    for folder in args.cases:
        try:
            results.append(Result(read_case(folder)))
        except (OSError, ValueError, KeyError, zipfile.BadZipFile) as error:
            parser.error(f"{folder} is not a case folder: {error}")
    if len({result.case.name for result in results}) < len(results):
        parser.error("two cases have the same name")
    try:
        with tempfile.TemporaryDirectory() as temporary:
            floor = _bench(args, results, (args.work or Path(temporary)).resolve())
    except StepError as error:
        print(error, file=sys.stderr)
        return 1
    print(markdown(results, floor))
    if args.json:
        args.json.write_text(json.dumps(as_json(results, floor), indent=2) + "\n")
    return 1 if any(result.errors for result in results) else 0


if __name__ == "__main__":
    sys.exit(main())
