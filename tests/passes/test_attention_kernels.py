"""The kernels that a project gets for attention, and in place of those that rotate its operands."""

import unittest

from written_model import Model, ModelCase

HEADS, LENGTH, SIZE = 4, 128, 64
ROTATION = """
    own = tl.load(a + (x), xmask).to(tl.float32)
    other = tl.load(a + ({other}), xmask & ({seen}), other=0.0).to(tl.float32)
    angle = ({place}).to(tl.float32) * tl.load(steps + (x % 32), xmask)
    tl.store(out + (x), own * tl_math.cos(angle) + other * tl_math.sin(angle), xmask)
"""
TILED_ROTATION = """
    own = tl.load(a + (x + 64*y), xmask & ymask).to(tl.float32)
    angle = tl.load(angles + ((y % 128) + 128*(x % 32)), xmask & ymask)
    tl.store(out + (x + 64*y), own * tl_math.cos(angle), xmask & ymask)
"""
BY_HALVES = {"other": "32 + x", "seen": "x % 64 < 32", "place": "x // 64 % 128"}


def layers(count, **changes):
    model = Model()
    x, steps = model.input(1, HEADS, LENGTH, SIZE), model.weight("steps", 32, dtype="float32")
    for layer in range(count):
        rotated = model.empty(f"rotated{layer}", *x.shape)
        source = ROTATION.format(**BY_HALVES | changes)
        model.launch(source, HEADS * LENGTH * SIZE, a=x, steps=steps, out=rotated)
        x = attention(model, f"layer{layer}", rotated, rotated)
    return model, [x]


def attention(model, name, x, keys):
    results = [name, *(f"{name}_{i}" for i in range(3))]
    model.lines += [f"AtenTensorHandle {result}_handle;" for result in results]
    handles = (f"&{result}_handle" for result in results)
    options = ("nullptr", 0, "0.0", 0, "nullptr")
    model.call("_scaled_dot_product_efficient_attention", x, keys, keys, *options, *handles)
    model.lines.append(f"RAIIAtenTensorHandle {name}({name}_handle);")
    return type(x)(name, x.dtype, x.shape, x.strides)


class Rotations(ModelCase):
    def test_layers_share_tables_which_the_load_fills(self):
        layer = ["attention_operand", "attention"]
        ops = self.ops(*layers(2), "attention")
        self.assert_ops(ops, "attention_operand", "attention_operand", *layer, *layer)
        self.assertIn(f"threads={LENGTH * 32} ", ops[0])
        self.assert_ops(self.ops(*layers(2), "fold"), *layer, *layer)

    def test_the_kernel_moves_16_bytes_at_a_time(self):
        self.ops(*layers(1), "attention")
        self.steps()
        kernels = [file.read_text() for file in self.project.rglob("*attention_operand*.ptx")]
        (rotation,) = (kernel for kernel in kernels if "st.global.v4" in kernel)
        self.assertEqual(rotation.count("ld.global"), 6)
        self.assertEqual(rotation.count("ld.global.v4"), 6)

    def test_a_kernel_that_is_tiled_to_read_its_angles_transposed(self):
        model = Model()
        x = model.input(1, HEADS, LENGTH, SIZE)
        angles, out = (
            model.weight("angles", 32, LENGTH, dtype="float32"),
            model.empty("q", *x.shape),
        )
        model.launch(TILED_ROTATION, SIZE, tiled=HEADS * LENGTH, a=x, angles=angles, out=out)
        ops = self.ops(model, [attention(model, "result", out, out)], "attention")
        self.assert_ops(ops, "attention_operand", "attention_operand", "attention")
        self.assertIn(f"threads={LENGTH * 32} ", ops[0])
        self.assertIn(f"threads={HEADS * LENGTH * SIZE // 8} ", ops[1])

    def test_others_stay(self):
        for changes in [
            {"other": "1 + x", "seen": "x % 2 < 1"},
            {"other": "4 + x"},
            {"seen": "x % 64 < 28"},
            {"place": "x"},  # No two heads have the same angle.
        ]:
            with self.subTest(changes):
                self.assert_ops(self.ops(*layers(1, **changes), "attention"), "launch", "attention")

    def test_it_can_be_disabled(self):
        ops = self.ops(*layers(1), "attention", "--disable", "attention")
        self.assert_ops(ops, "launch", "attention")


class Decoding(ModelCase):
    def test_only_hopper_builds_the_kernel_with_clusters(self):
        model = Model()
        query, cache = model.input(1, HEADS, 1, SIZE), model.input(1, HEADS, 2048, SIZE)
        self.write(model.text([attention(model, "out", query, cache)]))
        for arch in ("87", "87,90"):
            self.steps("--arch", arch, "--force")
            lists = "".join(file.read_text() for file in self.project.rglob("*.cmake"))
            self.assertRegex(lists, r"attention_cluster_bfloat16_64[^)]* ONLY 90")


if __name__ == "__main__":
    unittest.main()
