"""Which copies into a matrix of more rows the pass `padding` takes away."""

import unittest

from written_model import Model, ModelCase

PAD = """
    kept = {mask}
    tl.store(padded + (x), tl.load(rows + ({index}), kept, other=0.0), xmask)
"""
NEGATE = "\n    tl.store(out + (x), -tl.load(a + ({index}), xmask).to(tl.float32), xmask)\n"
IN_PLACE = "\n    tl.store(a + (x), -tl.load(a + (x), xmask), xmask)\n"


class Padding(ModelCase):
    def product(self, mask="x // 64 < 60", index="x", between=lambda rows, padded: None):
        model = self.model = Model()
        rows = model.linear("rows", model.input(60, 64), model.weight("first", 64, 64))
        padded = model.empty("padded", 64, 64)
        source = PAD.format(mask=mask, index=index)
        model.launch(source, 64 * 64, rows=rows, padded=padded)
        between(rows, padded)
        return model.linear("result", padded, model.weight("second", 32, 64))

    def negated(self, tensor, count, index="x"):
        out = self.model.empty(f"out{len(self.model.lines)}", count)
        self.model.launch(NEGATE.format(index=index), count, a=tensor, out=out)
        return out

    def is_unpadded(self, *outputs):
        ops = self.ops(self.model, outputs, "padding")
        is_copied = any("%padded" in op for op in ops)
        self.assertNotEqual(is_copied, any("out=%result[60, 32] a=%rows " in op for op in ops))
        return not is_copied

    def test_the_product_reads_the_original(self):
        self.assertTrue(self.is_unpadded(self.negated(self.product(), 60 * 32)))

    def test_a_view_says_how_far_a_built_in_op_reads(self):
        for rows in 60, 61:
            result = self.product()
            first = self.model.view(result, (rows, 32), (32, 1))
            out = self.model.linear("out", first, self.model.weight("third", 8, 32))
            self.assertEqual(self.is_unpadded(out), rows == 60)

    def test_a_kernel_that_reads_an_added_row_keeps_the_copy(self):
        self.assertFalse(self.is_unpadded(self.negated(self.product(), 60 * 32 + 1)))
        self.assertFalse(self.is_unpadded(self.negated(self.product(), 60 * 32, "x + 1")))

    def test_an_output_keeps_all_its_rows(self):
        self.assertFalse(self.is_unpadded(self.product()))

    def test_other_copies_stay(self):
        for other in {"mask": "x % 64 < 60"}, {"mask": "x // 32 < 60"}, {"index": "x // 2"}:
            self.assertFalse(self.is_unpadded(self.negated(self.product(**other), 60 * 32)), other)

    def test_rows_that_change_after_the_copy_are_other_rows(self):
        result = self.product(between=lambda rows, _: self.model.launch(IN_PLACE, 60 * 64, a=rows))
        self.assertFalse(self.is_unpadded(self.negated(result, 60 * 32)))

    def test_a_copy_with_another_reader_stays(self):
        others = []
        result = self.product(between=lambda _, padded: others.append(self.negated(padded, 64)))
        self.assertFalse(self.is_unpadded(self.negated(result, 60 * 32), *others))


if __name__ == "__main__":
    unittest.main()
