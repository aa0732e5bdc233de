"""What the pass `matvec` takes into a product's kernel, and the look-alikes that it must leave."""

import unittest

from written_model import Model, ModelCase

WIDTH, HEAD = 256, 64
NORM = """
    value = tl.load(row + (r + 256*x), r0_mask).to(tl.float32)
    squares = tl.sum(tl.where(r0_mask, value * value, 0), 1)[:, None]
    scale = tl.load(scales + (r), r0_mask).to(tl.float32)
    tl.store(out + (r + 256*x), value * libdevice.rsqrt(squares) * scale, r0_mask)
"""
ADD_IN_PLACE = """
    value = tl.load(row + (r), r0_mask).to(tl.float32) + tl.load(more + (r), r0_mask).to(tl.float32)
    squares = tl.sum(tl.where(r0_mask, value * value, 0), 1)[:, None]
    tl.store(row + (r), value, r0_mask)
    tl.store(out + (r), value * libdevice.rsqrt(squares), r0_mask)
"""
TWO_LOADS = """
    first = tl.load(a + ({}), xmask).to(tl.float32)
    second = tl.load(b + ({}), xmask).to(tl.float32)
    tl.store(out + (x), tl.sigmoid(first) * second, xmask)
"""
CACHE_WRITE = """
    place = tl.load(position + (0))
    value = tl.load(a + (x), xmask).to(tl.float32)
    tl.store(cache + (x + 256*place), value * tl_math.cos(place.to(tl.float32)), xmask)
"""


class Matvec(ModelCase):
    def setUp(self):
        super().setUp()
        self.model = Model()

    def linear(self, name, x, columns=WIDTH):
        return self.model.linear(name, x, self.model.weight(f"{name}_weight", columns, x.shape[1]))

    def normed(self, x):
        out, scales = self.model.empty("normed", *x.shape), self.model.weight("scales", WIDTH)
        self.model.launch(NORM, x.shape[0], WIDTH, row=x, scales=scales, out=out)
        return out

    def combined(self, a, b, first="x", second="x", columns=WIDTH):
        out = self.model.empty("combined", a.shape[0], columns)
        self.model.launch(TWO_LOADS.format(first, second), a.shape[0] * columns, a=a, b=b, out=out)
        return out

    def fused(self, *outputs, options=()):
        return self.ops(self.model, outputs, "matvec", *options)

    def gate(self, rows=1):
        row = self.normed(self.model.input(rows, WIDTH))
        return self.combined(self.linear("gate", row), self.linear("up", row))

    def test_a_norm_two_products_and_their_gate_are_one_launch(self):
        ops = self.fused(self.gate())
        self.assert_ops(ops, "matvec")
        self.assertIn("outs=[none, none, none] weights=[%gate_weight, %up_weight, none]", ops[0])
        self.assertIn("distances=[0, 0, 1]", ops[0])
        self.assertIn("writes=[%output0, none]", ops[0])

    def test_it_can_be_disabled(self):
        ops = self.fused(self.gate(), options=["--disable", "matvec"])
        self.assert_ops(ops, "launch", "matmul", "matmul", "launch")

    def test_several_rows_keep_their_norm(self):
        self.assert_ops(self.fused(self.gate(5)), "launch", "matvec")

    def test_many_rows_stay_matmuls(self):
        self.assert_ops(self.fused(self.gate(9)), "launch", "matmul", "matmul", "launch")

    def test_only_a_large_constant_is_streamed(self):
        x = self.model.input(1, WIDTH)
        given = self.model.linear("given", x, self.model.input(WIDTH, WIDTH))
        self.assert_ops(self.fused(self.linear("small", x, 8), given), "matmul", "matmul")

    def test_values_that_others_use_are_stored(self):
        row = self.normed(self.model.input(1, WIDTH))
        gate = self.linear("gate", row)
        ops = self.fused(self.combined(gate, self.linear("up", row)), gate, row)
        self.assert_ops(ops, "matvec")
        self.assertIn("outs=[%output1, none, none]", ops[0])
        self.assertIn("writes=[%output2, %output0, none]", ops[0])

    def test_a_rotation_pairs_the_halves_of_each_head(self):
        y = self.linear("y", self.model.input(1, WIDTH))
        partner = f"{HEAD}*(x // {HEAD}) + ((x + {HEAD // 2}) % {HEAD})"
        ops = self.fused(self.combined(y, y, second=partner))
        self.assert_ops(ops, "matvec")
        self.assertIn("distances=[4, 1, 1]", ops[0])

    def test_loads_that_another_block_finishes_stay_apart(self):
        for rows, index in [(1, "255 - x"), (1, "(x + 1) % 256"), (1, "0"), (2, "(x + 256) % 512")]:
            with self.subTest(index):
                self.model = Model()
                y = self.linear("y", self.model.input(rows, WIDTH))
                self.assert_ops(self.fused(self.combined(y, y, second=index)), "matvec", "launch")

    def test_a_reduction_of_the_result_stays_apart(self):
        y = self.linear("y", self.model.input(1, WIDTH))
        self.assert_ops(self.fused(self.normed(y)), "matvec", "launch")

    def test_a_launch_may_not_overwrite_the_row_that_other_blocks_read(self):
        row = self.normed(self.model.input(2, WIDTH))
        y = self.linear("y", row)
        self.model.launch(TWO_LOADS.format("x", "x"), 2 * WIDTH, a=y, b=y, out=row)
        self.assert_ops(self.fused(row), "launch", "matvec", "launch")

    def test_an_operand_made_from_the_result_keeps_the_launch_apart(self):
        y = self.linear("y", self.model.input(1, WIDTH))
        self.assert_ops(self.fused(self.combined(y, self.normed(y))), "matvec", "launch", "launch")

    def test_an_operand_made_meanwhile_goes_first(self):
        y = self.linear("y", self.model.input(1, WIDTH))
        other = self.normed(self.model.input(1, WIDTH))
        self.assert_ops(self.fused(self.combined(y, other)), "launch", "matvec")

    def summed_in_place(self, x):
        row = self.model.empty("row", 1, WIDTH)
        self.model.launch(ADD_IN_PLACE, 1, WIDTH, row=x, more=self.model.input(1, WIDTH), out=row)
        return self.linear("y", row), self.linear("z", x)

    def test_a_sum_in_place_gets_a_new_buffer(self):
        ops = self.fused(*self.summed_in_place(self.linear("x", self.model.input(1, WIDTH))))
        self.assert_ops(ops, "matvec", "matvec", "matvec")
        self.assertRegex(ops[1], r"reads=\[(%x, %input1|%input1, %x), none\] ")
        self.assertIn("writes=[%scratch[1, 256], none] updates=[none]", ops[1])
        self.assertIn(" a=%scratch[", ops[2])

    def test_a_sum_into_state_stays_apart(self):
        ops = self.fused(*self.summed_in_place(self.model.weight("state", 1, WIDTH)))
        self.assert_ops(ops, "launch", "matvec", "matvec")

    def test_the_kernel_with_a_write_into_a_cache_assembles_for_each_gpu(self):
        row = self.normed(self.model.input(1, WIDTH))
        query, key = self.linear("query", row), self.linear("key", row)
        cache, position = self.model.weight("cache", 8, WIDTH), self.model.input(1, dtype="int64")
        self.model.launch(CACHE_WRITE, WIDTH, position=position, a=key, cache=cache)
        ops = self.fused(query)
        self.assert_ops(ops, "matvec")
        self.assertIn("writes=[%cache, none]", ops[0])
        self.assert_assembles("*matvec*")


if __name__ == "__main__":
    unittest.main()
