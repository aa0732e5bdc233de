"""How the tool and the C compiler fare when a wrapper grows tenfold. Needs no GPU.

The steps of a real package are repeated until its wrapper has ten times the bytes. The figures are
those of `inspect`, which compiles everything but copies no weights, as those would hide the growth.
"""

import argparse
import os
import shutil
import statistics
import tempfile
import time
import zipfile
from collections.abc import Sequence
from pathlib import Path

from process import run

GROWTH = 10
MAX_RATIO = 12


def repeated(wrapper: str) -> str:
    """Each copy is a block of its own, so that it can declare the same names."""
    start = wrapper.index("\n", wrapper.rindex("AOTICudaStreamGuard stream_guard"))
    end = wrapper.rindex("} // AOTInductorModel::run_impl")
    steps = wrapper[start:end]
    copies = 1 - (GROWTH - 1) * len(wrapper) // -len(steps)
    return wrapper[:start] + f"{{{steps}}}\n" * copies + wrapper[end:]


def timed(command: Sequence[str | Path], repeats: int) -> tuple[float, float]:
    """The median seconds, and the peak MB. GNU time takes it: a child's peak includes Python's."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        figures = run(["time", "-f", "peak_kib=%M", *command])
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds), figures["peak_kib"] * 1024 / 1e6


def measure(tool: Path, package: Path, work: Path) -> tuple[float, float, float]:
    seconds, peak_mb = timed([tool, "inspect", package], repeats=5)
    run([tool, package, "-o", work / "project"])
    steps = next((work / "project/models").rglob("steps.c"))
    compiler = [os.environ.get("CC", "cc"), "-O2", "-c", f"-I{work / 'project'}"]
    compile_seconds, _ = timed([*compiler, steps, "-o", work / "steps.o"], repeats=1)
    shutil.rmtree(work / "project")
    return seconds, peak_mb, compile_seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("package", type=Path, help="a .pt2 with one model")
    parser.add_argument("--tool", type=Path, default="aoti-package", help="default: from PATH")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        work = Path(temporary)
        with zipfile.ZipFile(args.package) as archive:
            archive.extractall(work / "net")
        wrapper = next(work.rglob("*.wrapper.cpp"))
        print("| Wrapper, MB | Tool, s | Tool, peak MB | C compiler, s |\n" + "| ---: " * 4 + "|")
        rows = []
        for text in (wrapper.read_text(), repeated(wrapper.read_text())):
            wrapper.write_text(text)
            rows.append((len(text) / 1e6, *measure(args.tool, work / "net", work)))
            print("| {:.2f} | {:.3f} | {:.0f} | {:.1f} |".format(*rows[-1]))
    size, seconds, memory, compiling = (large / small for small, large in zip(*rows, strict=True))
    print(f"| × {size:.1f} | × {seconds:.1f} | × {memory:.1f} | × {compiling:.1f} |")
    print(
        f"Target of at most {MAX_RATIO}:", "met" if max(seconds, memory) <= MAX_RATIO else "MISSED"
    )


if __name__ == "__main__":
    main()
