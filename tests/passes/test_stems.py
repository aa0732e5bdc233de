"""Which convolutions the pass `stems` takes, and which copies of their input it reads through."""

import unittest

from image_model import FusionCase

TO_CHANNELS_LAST = """
    value = tl.load(a + (x // 3 + 144*(x % 3)), xmask).to(tl.float32)
    tl.store(out + (x), {}, xmask)
"""
STEM = ("pointwise", "fill_float", "copy", "convolution")


class Stems(FusionCase):
    def copied(self, value="value"):
        image = self.model.empty_image("image", 1, 3, 12, 12)
        source = TO_CHANNELS_LAST.format(value)
        self.model.launch(source, 432, a=self.model.input(1, 3, 12, 12), out=image)
        return image

    def test_a_line_of_the_filter_becomes_one_tap(self):
        ops = self.fused(self.model.convolution("out", self.copied(), 8, 7, stride=2))
        self.assert_ops(ops, *STEM)
        self.assertIn("%input0", ops[0])
        self.assertIn("[1, 1, 28, 12, 6 : 864, 864, 1, 72, 8]", ops[3])
        self.assertIn("stride=[2, 1] padding=[3, 0]", ops[3])
        self.assert_assembles("pointwise*")

    def test_a_launch_that_computes_stays(self):
        out = self.model.convolution("out", self.copied("value * 0.5"), 8, 3)
        self.assert_ops(self.fused(out), "launch", *STEM)

    def test_a_copy_with_another_reader_stays(self):
        image = self.copied()
        outputs = (self.model.convolution(name, image, 8, 3) for name in ("first", "second"))
        self.assert_ops(self.fused(*outputs), "launch", *STEM, *STEM)

    def test_other_convolutions_stay(self):
        three, eight = self.model.image(1, 3, 12, 12), self.model.image(1, 8, 12, 12)
        ops = self.fused(
            self.model.convolution("wide", eight, 8, 3),
            self.model.convolution("single", three, 8, 1),
            self.model.convolution("dilated", three, 8, 3, dilation=2),
            self.model.convolution("grouped", eight, 8, 3, groups=2),
        )
        self.assert_ops(ops, *4 * ["convolution"])

    def test_it_can_be_disabled(self):
        out = self.model.convolution("out", self.copied(), 8, 3)
        self.assert_ops(self.fused(out, options=["--disable", "stems"]), "launch", "convolution")


if __name__ == "__main__":
    unittest.main()
