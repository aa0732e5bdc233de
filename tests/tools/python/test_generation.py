"""Methods, the caches of transformers, and torchao's weights."""

import importlib.util
import unittest
from unittest import mock

import aoti_package
import harness as h
import torch
from aoti_package import Error, Method, caches
from aoti_package.compiling import tracing
from aoti_package.compiling.quantised import multiply_float8, multiply_int4, pack_int4
from aoti_package.transfer import Entry
from exports import ExportCase
from torch import nn

WIDTH, LONGEST = 16, 24


def needs(module):
    return unittest.skipUnless(importlib.util.find_spec(module), f"needs {module}")


def static_cache(allocated=True):
    from transformers import LlamaConfig, StaticCache

    cache = StaticCache(config=LlamaConfig(num_hidden_layers=1), max_cache_len=LONGEST)
    if allocated:
        cache.early_initialization(1, 1, WIDTH, torch.float32, "cpu")
    return cache


def dynamic_cache(length):
    from transformers import DynamicCache

    return DynamicCache([(steps(length), steps(length))])


def steps(count):
    return torch.randn(1, 1, count, WIDTH)


class Memory(nn.Module):
    """`forward` uses the cache that it holds, and `given` its caller's."""

    def __init__(self):
        super().__init__()
        self.scale, self.cache = nn.Parameter(torch.randn(WIDTH)), static_cache()

    def given(self, x, cache):
        keys, values = cache.update(x * self.scale, x, 0)
        return {"total": (keys + values).sum(2), "cache": cache}

    def forward(self, x):
        return self.given(x, self.cache)


class Forgetful(Memory):
    def forward(self, x, cache, uses):
        return self.given(x, cache) if uses else -x


class Methods(ExportCase):
    @needs("transformers")
    def test_a_cache_that_is_held_one_that_is_written_and_one_that_grows(self):
        model, prompt, token, past = Memory(), steps(3), steps(1), dynamic_cache(5)
        length, before = (torch.export.Dim(name, max=LONGEST - 1) for name in ("length", "before"))
        methods = {
            "prefill": Method(prompt, dynamic_shapes=({2: length},)),
            "decode": Method(token),
            "given": Method((token, static_cache())),
            "grow": Method((token, past), dynamic_shapes=(None, {2: before}), function="given"),
        }
        kept = {"keep_package": self.root / "net.pt2", "loadable": False}
        project = self.export(model, None, methods=methods, samples=[("decode", token)], **kept)

        self.assertEqual(project.methods["decode"], (["x"], ["total"]))
        self.assertEqual(project.methods["given"][1], ["total"])
        grown = ["total", "new_cache_0_keys", "new_cache_0_values"]
        self.assertEqual(project.methods["grow"], (["x", "cache_0_keys", "cache_0_values"], grown))
        (described,) = aoti_package.inspect(self.root / "net.pt2")["models"]
        self.assertEqual([method["name"] for method in described["methods"]], list(methods))
        stored = {weight["name"]: weight["kind"] for weight in described["weights"]}
        self.assertEqual(stored["cache_0_keys"], "state")
        self.assertEqual([name for name in stored if stored[name] != "state"], ["scale"])

        layer = past.layers[0]
        first, second = (model(x)["total"] for x in (prompt, token))
        want = [
            [first],
            [second],
            [model.given(token, static_cache())["total"]],
            [model.given(token, past)["total"], layer.keys, layer.values],
            [model(token)["total"]],
        ]
        torch.testing.assert_close(self.samples(project, "out"), want)
        (written,) = self.samples(project, "written")
        self.assertTrue(any(t.dim() == 4 and torch.equal(t[:, :, :1], token) for t in written[1:]))

        words = []
        for i, method in enumerate([*methods, "decode"]):
            (path,) = project.directory.rglob(f"{i}.in.safetensors")
            words += ["--method", method, "--input", path]
        h.run(self.build(project) / "net-run", *words, env=h.FAKE)

    @needs("transformers")
    def test_a_cache_that_is_never_used_is_noticed(self):
        for model, args, unused in (
            (Memory(), (steps(1),), False),
            (Forgetful(), (steps(1), dynamic_cache(2), True), False),
            (Forgetful(), (steps(1), dynamic_cache(2), False), True),
        ):
            entry = Entry(None, "forward", (args, {}), None, None)
            payload = mock.Mock(model=model, export_options={})
            with mock.patch.object(tracing, "GPU", "cpu"):
                self.assertEqual(tracing.trace(None, payload, entry).ignores_caches, unused)

    @needs("transformers")
    def test_a_cache_that_changes_in_python_is_refused(self):
        for cache, advice in (
            (dynamic_cache(2), "hold a StaticCache"),
            (static_cache(allocated=False), "call its early_initialization"),
        ):
            before = caches.contents(cache)
            cache.update(steps(1), steps(1), 0)
            with self.assertRaisesRegex(Error, advice):
                caches.require_traceable(cache, before, is_held=True)

    def test_wrong_arguments_are_refused_at_once(self):
        x = torch.zeros(1)
        one = {"run": Method(x)}
        for args, options, cause in [
            (x, {"methods": one}, "pass None for `args`"),
            (None, {"methods": {}}, "must be a dict"),
            (None, {"methods": {"a/b": Method(x)}}, "C identifier"),
            (None, {"methods": {"run": (x,)}}, r"write Method\(args\)"),
            (None, {"methods": {"run": Method(x, function="gone")}}, "no method or submodule"),
            (None, {"methods": one, "samples": [(x,)]}, r"samples\[0\] must be a pair"),
            (x, {"metadata": {"version": 2}}, "holds only text"),
        ]:
            with self.subTest(cause), self.assertRaisesRegex(Error, cause):
                self.export(nn.ReLU(), args, **options)


