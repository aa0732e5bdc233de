"""What the pass `epilogues` takes into a product's kernel, and look-alikes that it leaves."""

import math
import unittest

from image_model import RELU, FusionCase, ImageModel

ROWS, WIDTH = 32, 64
POINTS = ROWS * WIDTH
BATCH_NORM = """
    mean = tl.load(means + (x % 64), xmask).to(tl.float32)
    scale = 1 / libdevice.sqrt(tl.load(variances + (x % 64), xmask).to(tl.float32) + 0.5)
    tl.store(out + (x), (tl.load(a + (x), xmask).to(tl.float32) - mean) * scale, xmask)
"""
SUM = """
    first = tl.load(a + ({}), xmask).to(tl.float32)
    second = tl.load(b + ({}), xmask).to(tl.float32)
    tl.store(out + ({}), first + second, xmask)
"""
FUNCTION = """
    value = tl.load(a + (x), xmask).to(tl.float32)
    tl.store(out + (x), {}, xmask)
"""


class Epilogues(FusionCase):
    def product(self, name="product", x=None):
        x = x or self.model.input(ROWS, WIDTH)
        return self.model.linear(name, x, self.model.weight(f"{name}_weight", WIDTH, WIDTH))

    def launched(self, source, name="out", points=POINTS, dtype=None, **pointers):
        out = self.model.empty(name, points, dtype=dtype)
        self.model.launch(source, points, **pointers, out=out)
        return out

    def sum_ops(self, first="x", second="x", to="x", points=POINTS):
        self.model = ImageModel("float16")
        more = self.model.input(ROWS, WIDTH)
        source = SUM.format(first, second, to)
        return self.fused(self.launched(source, points=points, a=self.product(), b=more))

    def test_a_residual_a_bias_and_a_change_of_layout_are_taken(self):
        heads = "x % 16 + 512*((x // 16) % 4) + 16*(x // 64)"
        for indices in ({}, {"second": "x % 64"}, {"second": "x // 64"}, {"to": heads}):
            with self.subTest(**indices):
                self.assert_ops(self.sum_ops(**indices), "matmul")

    def test_other_ways_through_the_tensors_stay_apart(self):
        transposed = "x // 64 + 32*(x % 64)"
        for indices in (
            {"first": "x // 2"},
            {"first": "x + 64", "points": POINTS - 64},
            {"points": POINTS // 2},
            {"second": transposed},
            {"to": transposed},
        ):
            with self.subTest(**indices):
                self.assert_ops(self.sum_ops(**indices), "matmul", "launch")

    def test_a_second_element_of_the_result_stays_apart(self):
        product = self.product()
        out = self.launched(SUM.format("x", "x % 64", "x"), a=product, b=product)
        self.assert_ops(self.fused(out), "matmul", "launch")

    def test_a_result_with_another_reader_stays(self):
        product = self.product()
        outputs = self.launched(RELU, a=product), self.launched(RELU, "again", a=product)
        self.assert_ops(self.fused(*outputs), "matmul", "launch", "launch")

    def test_a_result_that_is_an_output_stays(self):
        product = self.product()
        self.assert_ops(self.fused(self.launched(RELU, a=product), product), "matmul", "launch")

    def test_a_launch_that_overwrites_the_operand_stays_apart(self):
        x = self.model.input(ROWS, WIDTH)
        self.model.launch(RELU, POINTS, a=self.product(x=x), out=x)
        self.assert_ops(self.fused(self.launched(RELU, a=x)), "matmul", "launch", "launch")

    def test_a_product_does_not_pass_a_write_to_its_operand(self):
        x = self.model.input(ROWS, WIDTH)
        product = self.product(x=x)
        self.model.launch(RELU, POINTS, a=self.model.input(ROWS, WIDTH), out=x)
        self.assert_ops(self.fused(self.launched(RELU, a=product)), "matmul", "launch", "launch")

    def test_of_two_products_the_later_takes_the_launch(self):
        first = self.product("first")
        second = self.product("second", self.product())
        ops = self.fused(self.launched(SUM.format("x", "x", "x"), a=second, b=first))
        self.assert_ops(ops, "matmul", "matmul", "matmul")
        self.assertEqual(["epilogue=" in op for op in ops], [False, False, True])
        self.assertIn("%second_weight", ops[2])

    def test_twin_products_take_the_launch_only_where_each_fills_a_gpu(self):
        for rows, ops in ((ROWS, ["matmul", "matmul", "launch"]), (1 << 18, ["matmul", "matmul"])):
            self.model = ImageModel("float16")
            x = self.model.input(rows, WIDTH)
            twins = {name: self.product(f"twin_{name}", x) for name in "ab"}
            out = self.launched(SUM.format("x", "x", "x"), points=rows * WIDTH, **twins)
            self.assert_ops(self.fused(out), *ops)

    def test_a_function_that_is_not_known_stays_apart(self):
        out = self.launched(FUNCTION.format("libdevice.j0(value)"), a=self.product())
        self.assert_ops(self.fused(out), "matmul", "launch")

    def test_it_can_be_disabled(self):
        out = self.launched(RELU, a=self.product())
        self.assert_ops(self.fused(out, options=["--disable", "epilogues"]), "matmul", "launch")

    def normed(self, means):
        result = self.model.convolution("result", self.model.image(2, 16, 4, 4), WIDTH, 3)
        variances = self.model.weight("variances", WIDTH)
        self.assertEqual(math.prod(result.shape), POINTS)
        return self.launched(BATCH_NORM, a=result, means=means, variances=variances)

    def test_batch_norm_becomes_two_tables_that_the_load_fills(self):
        out = self.normed(self.model.weight("means", WIDTH))
        ops = self.fused(out)
        self.assert_ops(ops, "pointwise", "convolution")
        self.assertNotIn("%means", ops[1])
        self.assert_ops(self.ops(self.model, [out], "fold"), "convolution")
        self.assert_assembles("pointwise*")

    def test_means_that_are_an_input_go_into_no_table(self):
        ops = self.fused(self.normed(self.model.input(WIDTH)))
        self.assertEqual(["%input0" in op for op in ops], [False, True])

    def test_activations_are_quick_only_where_their_result_is_rounded(self):
        for function in (
            "tl.sigmoid(value)",
            "value / (libdevice.exp(-value) + 1)",
            "value * (libdevice.erf(value) + 1)",
            "value * (libdevice.tanh(value) + 1)",
        ):
            for dtype in ("float16", "float32"):
                with self.subTest(function=function, dtype=dtype):
                    self.model = ImageModel("float16")
                    out = self.launched(FUNCTION.format(function), dtype=dtype, a=self.product())
                    self.assert_ops(self.fused(out), "matmul")
                    self.assertEqual("quick_" in self.bodies(), dtype == "float16")

    def test_the_sum_is_not_rounded_before_it_is_used(self):
        self.fused(self.launched(FUNCTION.format("value * 0.5"), a=self.product()))
        kernel = self.built_in_kernels("product*")[0].read_text()
        self.assertRegex(kernel, r"mov.b32 (%\w+), %aotp_chunk7;\s+mul[.\w]* %\w+, \1,")

    def test_gelu_is_one_function_only_with_its_own_constants(self):
        for half, scale in (0.5, 0.7071067811865476), (0.25, 0.7071067811865476), (0.5, 0.707):
            self.model = ImageModel("float16")
            source = FUNCTION.format(f"value * {half} * (libdevice.erf(value * {scale}) + 1)")
            self.assert_ops(self.fused(self.launched(source, a=self.product())), "matmul")
            self.assertEqual("quick_gelu(" in self.bodies(), half == 0.5 and scale != 0.707)

    def test_erf_alone_keeps_its_relative_error(self):
        self.fused(self.launched(FUNCTION.format("libdevice.erf(value) + 0.5"), a=self.product()))
        self.assertNotIn("quick_", self.bodies())


if __name__ == "__main__":
    unittest.main()
