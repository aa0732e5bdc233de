"""Answers on a GPU, from the arrays of PyTorch, CuPy, NumPy and JAX."""

import contextlib
import importlib
import importlib.util
import itertools
import json
import sys
import unittest
from concurrent.futures import ThreadPoolExecutor

import numpy
from gpu_rig import BUILT, CORPUS, cupy, torch
from harness import run

probe = importlib.import_module("probe")
TYPES = {"F32": torch.float32, "BF16": torch.bfloat16, "I64": torch.int64}
X = torch.arange(24.0).reshape(2, 3, 4)
STEPS = torch.arange(6, dtype=torch.int16).reshape(2, 3)


def read_tensors(path):
    data = bytearray(path.read_bytes())
    start = 8 + int.from_bytes(data[:8], "little")
    header = json.loads(data[8:start])
    header.pop("__metadata__", None)
    for name in sorted(header, key=lambda name: (len(name), name)):
        entry, (begin, end) = header[name], header[name]["data_offsets"]
        flat = torch.frombuffer(data[start + begin : start + end], dtype=TYPES[entry["dtype"]])
        yield flat.reshape(entry["shape"])


def reversed_in_memory(x):
    order = list(range(x.dim()))[::-1]
    return x.permute(order).contiguous().permute(order)


def to_jax(x):
    import jax

    jax.config.update("jax_enable_x64", True)
    return jax.numpy.from_dlpack(x.cuda()).copy()


def to_own(module, x):
    data = x.flatten().view(torch.uint8).numpy().tobytes()
    return module.from_bytes(data, str(x.dtype).removeprefix("torch."), x.shape)


def sources(module, bfloat16):
    """Ways to pass a tensor."""
    yield "torch", lambda x: x.cuda()
    yield "torch, reversed", lambda x: reversed_in_memory(x.cuda())
    yield "torch, host", reversed_in_memory
    yield "torch, pinned", lambda x: x.pin_memory()
    yield "from_bytes", lambda x: to_own(module, x)
    if not bfloat16:
        yield "numpy", lambda x: x.numpy()
        yield "numpy, reversed", lambda x: numpy.asfortranarray(x.numpy())
    if not bfloat16 or importlib.util.find_spec("ml_dtypes"):
        yield "cupy", lambda x: cupy.from_dlpack(x.cuda())
        yield "cupy, reversed", lambda x: cupy.from_dlpack(reversed_in_memory(x.cuda()))
    if importlib.util.find_spec("jax"):
        yield "jax", to_jax


@unittest.skipUnless(CORPUS.is_dir(), "needs the corpus")
class Corpus(unittest.TestCase):
    def assert_close(self, result, want, tolerance):
        got = torch.from_dlpack(result)
        self.assertEqual(
            (got.dtype, got.shape, got.stride()), (want.dtype, want.shape, result.strides)
        )
        error = float((got.cpu().double() - want.double()).norm() / want.double().norm())
        self.assertLessEqual(error, tolerance)
        self.assertEqual(result.tolist(), got.tolist())
        return error

    def check(self, case, name=None):
        module = importlib.import_module(case)
        model = module.Model(name=name)
        tolerance = json.loads((CORPUS / case / "case.json").read_text())["tolerance"]
        runs = sorted((CORPUS / case / (name or "")).glob("run*.in.safetensors"))
        wanted = [read_tensors(p.with_name(p.name.replace(".in.", ".out."))) for p in runs]
        wanted = [want for outputs in wanted for want in outputs]
        errors = {}
        for source, convert in sources(module, any(i.dtype == "bfloat16" for i in model.inputs)):
            with self.subTest(source):
                model.reset()
                results = [y for path in runs for y in model(*map(convert, read_tensors(path)))]
                pairs = zip(results, wanted, strict=True)
                errors[source] = max(self.assert_close(*pair, tolerance) for pair in pairs)
        print(f"{case}: {len(runs)} runs, error {max(errors.values()):.2g}, from {list(errors)}")

    def test_layouts(self):
        self.check("layouts")

    def test_stateful(self):
        self.check("stateful")

    def test_bert(self):
        self.check("bert")

    def test_llama(self):
        self.check("llama")

    def test_two_models(self):
        self.check("two_models", "first")
        self.check("two_models", "second")

    def test_a_channels_last_bfloat16_result_passed_back(self):
        model = importlib.import_module("layouts").Model()
        (x,) = read_tensors(CORPUS / "layouts/run0.in.safetensors")
        y = model(x)[0]
        self.assertEqual((y.dtype, y.strides), ("bfloat16", (120, 1, 20, 4)))
        view = torch.from_dlpack(y)
        want = model(view.contiguous())[0].tolist()
        for given in (y, y.to_host(), view, torch.from_dlpack(y.to_host())):
            results = model(given)
            self.assertEqual((results[0].tolist(), results[1].tolist()), (want, view.tolist()))
        numpy.testing.assert_array_equal(y.to_host(), view.float().cpu().numpy())

    def test_imports_in_any_order(self):
        for order in ("layouts, probe, torch", "torch, probe, layouts"):
            first, *rest = order.split(", ")
            program = (
                f"import {first}; early = {first}.Model() if '{first}' != 'torch' else None\n"
                f"import {', '.join(rest)}\n"
                "x = torch.ones(2, 4, 6, 5, dtype=torch.bfloat16, device='cuda')\n"
                "kept = torch.from_dlpack(layouts.Model()(x)[1])\n"
                "y, _ = probe.Model()(torch.ones(2, 3, 4).cuda(), torch.zeros(2, 3).short())\n"
                "print(kept.equal(x), y.tolist()[1][2])"
            )
            printed = run(sys.executable, "-c", program, env={"PYTHONPATH": str(BUILT / "site")})
            self.assertEqual(printed, "True [2.0, 2.0, 2.0, 2.0]\n")


