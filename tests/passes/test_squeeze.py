"""Squeeze-and-excite through `squeeze`, `epilogues` and `pooling`, and its look-alikes."""

import unittest

from image_model import RELU, FusionCase, ImageModel

# Two images of 100 pixels and 16 channels, summed in four parts of 26.
PARTS = """
    pixel = {pixel}
    inside = pixel < {limit}
    value = tl.load(a + (x % 16 + 16*(pixel % {limit}) + 1600*(x // 64)), inside & xmask, other=0.0)
    value = value.to(tl.float32)
    total = tl.{reduce}(tl.where(r0_mask & xmask, tl.where(inside, {value}, {rest}), 0), 1)[:, None]
    tl.store(out + (x), total, xmask)
"""
MEAN = """
    part = tl.load(a + (x % 16 + 16*r + 64*(x // 16)), xmask, other=0.0)
    total = tl.sum(tl.where(xmask, {part}, 0), 1)[:, None]
    tl.store(out + (x), {mean}, xmask)
"""
GATE = """
    gate = tl.load(gates + ({gate}), xmask).to(tl.float32)
    tl.store(out + (x), tl.load(a + (x), xmask).to(tl.float32) * tl.sigmoid(gate), xmask)
"""
USUAL = {
    "pixel": "r + 26*((x // 16) % 4)",
    "limit": 100,
    "reduce": "sum",
    "value": "value * tl.sigmoid(value)",
    "rest": 0,
    "part": "part",
    "mean": "total / 100.0",
    "gate": "x % 16 + 16*(x // 1600)",
}
APART = ("convolution", "launch", "squeeze", "excite")


class Squeeze(FusionCase):
    def block(self, *, groups=16, rectified=False, **changes):
        model, holes = ImageModel("float16"), USUAL | changes
        self.model = model
        self.image = model.convolution("image", model.image(2, 16, 10, 10), 16, 3, groups=groups)
        if rectified:
            self.image, plain = model.empty("rectified", 3200, dtype="float32"), self.image
            model.launch(RELU, 3200, a=plain, out=self.image)
        self.parts = model.empty("parts", 2, 4, 16, dtype="float32")
        model.launch(PARTS.format(**holes), 128, 26, a=self.image, out=self.parts)
        self.mean = model.empty("mean", 2, 16, 1, 1)
        model.launch(MEAN.format(**holes), 32, 4, a=self.parts, out=self.mean)
        hidden, out = model.empty("hidden", 2, 6, 1, 1), model.empty("out", 3200)
        model.launch(RELU, 12, a=model.convolution("squeezed", self.mean, 6), out=hidden)
        gates = model.convolution("gates", hidden, 16)
        model.launch(GATE.format(**holes), 3200, gates=gates, a=self.image, out=out)
        return out

    def test_a_block_becomes_three_ops(self):
        for rectified in (False, True):
            ops = self.fused(self.block(rectified=rectified))
            self.assert_ops(ops, "depthwise", "squeeze", "excite")
            self.assertIn("count=100", ops[1])
            self.assertIn("rows=100", ops[2])
        for kernel in ("strips", "squeeze", "excite"):
            self.assert_assembles(f"{kernel}*")
            self.project = self.project.with_name(kernel)

    def test_sums_of_other_pixels_or_values_stay_a_launch(self):
        for changes in (
            {"limit": 99},
            {"pixel": "r + 25*((x // 16) % 4)"},
            {"rest": 1},
            {"value": "value * r.to(tl.float32)"},
            {"groups": 1},
        ):
            with self.subTest(**changes):
                self.assert_ops(self.fused(self.block(**changes)), *APART)

    def test_parts_with_another_reader_stay(self):
        self.assert_ops(self.fused(self.block(), self.parts), *APART)

    def test_what_is_not_a_mean_stays_a_launch(self):
        for changes in ({"part": "part * part"}, {"mean": "libdevice.sqrt(total)"}):
            with self.subTest(**changes):
                self.assertNotIn("squeeze out", "".join(self.fused(self.block(**changes))))

    def test_a_mean_with_another_reader_stays(self):
        self.assertNotIn("squeeze out", "".join(self.fused(self.block(), self.mean)))

    def test_one_image_s_gates_for_both_stay_apart(self):
        ops = self.fused(self.block(gate="x % 16"))
        self.assert_ops(ops, "depthwise", "squeeze", "convolution", "launch")

    def test_a_gate_used_as_it_is_outlives_the_mark_that_gave_it(self):
        model = self.model = ImageModel("float32")
        image, out = model.image(2, 16, 10, 10), model.empty("out", 3200)
        gates = model.convolution("gates", model.image(2, 8, 1, 1), 16)
        plain = GATE.format(**USUAL).replace("tl.sigmoid(gate)", "gate")
        model.launch(plain, 3200, gates=gates, a=image, out=out)
        self.assert_ops(self.fused(out), "excite")
        self.assert_assembles("excite*")
        (kernel,) = self.project.rglob("builtin_excite*.ptx")
        self.assertNotRegex(kernel.read_text(), r"mul[.\w]* [^;]*%aotp_chunk")

    def test_each_can_be_disabled(self):
        out = self.block()
        self.assert_ops(self.fused(out, options=["--disable", "pooling"]), *APART)
        self.assertNotIn("squeeze out", "".join(self.fused(out, options=["--disable", "squeeze"])))


if __name__ == "__main__":
    unittest.main()
