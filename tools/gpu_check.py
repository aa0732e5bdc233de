#!/usr/bin/env python3
"""Packages, builds and runs case folders, and checks their answers on this machine's GPU.

A case folder holds model.pt2, runN.in.safetensors with runN.out.safetensors, and case.json with
the tolerance. A package of several models has a folder of runs for each, and they become the
methods of one library if case.json says "shared". A case whose case.json says "Must be refused"
passes if the tool refuses it. A folder of C sources is packaged and built, and examples/c_package
is trained first and run too. A folder of cases stands for all of them.
A model that draws random numbers has "checks" in its case.json: see random_checks.py.
"""

import argparse
import fnmatch
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent / "python"))

import random_checks
from aoti_package.cases import Case, find_cases, run_file
from aoti_package.tool import Error, build_commands, package_command

ROOT = Path(__file__).resolve().parent.parent
STAGES = ("package", "build", "run")
PROJECT_NAME = "model"
LINES_SHOWN = 20
SANITIZER = ("compute-sanitizer", "--error-exitcode", "1")


class CheckError(Exception):
    def __init__(self, summary: str, output: str = "") -> None:
        super().__init__(summary)
        self.output = output


@dataclass(frozen=True)
class Result:
    name: str
    passed: bool
    seconds: float
    summary: str


def matches(name: str, patterns: str) -> bool:
    return any(fnmatch.fnmatch(name, pattern) for pattern in patterns.split(","))


def telling_line(output: str) -> str:
    lines = output.strip().splitlines() or [""]
    found = (line for line in lines if re.search(r"error\b *:|Error|FAILED,|-run: |fatal", line))
    return next(found, lines[0]).strip()


def summarize(output: str) -> str:
    errors = [float(error) for error in re.findall(r"ok, error (\S+),", output)]
    figures = re.findall(r"(?m)^(?:first_output_ms|run_us|runs_per_second)=.*", output)
    return " ".join([f"error {max(errors):.1e}" if errors else "passed", *figures])


class Checker:
    def __init__(self, args: argparse.Namespace, work: Path) -> None:
        self.args = args
        self.work = work
        self.deadline = time.monotonic() + args.time_limit
        # Each process costs a context's memory, and timings need the GPU to themselves.
        self.gpu = threading.Semaphore(1 if args.bench else 8)

    def call(
        self, log: Path, command: Sequence[object], env: Mapping[str, str] | None = None
    ) -> tuple[int, str]:
        words = [str(word) for word in command]
        left = self.deadline - time.monotonic()
        if left <= 0:
            raise CheckError(f"out of time before {Path(words[0]).name}")
        with subprocess.Popen(
            words,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env={**os.environ, **(env or {})},
            errors="replace",
            start_new_session=True,
        ) as child:
            try:
                output, _ = child.communicate(timeout=left)
            except subprocess.TimeoutExpired:
                os.killpg(child.pid, signal.SIGTERM)
                raise CheckError(f"out of time in {Path(words[0]).name}") from None
        with log.open("a") as file:
            file.write(f"$ {shlex.join(words)}\n{output}")
        return child.returncode, output

    def must(
        self, stage: str, log: Path, command: Sequence[object], env: Mapping[str, str] | None = None
    ) -> str:
        status, output = self.call(log, command, env)
        if status != 0:
            raise CheckError(f"{stage} (status {status}): {telling_line(output)}", output)
        return output

    def build(self, log: Path, project: Path, build: Path) -> None:
        definitions = ["AOTP_WERROR=ON", *self.args.definitions]
        configure, make = build_commands(project, build, definitions, min(self.args.jobs, 8))
        self.must("configure", log, configure)
        self.must("build", log, make)

    def check_random(self, case: Case, log: Path, runner: object, folder: Path) -> None:
        """Does the stored runs, and the first once more, under several seeds."""
        count = len(list(folder.glob("run*.in.safetensors")))

        def outputs(name: str, *seed: object) -> list[Path]:
            paths = [self.work / case.name / f"{name}{i}.safetensors" for i in range(count + 1)]
            command = [runner, *seed, *shlex.split(self.args.runner_options)]
            for i, path in enumerate(paths):
                command += ["--input", run_file(folder, i % count, "in"), "--output", path]
            self.must("run", log, command)
            return paths

        first, again = outputs("seeded", "--seed", 1), outputs("again", "--seed", 1)
        others = outputs("other", "--seed", 2), outputs("unseeded"), outputs("unseeded_again")
        for i in range(count):
            answers = run_file(folder, i, "out")
            for fault in random_checks.run_faults(case.checks, first[i], answers, case.tolerance):
                raise CheckError(fault)
        if any(x.read_bytes() != y.read_bytes() for x, y in zip(first, again, strict=True)):
            raise CheckError("a seed does not repeat its outputs")
        for what, x, y in (
            ("runs", first[0], first[count]),
            ("seeds", first[0], others[0][0]),
            ("processes with no seed", others[1][0], others[2][0]),
        ):
            if random_checks.repeats(case.checks, x, y):
                raise CheckError(f"two {what} give the same random numbers")

    def run(self, case: Case, log: Path, build: Path) -> str:
        env = {}
        if self.args.fake_driver:
            env = {"LD_LIBRARY_PATH": str(self.args.fake_driver.resolve()), "FAKE_CUDA_STRICT": "1"}
        sanitize = matches(case.name, self.args.sanitize)
        more = ["--repeat", self.args.repeat, *(["--bench"] * self.args.bench)]
        output = ""
        for suffix, folder in case.models.items():
            options = case.runner_options(folder, answers=not self.args.fake_driver)
            command = [build / f"{PROJECT_NAME}{suffix}-run", *options]
            command += shlex.split(self.args.runner_options)
            with self.gpu:
                output += self.must("run", log, [*command, *more], env)
                if case.checks and not self.args.fake_driver:
                    self.check_random(case, log, command[0], folder)
                if sanitize:
                    self.must("compute-sanitizer", log, [*SANITIZER, *command])
        if self.args.fake_driver:
            return "ran on the fake driver; answers not checked"
        return summarize(output) + "; compute-sanitizer is clean" * sanitize

    def train(self, case: Case, log: Path) -> Case:
        """The C example makes its own weights and answers; the result is an ordinary case."""
        package, trainer = self.work / case.name / "package", self.work / case.name / "train"
        shutil.copytree(case.folder / "package", package, dirs_exist_ok=True)
        self.must("train", log, ["cc", "-O2", case.folder / "train.c", "-lm", "-o", trainer])
        self.must("train", log, [trainer, package])
        (package / "input.safetensors").replace(package / "run0.in.safetensors")
        (package / "expected.safetensors").replace(package / "run0.out.safetensors")
        return replace(case, folder=package)

    def stages(self, case: Case, log: Path) -> str:
        project, build = self.work / case.name / "project", self.work / case.name / "build"
        project.parent.mkdir(parents=True, exist_ok=True)
        if (case.folder / "train.c").exists():
            case = self.train(case, log)
        options = ["--operators", str(self.args.operators)] * matches(
            case.name, self.args.operators_for
        )
        options += ["--methods"] * bool(case.calls)
        command = package_command(
            case.package,
            project,
            name=PROJECT_NAME,
            arch=self.args.arch,
            options=options,
            tool=self.args.tool,
        )
        if case.must_be_refused:
            status, output = self.call(log, command)
            if status != 1 or not output.strip() or project.exists():
                raise CheckError(f"not refused cleanly (status {status})", output)
            return f"refused: {telling_line(output)}"
        self.must("package", log, command)
        if self.args.until == "package":
            return "packaged"
        self.build(log, project, build)
        if self.args.until == "build" or not case.models:
            return "built; not run"
        return self.run(case, log, build)

    def check(self, case: Case) -> Result:
        start = time.monotonic()
        log = self.work / f"{case.name}.log"
        log.write_text("")
        try:
            passed, summary = True, self.stages(case, log)
        except (OSError, Error) as error:
            passed, summary = False, str(error)
        except CheckError as error:
            passed, summary = False, str(error)
            tail = error.output.splitlines()[-LINES_SHOWN:]
            print("\n    ".join([f"{case.name}: {summary}", *tail]), flush=True)
        return Result(case.name, passed, time.monotonic() - start, summary)


