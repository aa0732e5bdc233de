"""Times half-precision products, built in and by cuBLASLt as PyTorch calls it, on this GPU.

Each side runs a CUDA graph of the same product many times over, with a bias, and the built-in
answer is checked first. A SHAPE is ROWSxCOLUMNSxDEPTH; the default is large cubes and the shapes
in the benchmark's models.
"""

import argparse
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import torch
from build import build_runner
from safetensors.torch import save_file

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "sweep"))

from aoti_package.tool import package
from wrapper import Wrapper

SHAPES = """
    2048x2048x2048 4096x4096x4096 8192x8192x8192 8192x768x768 8192x3072x768 8192x768x3072
    3152x2304x768 3152x768x768 3152x3072x768 3152x768x3072 2048x576x576 2048x192x576
    2048x1536x576 2048x576x1536 1500x512x512 1500x2048x512 1500x512x2048
"""
# A graph holds about this much arithmetic, so that its launch counts for little.
GRAPH_OPERATIONS, MOST_REPEATS = 1e12, 100
# At its power limit an H100 drops its clock by a fifth, for a third of a second in every 1.3 s.
# The runner times for half a second, so each side gives the median of several such times in a row.
ROUNDS = 3


class Product:
    def __init__(self, shape: str) -> None:
        rows, columns, depth = map(int, shape.split("x"))
        self.shape, self.methods = shape, [f"p{shape}_{i}" for i in range(ROUNDS)]
        self.operations = 2.0 * rows * columns * depth
        self.repeats = max(2, min(MOST_REPEATS, round(GRAPH_OPERATIONS / self.operations)))
        self.a, weight, self.bias = (
            torch.randn(size, dtype=torch.float16, device="cuda")
            for size in ((rows, depth), (columns, depth), (columns,))
        )
        self.b = (weight / depth**0.5).T
        self.out = torch.addmm(self.bias, self.a, self.b)

    def write(self, folder: Path) -> list[str | Path]:
        """Adds a model for each round to the package, and returns the runner's options for them."""
        wrapper = Wrapper()
        wrapper.outputs.append(wrapper.empty(self.out))
        operands = [*wrapper.outputs, *map(wrapper.tensor, (self.bias, self.a, self.b))]
        for _ in range(self.repeats):
            wrapper.call("aoti_torch_cuda_addmm_out", "ttttff", [*operands, 1, 1])
        given, wanted = (folder / f"{self.shape}.{role}.safetensors" for role in ("in", "out"))
        save_file(wrapper.inputs(), given)
        save_file({"output0": self.out}, wanted)
        options: list[str | Path] = []
        for method in self.methods:
            model = folder / "package" / "data" / "aotinductor" / method
            model.mkdir(parents=True)
            (model / "product.wrapper.cpp").write_text(wrapper.text())
            options += ["--method", method, "--input", given, "--expect", wanted]
        return options

    def vendor_us(self) -> float:
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            for _ in range(self.repeats):
                torch.addmm(self.bias, self.a, self.b, out=self.out)
        return median(replay_us(graph) for _ in range(ROUNDS)) / self.repeats


def replay_us(graph: torch.cuda.CUDAGraph) -> float:
    """Timed as the runner times: after 50 ms of warm-up, for half a second."""
    times, first = [], time.perf_counter()
    while (start := time.perf_counter()) < first + 0.55:
        graph.replay()
        torch.cuda.synchronize()
        if start > first + 0.05:
            times.append(time.perf_counter() - start)
    return median(times) * 1e6


def built_in_us(tool: Path, products: list[Product], folder: Path) -> list[float]:
    options = [word for product in products for word in product.write(folder)]
    project = package(
        folder / "package", folder / "project", name="model", options=["--methods"], tool=tool
    )
    runner = build_runner(project, "default", folder / "build")
    printed = subprocess.check_output(
        [runner, *options, "--tolerance", "1e-3", "--bench"], text=True
    )
    times = dict(re.findall(r"run_us\[(\w+)\]=([\d.]+)", printed))
    return [median(float(times[name]) for name in p.methods) / p.repeats for p in products]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", default=SHAPES.split(), metavar="SHAPE")
    parser.add_argument("--tool", type=Path, default="aoti-package", help="default: from PATH")
    args = parser.parse_args()
    products = [Product(shape) for shape in args.shapes]
    with tempfile.TemporaryDirectory() as folder:
        ours = built_in_us(args.tool, products, Path(folder))
    print(
        "| Rows × columns × depth | cuBLASLt, µs | Built in, µs | TFLOP/s | cuBLASLt ÷ built in |"
    )
    print("|---|---:|---:|---:|---:|")
    for product, us in zip(products, ours, strict=True):
        vendor = product.vendor_us()
        print(
            f"| {product.shape.replace('x', ' × ')} | {vendor:,.1f} | {us:,.1f} "
            f"| {product.operations / us / 1e6:.0f} | {vendor / us:.2f} |"
        )


if __name__ == "__main__":
    main()
