"""Channels-last images and convolutions for the models of written_model.py."""

from dataclasses import replace

from written_model import Model, ModelCase, Tensor, listed

RELU = (
    "tl.store(out + (x), triton_helpers.maximum(0, tl.load(a + (x), xmask).to(tl.float32)), xmask)"
)


def channels_last(tensor):
    _, channels, height, width = tensor.shape
    return replace(tensor, strides=(height * width * channels, 1, width * channels, channels))


class ImageModel(Model):
    def image(self, *shape):
        """An input, seen with its channels last."""
        given = self.input(*shape)
        return self.view(given, shape, channels_last(given).strides)

    def empty_image(self, name, *shape, dtype=None):
        made = self.empty(name, *shape, dtype=dtype)
        return self.view(made, shape, channels_last(made).strides)

    def convolution(self, name, x, filters, taps=1, *, stride=1, groups=1, dilation=1):
        weight = self.weight(f"{name}_weight", filters, x.shape[1] // groups, taps, taps)
        padding = taps // 2 * dilation
        pairs = [f"{self.array([n, n])}, 2" for n in (stride, padding, dilation)]
        pairs += ["0", f"{self.array([0, 0])}, 2"]
        self.lines.append(f"AtenTensorHandle {name};")
        self.call("convolution", x, weight, "nullptr", listed(pairs), groups, f"&{name}")
        sizes = [(size - 1) // stride + 1 for size in x.shape[2:]]
        return channels_last(Tensor(name, x.dtype, (x.shape[0], filters, *sizes), ()))


class FusionCase(ModelCase):
    def setUp(self):
        super().setUp()
        self.model = ImageModel("float16")

    def fused(self, *outputs, options=()):
        return self.ops(self.model, outputs, "pooling", *options)

    def bodies(self):
        """The last model's IR, with the bodies of its ops."""
        return self.tool("inspect", "net", "--ir=pooling")
