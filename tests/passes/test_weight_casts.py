"""Which casts of weights the pass `weight-casts` takes into products, and which it must leave."""

import unittest

from written_model import Model, ModelCase

COLUMNS, DEPTH = 48, 64
CAST = """
    value = tl.load(narrow + (x), xmask).to(tl.float32)
    scale = tl.load(scales + ({}), xmask).to(tl.float32)
    tl.store(wide + (x), {}, xmask)
"""


class WeightCasts(ModelCase):
    def cast(self, value, scale="x // 64", dtype="int8", is_given=False, is_returned=False):
        model = Model()
        shape = (COLUMNS, DEPTH)
        narrow = (
            model.input(*shape, dtype=dtype) if is_given else model.weight("w", *shape, dtype=dtype)
        )
        wide, scales = model.empty("wide", *shape), model.weight("scales", COLUMNS * DEPTH)
        model.launch(
            CAST.format(scale, value), COLUMNS * DEPTH, narrow=narrow, scales=scales, wide=wide
        )
        y = model.linear("y", model.input(100, DEPTH), wide)
        return self.ops(model, [y, wide] if is_returned else [y], "weight-casts")

    def test_a_cast_goes_into_the_product(self):
        for dtype in ("int8", "float8_e4m3fn"):
            ops = self.cast("value", dtype=dtype)
            self.assert_ops(ops, "quantised_matmul")
            self.assertIn("weight=%w group=0", ops[0])

    def test_a_scale_for_each_column_or_for_all_goes_with_it(self):
        self.assertIn("weight=%w scales=%scales[48] ", self.cast("value * scale")[0])
        self.assertIn("scales=%scales[48 : 0] ", self.cast("scale * value", scale="0")[0])

    def test_other_arithmetic_stays(self):
        for value, scale in [
            ("value * scale", "x % 64"),
            ("value * scale", "x // 32"),
            ("value + scale", "x // 64"),
            ("value * value", "0"),
            ("value.to(tl.int32).to(tl.uint8).to(tl.float32)", "0"),
        ]:
            with self.subTest(value=value, scale=scale):
                self.assert_ops(self.cast(value, scale), "launch", "matmul")

    def test_an_input_is_no_weight(self):
        self.assert_ops(self.cast("value", is_given=True), "launch", "matmul")

    def test_a_wide_weight_that_is_returned_stays(self):
        self.assert_ops(self.cast("value", is_returned=True), "launch", "matmul")


if __name__ == "__main__":
    unittest.main()