def at_odd_address(array):
    memory = cupy.cuda.alloc(array.nbytes + 1)
    moved = cupy.ndarray(array.shape, array.dtype, memory + 1)
    moved.data.copy_from_device(array.data, array.nbytes)
    return moved


def views(x):
    """The same values in other layouts."""
    for order in itertools.permutations(range(x.dim())):
        yield x.permute(order).contiguous().permute(numpy.argsort(order).tolist())
    yield torch.stack([x, -x], -1)[..., 0]
    yield torch.cat([x.new_zeros(1), x.flatten()])[1:].view(x.shape)
    yield cupy.from_dlpack(x.flip(0, -1))[::-1, ..., ::-1]
    yield at_odd_address(cupy.from_dlpack(x))


class Probe(unittest.TestCase):
    def setUp(self):
        self.model, self.x, self.tally = probe.Model(), X.cuda(), STEPS.cuda()

    def test_any_layout_is_read(self):
        for x in views(self.x):
            self.assertEqual(self.model(x, self.tally)[0].tolist(), (X + 1).tolist())
        broadcast = self.x[:1, :, :1].expand(2, 3, 4)
        self.assertEqual(self.model(broadcast, self.tally)[0].tolist(), (broadcast + 1).tolist())

    def test_any_layout_is_written(self):
        for tally in [*views(self.tally), reversed_in_memory(STEPS), STEPS.pin_memory()]:
            before = numpy.array(tally.tolist())
            self.model(self.x, tally)
            self.assertEqual(tally.tolist(), (before + STEPS.numpy()).tolist())

    def test_a_mapped_buffer_is_read_and_written(self):
        memory = numpy.zeros((3, 3, 64), "float32")
        x, tally = memory[:2, :, :4], memory[2].view("int16")[:2, :3]
        x[...] = X.numpy()
        for turn, direct in enumerate((True, False), 1):
            with self.model.map(memory, direct=direct):
                self.assertEqual(self.model(x, tally).y.tolist(), (X + 1).tolist())
            self.assertEqual(tally.tolist(), (turn * STEPS).tolist())

    def test_state_outlasts_an_update_and_is_restored(self):
        state = self.model.save_state()
        self.model(self.x, self.tally)
        self.model.update()
        self.assertEqual(self.model(self.x, self.tally).calls.tolist(), 2)
        self.model.restore_state(state)
        self.assertEqual(self.model(self.x, self.tally).calls.tolist(), 1)

    def test_results_outlive_the_model_in_every_library(self):
        y, _ = self.model(self.x, self.tally)
        views = [torch.from_dlpack(y), cupy.from_dlpack(y), numpy.from_dlpack(y, device="cpu")]
        self.assertEqual(views[0].data_ptr(), views[1].data.ptr)
        views.append(torch.from_dlpack(y, copy=True))
        self.assertNotEqual(views[0].data_ptr(), views[-1].data_ptr())
        with contextlib.suppress(ImportError):
            views.append(importlib.import_module("jax.numpy").from_dlpack(y))
        del y
        self.model(-self.x, self.tally)
        self.model = None
        for view in views:
            self.assertEqual(view.tolist(), (X + 1).tolist())

    def test_torch_keeps_its_refusals(self):
        with self.assertRaisesRegex(BufferError, "gradient") as caught:
            self.model(self.x.requires_grad_(), self.tally)
        self.assertEqual(caught.exception.__notes__, ["probe: while reading input 0 (x)"])
        with self.assertRaises(BufferError):
            self.model(X.cuda().to_sparse(), self.tally)

    def test_a_capture_is_refused_and_survives(self):
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            with self.assertRaisesRegex(probe.Error, "cannot be captured"):
                self.model(self.x, self.tally)
            doubled = self.x * 2
        graph.replay()
        self.assertEqual(doubled.tolist(), (X * 2).tolist())

    def test_threads(self):
        def work(number):
            model = self.model if number % 2 else probe.Model()
            with torch.cuda.stream(torch.cuda.Stream()):
                x, tally = X.cuda() + number, STEPS.cuda()
                for _ in range(100):
                    x = torch.from_dlpack(model(x, tally)[0]).add_(1)
                return x.tolist()

        with ThreadPoolExecutor(8) as pool:
            got = list(pool.map(work, range(8)))
        self.assertEqual(got, [(X + number + 200).tolist() for number in range(8)])
