"""Which products in Triton the pass `templates` makes matmuls, and which it must leave."""

import unittest

from written_model import Model, ModelCase

# 150 x 72 by 72 x 40, in tiles of 16 x 32 and bands of four.
PLACE = """rows = 150
columns = 40
depth = 72
if rows * columns == 0:
    return
TALL: tl.constexpr = 16
WIDE: tl.constexpr = 32
block = tl.program_id(0)
per_band = tl.cdiv(columns, WIDE) * 4
top = block // per_band * 4  # Of the band (the last is lower.
height = min(4, tl.cdiv(rows, TALL) - top)
i = (tl.arange(0, TALL) + (top + block % height) * TALL)[:, None]
j = (tl.arange(0, WIDE).to(tl.int32) + block % per_band // height * WIDE)[None, :]
if rows > 100 and (depth == 72 or depth == 1):
    line = tl.multiple_of(i % rows, TALL)
else:
    line = i % rows
inside = (j < columns) & (i < rows)
steps = tl.arange(0, 16)
total = tl.zeros((TALL, WIDE), dtype=tl.float32)
"""
INDEXED = """for done in range(0, depth, 16):
    k = done + steps
    u = tl.load(a + (k[None, :] + 72*line), mask=k[None, :] < depth, other=0.0)
    v = tl.load(b + (k[:, None] + 72*(j % columns)), mask=k[:, None] < depth, other=0.0)
    total = tl.dot(u, v, total, allow_tf32=False)
"""
ADVANCED = """left = a + line*72 + steps[None, :]
right = b + j % columns + steps[:, None]*40
for rest in range(depth, 0, -16):
    u = tl.load(left, steps[None, :] < rest, other=0.0)
    v = tl.load(right, steps[:, None] < rest, other=0.0)
    total += tl.dot(u, v, out_dtype=tl.float32)
    left += 16
    right += 640
"""
STORE = """extra = tl.load(c + (j), inside).to(tl.float32)
tl.store(out + (40*i + j), total, inside)
"""
PLAIN = "matmul out=%output0 a=%input0 b=%input1[72, 40 : 1, 72] alpha=1.0 beta=1.0"
NEEDS_SM_80 = "cp.async.commit_group;\nret;"


def stores(value):
    return "j), total,", f"j), {value},"


