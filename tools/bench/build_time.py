"""Times configuring and building a package: as a generated project, and as PyTorch's own project.

The package must be exported with `aot_inductor.package_cpp_only`, to hold a CMakeLists.txt.
Needs PyTorch with CUDA in this Python, and nvcc. Both projects are built for sm_90, with Ninja.
"""

import argparse
import importlib.util
import os
import tempfile
import time
import zipfile
from pathlib import Path

from process import run

MAX_RATIO = 0.25


def build_seconds(source: Path, build: Path, *options: str) -> float:
    start = time.perf_counter()
    run(["cmake", "-GNinja", "-S", source, "-B", build, *options])
    run(["cmake", "--build", build])
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("package", type=Path)
    parser.add_argument("--tool", default="build/aoti-package")
    args = parser.parse_args()
    torch = importlib.util.find_spec("torch")
    if not torch or not torch.origin:
        parser.error("this Python has no PyTorch")

    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        run([args.tool, args.package, "-o", work / "ours", "--arch", "90"])
        ours = build_seconds(work / "ours", work / "our-build")
        print(f"generated project: {ours:.2f} s on {len(os.sched_getaffinity(0))} cores")

        with zipfile.ZipFile(args.package) as archive:
            archive.extractall(work / "theirs")
        source = next((work / "theirs").rglob("CMakeLists.txt")).parent
        prefix = f"-DCMAKE_PREFIX_PATH={Path(torch.origin).parent}"
        theirs = build_seconds(source, work / "their-build", prefix, "-DTORCH_CUDA_ARCH_LIST=9.0")
        print(f"PyTorch's project: {theirs:.2f} s; ratio {ours / theirs:.2f} (target {MAX_RATIO})")


if __name__ == "__main__":
    main()
