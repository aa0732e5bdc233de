"""Times packaging a zip of large weights against unzipping it, and takes its peak memory.

Needs no GPU, but room for twice the weights in the scratch folder. Exits with 1 if a step failed;
a missed target is marked in the table and is no failure.
"""

import argparse
import json
import os
import shutil
import statistics
import sys
import tempfile
import time
import zipfile
from collections.abc import Sequence
from pathlib import Path

from process import StepError, run

BLOCK_BYTES = 1 << 20
BLOCKS_PER_WEIGHT = 16
MAX_RATIO = 1.5
MAX_PEAK_MB = 64


def make_package(path: Path, gigabytes: float, deflate: bool) -> None:
    """A C package with all of its weights in one zip64 member, as a large export has them."""
    weight_bytes = BLOCK_BYTES * BLOCKS_PER_WEIGHT
    count = int(gigabytes * 1e9 / weight_bytes) + 1
    common = {"dtype": "uint8", "shape": [weight_bytes], "file": "weights.bin"}
    weights = [{"name": f"w{i}", "offset": i * weight_bytes, **common} for i in range(count)]
    # As in trained 16-bit weights, every other byte takes few values.
    block = bytearray(os.urandom(BLOCK_BYTES))
    block[1::2] = bytes(byte & 0x83 | 0x3C for byte in block[1::2])
    method = zipfile.ZIP_DEFLATED if deflate else zipfile.ZIP_STORED
    with zipfile.ZipFile(path, "w", method, compresslevel=1) as archive:
        archive.writestr("manifest.json", json.dumps({"weights": weights}))
        archive.writestr("large.c", "int large;\n")
        with archive.open("weights.bin", "w", force_zip64=True) as member:
            for _ in range(count * BLOCKS_PER_WEIGHT):
                member.write(block)


def timed(command: Sequence[str | Path], output: Path) -> tuple[float, float]:
    """Seconds and peak MB. No run pays for writing out what another left in the cache."""
    os.sync()
    start = time.perf_counter()
    peak_mb = run([*command, output])["peak_rss_mb"]
    seconds = time.perf_counter() - start
    shutil.rmtree(output)
    return seconds, peak_mb


def compare(tool: Path, package: Path, output: Path, repeats: int) -> None:
    ours, unzip = [], []
    for _ in range(repeats):
        unzip.append(timed(["unzip", "-q", package, "-d"], output))
        ours.append(timed([tool, package, "-o"], output))
    our_s, unzip_s = (statistics.median(seconds for seconds, _ in runs) for runs in (ours, unzip))
    ratio, peak_mb = our_s / unzip_s, max(peak for _, peak in ours)
    print("| Package | unzip | aoti-package | Ratio | Peak RSS |\n|---|---|---|---|---|")
    print(
        f"| {package.stat().st_size / 1e9:.2f} GB | {unzip_s:.1f} s | {our_s:.1f} s"
        f" | {ratio:.2f}{'' if ratio <= MAX_RATIO else ' (missed)'}"
        f" | {peak_mb:.0f} MB{'' if peak_mb < MAX_PEAK_MB else ' (missed)'} |"
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tool", type=Path, help="a release build of aoti-package")
    parser.add_argument("--package", type=Path, help="a zip or .pt2 to use instead of a made one")
    parser.add_argument("--gigabytes", type=float, default=3.0, help="of weights (default 3)")
    parser.add_argument("--deflate", action="store_true", help="compress the made package")
    parser.add_argument("--repeats", type=int, default=3, help="the median is shown (default 3)")
    parser.add_argument(
        "--scratch", type=Path, help="where to write (default: the temporary folder)"
    )
    args = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=args.scratch) as scratch:
        package = args.package or Path(scratch, "large.zip")
        if not args.package:
            make_package(package, args.gigabytes, args.deflate)
        try:
            compare(args.tool.resolve(), package, Path(scratch, "output"), args.repeats)
        except StepError as error:
            print(error, file=sys.stderr)
            return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