class Templates(ModelCase):
    def model(self, *changes, loop=INDEXED, grid=(20, 1, 1), sizes=None, dtype="float16", **types):
        """The changes are to the source. `types` are those of the tensors that differ."""
        model, source = Model(dtype), PLACE + loop + STORE
        for change in changes:
            source = self.changed(source, *change)
        batches = (3,) if grid[1] != 1 else ()
        shapes = {"a": (*batches, 150, 72), "b": (40, 72), "c": (150, 40)}
        pointers = {key: model.input(*shape, dtype=types.get(key)) for key, shape in shapes.items()}
        pointers["out"] = model.empty("out", *batches, 150, 40, dtype=types.get("out"))
        model.kernel("template", source, grid, pointers, sizes or {})
        model.files["kernel0.ptx"] = model.files["kernel0.ptx"].replace("ret;", NEEDS_SM_80)
        return model, [pointers["out"]]

    def op(self, *changes, **settings):
        (op,) = self.ops(*self.model(*changes, **settings), "templates")
        return op

    def assert_stays(self, *changes, **settings):
        self.assertEqual(self.op(*changes, **settings).split()[0], "launch")

    def test_a_product_becomes_a_matmul(self):
        for dtype in ("float16", "bfloat16", "float32"):
            self.assertEqual(self.op(dtype=dtype), PLAIN)
        self.assertEqual(self.op(out="float32"), PLAIN)
        self.assertEqual(self.op(loop=ADVANCED), PLAIN.replace(" : 1, 72", ""))
        self.assert_ops(self.ops(*self.model(), "templates", "--disable", "templates"), "launch")

    def test_sizes_strides_and_offsets_are_the_source_s(self):
        op = self.op(
            ("depth = 72", "depth = 50"), ("(k[None, :] + 72*line)", "(8 + k[None, :]*150 + line)")
        )
        self.assertIn("a=%input0+16[150, 50 : 1, 150] b=%input1[50, 40 : 1, 72]", op)
        op = self.op(("in range(0,", "in range(16,"))
        self.assertIn("a=%input0+32[150, 56 : 72, 1] b=%input1+32[56, 40 : 1, 72]", op)

    def test_whole_turns_need_no_mask(self):
        bare = [(f", mask=k[{way}] < depth, other=0.0", "") for way in ("None, :", ":, None")]
        self.assertIn("a=%input0[150, 64 : 72, 1]", self.op(("depth = 72", "depth = 64"), *bare))
        self.assertIn("a=%input0[150, 64 : 72, 1]", self.op(("depth = 72", "depth = 50"), *bare))
        self.assert_stays(*bare)  # It reads past the end.

    def test_biases_and_factors(self):
        rounded = "total.to(tl.float16).to(tl.float32)"
        for value, index, wanted in [
            ("total + extra", "j", "bias=%input2[150, 40 : 0, 1] alpha=1.0 beta=1.0"),
            ("extra - total * 0.5", "i", "bias=%input2[150, 40 : 1, 0] alpha=-0.5 beta=1.0"),
            ("total - 2.0 * extra", "j + i*40", "bias=%input2 alpha=1.0 beta=-2.0"),
            (f"extra + {rounded}", "(j + i*40) % 40", "[150, 40 : 0, 1] alpha=1.0 beta=1.0"),
            ("total * 0.25", "j", "72] alpha=0.25 beta=1.0"),
        ]:
            with self.subTest(value):
                self.assertIn(wanted, self.op(stores(value), ("c + (j)", f"c + ({index})")))

    def test_batches(self):
        batched = ("72*line)", "72*line + 10800*q)"), ("(40*i + j)", "(40*i + j + 6000*q)")
        simple = "steps =", "q = tl.program_id(1)\nsteps ="
        split = "steps =", "q = tl.program_id(2)*tl.num_programs(1) + tl.program_id(1)\nsteps ="
        masked = (
            ("total = tl.zeros", "inside = inside & (q < 3)\ntotal = tl.zeros"),
            ("10800*q", "10800*tl.minimum(q, 2)"),
        )
        wanted = "out=%output0 a=%input0 b=%input1[3, 72, 40 : 0, 1, 72]"
        self.assertIn(wanted, self.op(simple, *batched, grid=(20, 3, 1)))
        self.assertIn(wanted, self.op(split, *batched, *masked, grid=(20, 2, 2)))
        self.assert_stays(split, *batched, *masked, grid=(20, 2, 1))
        self.assert_stays(simple, *batched, *masked, grid=(20, 2, 2))
        self.assert_stays(split, *batched, *masked, ("(q, 2)", "(q, 1)"), grid=(20, 2, 2))
        self.assert_stays(simple, batched[0], grid=(20, 3, 1))  # All write the same place.

    def test_dynamic_rows_and_depth(self):
        def op(grid):
            changes = ("rows = 150", "rows = m"), ("depth = 72", "depth = m")
            model, outputs = self.model(*changes, grid=(grid, 1, 1), sizes={"m": "s0"})
            model.inputs[2] = self.changed(model.inputs[2], "150 != size[0]", "size[0] > 72")
            model.lines.insert(3, "int64_t s0 = arg2.sizes()[0];")
            return self.ops(model, outputs, "templates")[-1]

        self.assertIn("out=%output0[s0, 40] a=%input0[s0, s0 : 72, 1]", op("(m + 15) / 16 * 2"))
        self.assertIn("launch", op("m / 16 * 2"))

    def test_another_result_stays(self):
        for value in [
            "libdevice.erf(total)",
            "total * extra",
            "total * total",
            "total + 1.0",
            "total + extra + extra",
            "(total + extra) * 0.5",
            "total + extra * 0.0",
            "total.to(tl.bfloat16).to(tl.float32) + extra",
            "total.to(tl.int32)",
            "extra",
        ]:
            with self.subTest(value):
                self.assert_stays(stores(value))
        self.assert_stays(stores("total.to(tl.float16)"), out="float32")
        for load in (
            "c + (39 - j), inside",
            "c + (j), j < 20",
            "c + (j*j), inside",
            "out + (j), inside",
        ):
            with self.subTest(load):
                self.assert_stays(stores("total + extra"), ("c + (j), inside", load))

    def test_other_types_stay(self):
        self.assert_stays(b="bfloat16")
        self.assert_stays(out="bfloat16")
        self.assert_stays(a="int8", b="int8", out="float32")
        self.assert_stays(stores("total + extra"), c="float32")
        self.assert_stays(("dtype=tl.float32", "dtype=tl.float16"))
        self.assert_stays(("allow_tf32=False", "out_dtype=tl.float16"))
        self.assert_stays(("allow_tf32=False", "allow_tf32=True"), dtype="float32")
        self.assert_stays((", allow_tf32=False", ""), dtype="float32")

    def test_another_sum_stays(self):
        for change in [
            ("tl.zeros((TALL, WIDE),", "tl.full((TALL, WIDE), 1.0,"),
            ("u, v, total,", "u, v,"),
            ("u, v, total,", "v, u, total,"),
            ("u, v, total,", "u, v, total * 0.5,"),
            ("tl.dot(u,", "tl.dot((u.to(tl.float32) * 2.0).to(tl.float16),"),
            ("range(0, depth, 16)", "range(0, depth, 32)"),
            ("range(0, depth, 16)", "range(0, 64, 16)"),
            ("k[None, :] < depth", "k[None, :] < 70"),
            ("k[None, :] < depth", "k[:, None] < depth"),
            ("other=0.0", "other=1.0"),
            (", other=0.0", ""),
            ("(k[None, :] + 72", "(steps[None, :] + 72"),
            ("line = i % rows", "line = i % 100", ("rows > 100", "rows > 200")),
            ("(j % columns)", "(j % 32)"),
            ("72*line", "72*line + block"),
            ("    k = done", "    depth = 64\n    k = done"),
        ]:
            with self.subTest(change):
                self.assert_stays(change[:2], *change[2:])
        for change in [
            ("left += 16", "left += 8"),
            ("left += 16", "left += rest"),
            ("left += 16", "left = right + 16"),
        ]:
            with self.subTest(change):
                self.assert_stays(change, loop=ADVANCED)

    def test_another_store_stays(self):
        for change in [
            ("& (i < rows)", ""),
            ("& (i < rows)", "& (i < rows) & (j < i)"),
            ("& (i < rows)", "| (i < rows)"),
            ("(40*i + j)", "(20*i + j)"),
            ("(40*i + j)", "(41*i + j)"),
            ("block % height", "block % 4"),
            ("per_band // height", "per_band // 4"),
            ("rows * columns == 0", "block == 3"),
            ("rows * columns == 0", "rows == 150"),
            ("tl.store(", "tl.atomic_add("),
            ("extra =", "tl.store(out + (j), total, inside)\nextra ="),
            ("    total = tl.dot", "    tl.debug_barrier()\n    total = tl.dot"),
        ]:
            with self.subTest(change):
                self.assert_stays(change)
        for grid in ((19, 1, 1), (21, 1, 1), (20, 1, 2)):
            self.assert_stays(grid=grid)

    def test_a_user_s_kernel_and_a_source_that_disagrees_with_the_code_stay(self):
        for change in (
            ("heuristics.template", "heuristics.user_autotune"),
            ("0.7", "0.6"),
            ("store(out", "store(c"),
        ):
            model, outputs = self.model(stores("total * 0.7"))
            self.assert_ops(self.ops(model, outputs, "templates"), "matmul")
            model.launchers[0] = self.changed(model.launchers[0], *change)
            self.assert_ops(self.ops(model, outputs, "templates"), "launch")

    def test_a_package_that_suits_an_older_gpu_keeps_its_kernels(self):
        model, outputs = self.model()
        model.files["kernel0.ptx"] = model.files["kernel0.ptx"].replace(NEEDS_SM_80, "ret;")
        self.assert_ops(self.ops(model, outputs, "templates"), "launch")
        self.tool("net", "-o", "project", "--arch", "75")

    def test_the_project_is_still_for_the_package_s_gpu(self):
        model, outputs = self.model()
        model.files["kernel0.ptx"] = model.files["kernel0.ptx"].replace("sm_80", "sm_87")
        self.assert_ops(self.ops(model, outputs, "templates"), "matmul")
        self.tool("net", "-o", "project")
        (kernels,) = self.project.rglob("kernels.cmake")
        self.assertIn('set(default_architectures "87")', kernels.read_text())


if __name__ == "__main__":
    unittest.main()