def print_table(results: Sequence[Result]) -> None:
    width = max(len(result.name) for result in results)
    for result in sorted(results, key=lambda result: (not result.passed, result.name)):
        verdict = "ok" if result.passed else "FAILED"
        print(f"{result.name:{width}} {verdict:6} {result.seconds:5.1f} s  {result.summary[:160]}")
    print(f"{sum(result.passed for result in results)} of {len(results)} cases passed")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("folders", nargs="+", type=Path, metavar="FOLDER")
    add("--tool", type=Path, default=ROOT / "build/aoti-package", help="the aoti-package to check")
    add("--only", default="*", metavar="NAMES", help="cases to check, such as 'mlp*,bert'")
    add("--skip", default="", metavar="NAMES", help="cases to leave out")
    add(
        "--operators",
        type=Path,
        default=ROOT / "tests/operators/field",
        metavar="FOLDER",
        help="C and PTX for the operators of some cases",
    )
    add("--operators-for", default="custom_operator", metavar="NAMES", help="those cases")
    add("--arch", help="the architectures to build for")
    add(
        "-D",
        dest="definitions",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="for CMake",
    )
    add("--repeat", type=int, default=1, metavar="N", help="require the same bits N times")
    add("--sanitize", default="", metavar="NAMES", help="cases to run under compute-sanitizer too")
    add("--bench", action="store_true", help="time each case; builds go on meanwhile")
    add("--runner-options", default="", metavar="TEXT", help="such as '--disable overlap'")
    add("--until", choices=STAGES, default="run", help="the last stage to do")
    add(
        "--fake-driver",
        type=Path,
        metavar="FOLDER",
        help="run on that libcuda.so.1, with no answers",
    )
    add("--work", type=Path, metavar="FOLDER", help="keep projects, builds and logs there")
    add("--jobs", type=int, default=len(os.sched_getaffinity(0)), metavar="N", help="cases at once")
    add("--time-limit", type=float, default=3600, metavar="SECONDS", help="for everything")
    return parser.parse_args()


def main() -> int:
    args = parse_arguments()
    try:
        found = find_cases(args.folders)
    except Error as error:
        sys.exit(str(error))
    cases = [c for c in found if matches(c.name, args.only) and not matches(c.name, args.skip)]
    if not cases:
        sys.exit("--only and --skip leave no case")
    cases.sort(key=lambda case: -case.package.stat().st_size)  # So none starts late and ends last.
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(args.jobs) as pool:
        work = (args.work or Path(scratch)).resolve()
        work.mkdir(parents=True, exist_ok=True)
        results = list(pool.map(Checker(args, work).check, cases))
    print_table(results)
    return 0 if all(result.passed for result in results) else 1


if __name__ == "__main__":
    sys.exit(main())
