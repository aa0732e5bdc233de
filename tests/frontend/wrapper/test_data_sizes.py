"""Sizes that depend on data: where their bounds come from, and what the outputs declare."""

import struct
import unittest

from harness import FAKE, WrapperCase, configure, make, run, safetensors, wrapper

ADD = "call_add(x, bias, buf0, 64L, kernels);"
NONZERO = "AtenTensorHandle found; aoti_torch_cuda_nonzero(x, &found); auto u0 = found.size(0);"
ITEM = """auto first = reinterpret_tensor_wrapper(x, 0, nullptr, nullptr, %dL);
    AtenTensorHandle whole%d; aoti_torch_cuda_view_dtype(first, cached_torch_dtype_int32, &whole%d);
    int32_t u%d_raw; aoti_torch_item_int32(whole%d, &u%d_raw); auto u%d = u%d_raw;"""
FILLED = """const int64_t sizes[] = {%s, 2L}; const int64_t steps[] = {2L, 1L};
    AtenTensorHandle found; aoti_torch_empty_strided(2, sizes, steps, cached_torch_dtype_float32,
        cached_torch_device_type_cuda, this->device_idx_, &found); aoti_torch_zero_(found);"""


def item(number):
    return ITEM % ((number,) * 8)


def asserted(*conditions):
    return "".join(f'if (!({holds})) {{ throw std::runtime_error("no"); }}' for holds in conditions)


class DataSizes(WrapperCase):
    def write_model(self, statements):
        text = self.changed(wrapper("reuse"), ADD, f"{statements}\n{ADD}")
        head, tail = text.split("output_handles[0] = ")
        self.write(f"{head}output_handles[0] = found;{tail.split(';', 1)[1]}")

    def bounds(self, statements, *options):
        """Of each size, and of the output's rows."""
        self.write_model(statements)
        (model,) = self.inspect("net", *options)
        self.assertIsNone(model["outputs"][0]["shape"][0])
        sizes = {size["name"]: size["max"] for size in model["data_sizes"]}
        return sizes, model["outputs"][0]["max"][0]

    def test_the_least_bound_holds(self):
        self.assertEqual(self.bounds(NONZERO), ({"u0": 64}, 64))
        self.assertEqual(self.bounds(NONZERO + asserted("u0 < 10L")), ({"u0": 9}, 9))
        for bound, most in [("20", 20), ("u0=5", 5), ("u0=1000", 64)]:
            self.assertEqual(self.bounds(NONZERO, "--bound", bound), ({"u0": most}, most))
        self.assertIn('AOTP_INT64, 0, 5, "u0")', self.steps("--bound", "u0=5"))

    def test_items_take_their_bounds_from_assertions(self):
        items = item(0) + item(1) + asserted("u0 >= 0L", "u1 >= 0L")
        split = items + asserted("u0 + 2L*u1 == 30L")
        self.assertEqual(self.bounds(split + FILLED % "u1"), ({"u1": 15}, 15))
        self.assertEqual(self.bounds(split + FILLED % "u0*u1 + 1L")[1], 30 * 15 + 1)
        self.assertEqual(self.bounds(items + FILLED % "40L - u0")[1], 40)
        clamped = FILLED % "(u0 < 0 ? 0 : (u0 > 12L ? 12L : u0))"
        self.assertEqual(self.bounds(item(0) + clamped), ({}, 12))

    def test_an_assertion_in_a_branch_bounds_nothing_outside_it(self):
        branch = f"if (u1 > 0) {{ {asserted('u0 <= 3L')} int64_t unused = 0; }}"
        self.assertEqual(self.bounds(NONZERO + item(1) + branch), ({"u0": 64}, 64))

    def test_a_size_with_no_bound_gets_one_with_a_note(self):
        unbounded = item(0) + asserted("u0 <= 9223372036854775806L") + FILLED % "u0"
        self.assertEqual(self.bounds(unbounded), ({"u0": 65536}, 65536))
        self.assertIn("--bound u0=N", self.command("inspect", "net").stderr)
        self.assertEqual(self.bounds(unbounded, "--bound", "u0=100000")[1], 100000)

    def test_refusals(self):
        self.write_model(NONZERO)
        self.assertIn(
            "'u7', which is no size", self.tool("inspect", "net", "--bound=u7=1", status=1)
        )
        self.assertIn("takes a count", self.tool("inspect", "net", "--bound=u0=-1", status=2))
        self.write_model(item(0) + FILLED % "static_cast<int64_t>(u0 * 0.5)")
        self.assertIn("has no bound", self.refusal())

    def test_runs_give_real_shapes_and_build_no_graphs_for_them(self):
        self.write_model(
            item(0) + (FILLED % "u0").replace("u0, 2L", "2L, u0").replace("2L, 1L", "u0, 1L")
        )
        self.steps("--bound", "9", "--arch", "90-virtual")
        configure(self.project, self.root / "build", "-DCMAKE_BUILD_TYPE=Debug")
        make(self.root / "build")

        def runs(*counts, fails=False):
            words = []
            for number, count in enumerate(counts):
                (value,) = struct.unpack("<f", struct.pack("<i", count))
                (self.root / f"{number}.in").write_bytes(safetensors(input0=([64], value)))
                words += ["--input", f"{number}.in"]
            env = {**FAKE, "FAKE_CUDA_LOG": "/dev/stdout"}
            return run("build/net-run", *words, env=env, cwd=self.root, fails=fails)

        said = runs(3, 0, 9, 5)
        for number, count in enumerate([3, 0, 9, 5]):
            self.assertIn(f"run {number} output0 F32[2, {count}]", said)
        for call in ("cuMemAlloc", "cuGraphInstantiate"):
            self.assertEqual(said.count(call), runs(3).count(call))
        self.assertIn("the size u0 10, past its bound of 9", runs(10, fails=True))
        self.assertIn("where it must be at least 0", runs(-(2**31), fails=True))

    def test_one_mask_is_counted_once_until_it_changes(self):
        mask = """AtenTensorHandle mask; AtenTensorHandle found; const int64_t sizes[] = {64L};
            const int64_t steps[] = {1L}; aoti_torch_empty_strided(1, sizes, steps,
            cached_torch_dtype_bool, cached_torch_device_type_cuda, this->device_idx_, &mask);
            aoti_torch_copy_(mask, x, 0);"""
        select = "aoti_torch_cuda_masked_select(x, mask, &found);"
        for between, reads in [("", 1), ("aoti_torch_zero_(mask);", 2)]:
            self.write_model(mask + select + between + select)
            self.assertEqual(self.steps().count("aotp_read_size("), reads)


if __name__ == "__main__":
    unittest.main()
