"""Images between two convolutions that become channels-last, so that an epilogue can store them."""

import re
import unittest

from image_model import RELU, FusionCase

SHAPE = 2, 16, 5, 6
POINTS = 2 * 16 * 30
IN_PLACE = RELU.replace("out +", "a +")


class ChannelsLast(FusionCase):
    def first(self):
        return self.model.convolution("first", self.model.input(2, 8, 5, 6), 16, 3)

    def activated(self, source=RELU, images=2):
        image = self.model.empty("image", images, *SHAPE[1:])
        self.model.launch(source, POINTS, a=self.first(), out=image)
        return image

    def assert_stays(self, image, *outputs):
        ops = self.fused(self.model.convolution("second", image, 8, 3), *outputs)
        self.assertEqual(ops[1].split()[0], "launch")

    def assert_is_channels_last(self, image):
        ops = self.fused(self.model.convolution("second", image, 8, 3))
        self.assert_ops(ops, "convolution", "convolution")
        self.assertRegex(self.bodies(), r"%scratch: f16\[2, 1, 16, 5, 6 : 480, 480, 1, 96, 16\]")
        self.assertIn("input=%scratch ", ops[1])
        text = self.bodies().replace(" / ", " // ")
        values = dict(re.findall(r"\| (t\d+) = (.*)", text))
        index = re.search(r"\| %scratch\[(.*?)\] =", text)[1]
        index = re.sub(r"t\d+", lambda name: values[name[0]], index)
        for x in range(POINTS):
            self.assertEqual(eval(index, {"x": x}), x // 480 * 480 + x % 30 * 16 + x // 30 % 16)

    def test_a_new_image(self):
        self.assert_is_channels_last(self.activated())

    def test_an_image_changed_in_place(self):
        first = self.first()
        self.model.launch(IN_PLACE, POINTS, a=first)
        self.assert_is_channels_last(first)

    def test_an_output_keeps_its_layout(self):
        image = self.activated()
        self.assert_stays(image, image)

    def test_so_does_an_image_with_another_reader(self):
        image = self.activated()
        self.assert_stays(image, self.model.convolution("other", image, 8))

    def test_and_one_that_the_launch_does_not_fill(self):
        self.assert_stays(self.activated(images=3))

    def test_and_one_that_is_read_in_part(self):
        self.assert_stays(self.model.view(self.activated(), (2, 8, 5, 6), (480, 30, 6, 1)))


if __name__ == "__main__":
    unittest.main()