class Quantised(ExportCase):
    def test_the_stand_ins_for_int4_multiply_as_atens_for_the_cpu(self):
        codes, x = torch.randint(16, (16, 256)), torch.randn(3, 256)
        factors, aten = torch.randn(256 // 32, 16, 2), torch.ops.aten
        on_cpu = aten._convert_weight_to_int4pack_for_cpu(codes.int(), 1)
        want = aten._weight_int4pack_mm_for_cpu(x, on_cpu, 32, factors)
        pairs = (codes[:, ::2] << 4 | codes[:, 1::2]).byte()
        for tiles in (2, 4, 8):
            got = multiply_int4(x, pack_int4(pairs, tiles), 32, factors)
            torch.testing.assert_close(got, want, rtol=1e-4, atol=1e-3)

    def test_the_stand_in_for_float8_scales_each_row_and_column(self):
        a, b = (torch.randn(size, 32).to(torch.float8_e4m3fn) for size in (3, 16))
        rows, columns, bias = torch.rand(3, 1), torch.rand(1, 16), torch.randn(16)
        one, wide = torch.ones(()), {"out_dtype": torch.float32}
        plain = multiply_float8(a, b.t(), one, one, **wide)  # By ATen.
        got = multiply_float8(a, b.t(), rows, columns, bias, **wide)
        torch.testing.assert_close(got, plain * rows * columns + bias, rtol=1e-4, atol=1e-4)

    @needs("torchao")
    def test_torchaos_weights_stay_quantised(self):
        def quantise(layers):
            from torchao import quantization as q

            int4 = q.Int4WeightOnlyConfig(group_size=32, int4_packing_format="tile_packed_to_4d")
            configs = (int4, q.Int8WeightOnlyConfig(), q.Float8WeightOnlyConfig())
            for layer, config in zip(layers, configs, strict=True):
                q.quantize_(layer, config)

        sizes = ((1024, 64), (64, 64), (64, 32))
        model = nn.Sequential(*(nn.Linear(*size, bias=False) for size in sizes)).bfloat16()
        x = torch.randn(2, 1024).bfloat16()
        kept = {"keep_package": self.root / "net.pt2", "loadable": False}
        project = self.export(model, x, prepare=quantise, **kept)
        self.assertIs(type(model[0].weight), nn.Parameter)
        (described,) = aoti_package.inspect(self.root / "net.pt2")["models"]
        types = {weight["dtype"] for weight in described["weights"]}
        self.assertLessEqual({"int32", "int8", "float8_e4m3fn"}, types)
        ((got,),), want = self.samples(project, "out"), model(x)
        self.assertLess((got - want).norm() / want.norm(), 0.2)  # What four bits cost.


if __name__ == "__main__":
    unittest.main()
