"""Runs per second with one thread and with eight, an instance each, on a GPU of sm_90 or later.

Beside each figure stands that of the bare driver launching as many empty kernels, which is the most
that any runtime can reach.
"""

import argparse
import os
import tempfile
from pathlib import Path

import build
from case_folder import read_case
from process import run

THREADS = (1, 8)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", type=Path, help="a case folder with fixed shapes")
    parser.add_argument("--tool", type=Path, default="aoti-package", help="default: from PATH")
    args = parser.parse_args()
    case = read_case(args.case)
    root = build.SOURCES.parent.parent
    with tempfile.TemporaryDirectory() as temporary:
        work = Path(temporary)
        build.write_project(args.tool, case, work / "project")
        runner = build.build_runner(work / "project", "default", work / "build")
        steps = next((work / "project/models").rglob("steps.c")).read_text()
        kernels = steps.partition("aotp_this_run")[2].count("aotp_step(")
        sources = [build.SOURCES / "bare_graphs.c", root / "runtime/driver.c"]
        compiler = os.environ.get("CC", "cc")
        run([compiler, "-O2", f"-I{root}", *sources, "-o", work / "bare", "-ldl", "-pthread"])
        commands: dict[str, list[list[str | Path]]] = {
            f"`{case.name}`": [
                [runner, "--input", case.first_inputs, "--bench", "--threads", str(n)]
                for n in THREADS
            ],
            f"{kernels} empty kernels": [[work / "bare", str(n), str(kernels)] for n in THREADS],
        }
        print("| Runs per second | 1 thread | 8 threads | Ratio |\n| --- | ---: | ---: | ---: |")
        for name, pair in commands.items():
            one, eight = (run(command)["runs_per_second"] for command in pair)
            print(f"| {name} | {one:,.0f} | {eight:,.0f} | {eight / one:.2f} |")


if __name__ == "__main__":
    main()
