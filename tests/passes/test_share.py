"""Which matmuls the pass `share` gives a part of the GPU."""

import re
import unittest

from written_model import Model, ModelCase

NEGATE = "\n    tl.store(rows + (x), -tl.load(rows + (x), xmask), xmask)\n"


class Share(ModelCase):
    def shares(self, model, outputs):
        ops = [op for op in self.ops(model, outputs, "share") if op.startswith("matmul")]
        return [int(found[1]) if (found := re.search(r" share=(\d+)", op)) else None for op in ops]

    def linears(self, model, x, **widths):
        return [model.linear(n, x, model.weight(f"w{n}", width, 64)) for n, width in widths.items()]

    def test_readers_of_the_same_rows_share_by_width(self):
        model = Model()
        outputs = self.linears(model, model.input(512, 64), q=192, k=64, v=64)
        self.assertEqual(self.shares(model, outputs), [72, 24, 24])

    def test_other_rows_have_the_whole_gpu(self):
        model = Model()
        outputs = self.linears(model, model.input(512, 64), q=64)
        outputs += self.linears(model, model.input(512, 64), k=64)
        self.assertEqual(self.shares(model, outputs), [None, None])

    def test_rows_that_change_in_between_are_other_rows(self):
        model = Model()
        (x,) = self.linears(model, model.input(512, 64), h=64)
        outputs = self.linears(model, x, q=64)
        model.launch(NEGATE, 512 * 64, rows=x)
        outputs += self.linears(model, x, k=64, v=64)
        self.assertEqual(self.shares(model, outputs), [None, None, 60, 60])


if __name__ == "__main__":
    unittest.main()
