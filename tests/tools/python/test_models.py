"""Models that are awkward to copy, to trace or to take answers from."""

import sys
import threading
import unittest
from collections import namedtuple

import aoti_package
import torch
import triton
import triton.language as tl
from aoti_package import Error
from exports import ExportCase
from torch import nn

Pair = namedtuple("Pair", "left right")

NOTEBOOK = """
import linecache
cell = '''
import aoti_package, torch, triton, triton.language as tl

@triton.jit
def add_one(x, y, count, BLOCK: tl.constexpr):
    at = tl.arange(0, BLOCK)
    tl.store(y + at, tl.load(x + at, at < count) + 1, at < count)

class Net(torch.nn.Module):
    def forward(self, x):
        assert x.is_cuda
        y = torch.empty(5, device="cuda")
        add_one[(1,)](x, y, 5, BLOCK=8)
        return y

aoti_package.export(Net(), torch.arange(5.0), "project", name="net", arch=120, tune=False)
'''
linecache.cache["<cell 1>"] = (len(cell), None, cell.splitlines(True), "<cell 1>")
exec(compile(cell, "<cell 1>", "exec"))
"""


@triton.autotune([triton.Config({"BLOCK": size}) for size in (64, 128)], key=[])
@triton.jit
def row_sums(x, sums, width, BLOCK: tl.constexpr):
    at = tl.arange(0, BLOCK)
    values = tl.load(x + tl.program_id(0) * width + at, at < width, 0)
    tl.store(sums + tl.program_id(0), tl.sum(values))


@torch.library.triton_op("tests::sum_rows", mutates_args=())
def sum_rows(x: torch.Tensor) -> torch.Tensor:
    sums = x.new_empty(x.shape[0])
    torch.library.wrap_triton(row_sums)[(x.shape[0],)](x, sums, x.shape[1])
    return sums


class Function(nn.Module):
    def __init__(self, body, net=None):
        super().__init__()
        self.body, self.net = body, net

    def forward(self, x):
        return self.body(self.net, x)


class Models(ExportCase):
    def test_a_notebooks_model_and_kernel(self):
        self.run_ok(sys.executable, "-c", NOTEBOOK)
        project = aoti_package.Exported(self.root / "project", [], [], [0], False)
        torch.testing.assert_close(self.samples(project, "out"), [[torch.arange(1.0, 6)]])

    def test_a_triton_operator_a_parametrization_and_a_tensor_given_twice(self):
        net = nn.utils.parametrizations.weight_norm(nn.Linear(10, 10))
        model = Function(lambda m, x: torch.ops.tests.sum_rows(m(x.left) - x.right), net)
        x, other = torch.randn(3, 10), Pair(torch.randn(3, 10), torch.randn(3, 10))
        project = self.export(model, (Pair(x, x),), samples=[(other,)], output_names=["sums"])
        self.assertEqual((project.inputs, project.outputs), (["x_left", "x_right"], ["sums"]))
        want = [[(net(left) - right).sum(1)] for left, right in ((x, x), other)]
        torch.testing.assert_close(self.samples(project, "out"), want)
        self.assertLess(max(project.tolerances), 1e-4)
        self.run_on_fake_driver(project)

    def test_tritons_products_fit_the_smallest_gpu(self):
        model, x = nn.Linear(2048, 4096).half(), torch.randn(2048, 2048).half()
        configs = {"max_autotune": True, "max_autotune_gemm_backends": "TRITON"}
        kept = {"keep_package": self.root / "net.pt2", "loadable": False}
        self.export(model, x, arch="90,120", inductor_configs=configs, samples=False, **kept)
        for options in ([], ["--disable", "templates"]):
            (described,) = aoti_package.inspect(self.root / "net.pt2", options=options)["models"]
            self.assertEqual(described["library_calls"], [])
            for kernel in described["kernels"]:
                self.assertNotEqual(kernel["architectures"]["120"]["fit"], "impossible")

    def test_an_answer_that_rounding_decides_is_left_out(self):
        model = Function(lambda _, x: (x / 3 * 3 - x).argmax(1))
        with self.assertWarnsRegex(UserWarning, "rounding alone changes the output 'output0'"):
            self.assertEqual(self.export(model, torch.rand(64, 16)).tolerances, [])

    def test_a_failed_trace_names_the_line(self):
        model = Function(lambda _, x: x if x.sum() > 0 else -x)
        with self.assertRaisesRegex(Error, r"could not trace.*\n.*test_models.py:\d+: model = "):
            self.export(model, torch.randn(4))

    def test_what_cannot_be_sent_is_refused_at_once(self):
        (self.root / "text.pt2").write_text("text")
        torch.save({}, self.root / "checkpoint.pt")
        for model, options, cause in [
            (Function(threading.Lock()), {}, r"lock.*torch.export.export"),
            (torch.sin, {}, "pass a torch.nn.Module"),
            (self.root / "text.pt2", {}, "not a file from torch.export.save"),
            (self.root / "checkpoint.pt", {}, "holds no exported program"),
            (nn.ReLU(), {"arch": 53, "tune": True}, "needs a GPU of the kind"),
            (nn.ReLU(), {"inductor_configs": {"aot_inductor.package_cpp_only": True}}, "leave out"),
        ]:
            with self.subTest(cause), self.assertRaisesRegex(Error, cause):
                self.export(model, torch.zeros(1), **options)


if __name__ == "__main__":
    unittest.main()
