"""The values that a printed epilogue stores, against those of the kernel that it replaces."""

import re
import unittest

from epilogue_machine import LANES, Machine
from image_model import FusionCase, ImageModel

ROWS, WIDTH = 12, 64
POINTS = ROWS * WIDTH
SUM = """
    other = tl.load(b + ({index}), {mask}, other=0.0)
    tl.store(out + ({to}), tl.load(a + (x), xmask) + other, xmask)
"""
# The rows cancel out of this, as where Inductor splits a bias over heads.
COLUMN = "((x % 16 + 16*((x // 16) % 8)) % 64)"
HEADS = "x % 16 + 192*((x // 16) % 4) + 16*(x // 64)"


class EpilogueValues(FusionCase):
    def is_fused(self, index, mask=None, to="x"):
        """If so, every value has been checked."""
        self.model = model = ImageModel("float32")
        product = model.linear("product", model.input(ROWS, 8), model.weight("weight", WIDTH, 8))
        out = model.empty("out", POINTS)
        source = SUM.format(index=index, mask=f"({mask}) & xmask" if mask else "xmask", to=to)
        model.launch(source, POINTS, a=product, b=model.input(4 * POINTS), out=out)
        ops = self.fused(out)
        if len(ops) > 1:
            self.assert_ops(ops, "matmul", "launch")
            return False
        sums, others = [x << 16 for x in range(POINTS)], dict(enumerate(range(1, 4 * POINTS + 1)))
        tensors = {"%input1": others, "%output0": {}}
        names = re.search(r"epilogue=\((.*?)\)", ops[0])[1].split(", ")
        kernel = self.built_in_kernels("product_*16x16_*")[0].read_text()
        machine = Machine(kernel, [tensors[n] if n in tensors else int(n) for n in names])
        for x in range(0, POINTS, LANES):
            machine.run(*divmod(x, WIDTH), sums[x : x + LANES])
        wanted = {}
        for x in range(POINTS):
            is_read = not mask or eval(mask, {"x": x})
            wanted[eval(to, {"x": x})] = sums[x] + (others[eval(index, {"x": x})] if is_read else 0)
        self.assertEqual(tensors["%output0"], wanted)
        return True

    def test_residuals_and_biases(self):
        for index in ("x", "x % 64", "x // 64", "x % 192", "(x // 64) % 3", "3*(x % 64) + 1"):
            for to in ("x", HEADS):
                with self.subTest(index=index, to=to):
                    self.assertTrue(self.is_fused(index, to=to))

    def test_a_masked_load_gives_zero_outside_its_mask(self):
        self.assertTrue(self.is_fused("(-16) + x % 64", "x % 64 >= 16"))
        self.assertTrue(self.is_fused("(-5) + x // 64", "x // 64 >= 5"))

    def test_an_index_whose_rows_cancel_out(self):
        self.assertTrue(self.is_fused(COLUMN))
        self.assertTrue(self.is_fused(f"{COLUMN} // 16"))

    def test_it_stays_apart_if_each_row_would_load_every_lane(self):
        self.assertFalse(self.is_fused(COLUMN, "x % 64 < 48"))
        self.assertFalse(self.is_fused(f"2*{COLUMN}"))


if __name__ == "__main__":
    unittest.main()
