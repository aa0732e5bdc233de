"""Times the same models, exported in different ways, against the first way, on this machine's GPU.

Each EXPORTS is a folder of cases from tools/zoo, such as one tuned and one made with --no-tune. A
build is timed only if its answers are right. Exits with 1 if any step failed.
"""

import argparse
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

import build
import measure
from case_folder import read_case
from process import StepError, run


def _prepare(tool: Path, folder: Path, work: Path) -> list[str | Path] | None:
    """Returns the command that times the case."""
    try:
        case = read_case(folder)
        build.write_project(tool, case, work / "project")
        runner = build.build_runner(work / "project", "default", work / "build")
        measure.check_answers(runner, case)
    except (OSError, StepError) as error:
        print(f"{folder}: {error}", file=sys.stderr)
        return None
    return [runner, "--input", case.first_inputs, "--bench"]


def _row(commands: list[list[str | Path] | None], rounds: int) -> list[str]:
    """The ways take turns, so that a drift of the GPU's clock falls on all."""
    taken = [[run(each)["run_us"] if each else 0 for each in commands] for _ in range(rounds)]
    first, *others = (median(column) for column in zip(*taken, strict=True))
    cells = [f"{first:.1f}" if first else "failed"]
    for time in others:
        cells += [
            f"{time:.1f}" if time else "failed",
            f"{time / first:.2f}" if time * first else "",
        ]
    return cells


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("exports", type=Path, nargs="+", metavar="EXPORTS")
    parser.add_argument("--tool", type=Path, default="aoti-package", help="default: from PATH")
    parser.add_argument("--work", type=Path, help="build here and keep the results")
    parser.add_argument("--rounds", type=int, default=5, help="processes for each figure (5)")
    args = parser.parse_args()
    names = sorted({path.parent.name for way in args.exports for path in way.glob("*/case.json")})
    if not names or args.rounds < 1:
        parser.error("there must be a case and a round")
    with tempfile.TemporaryDirectory() as temporary, ThreadPoolExecutor() as pool:
        work = args.work or Path(temporary)
        pending = {
            name: [
                pool.submit(_prepare, args.tool, way / name, work / str(number) / name)
                for number, way in enumerate(args.exports)
            ]
            for name in names
        }
        commands = {name: [each.result() for each in ways] for name, ways in pending.items()}
        first, *others = (f"{way.name}, µs" for way in args.exports)
        heads = [first, *(head for other in others for head in (other, "Ratio"))]
        print(f"| Model | {' | '.join(heads)} |\n|---|{'---:|' * len(heads)}")
        for name in names:
            print(f"| `{name}` | {' | '.join(_row(commands[name], args.rounds))} |", flush=True)
    return int(any(None in ways for ways in commands.values()))


if __name__ == "__main__":
    sys.exit(main())
