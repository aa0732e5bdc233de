"""Exports a pretrained ResNet-18 as a C project: python export.py DIR ARCH

The weights are timm's resnet18.a1_in1k (Apache-2.0), trained on ImageNet-1k.
"""

import argparse

import aoti_package
import timm
import torch
from timm.data import ImageNetInfo
from torch import Tensor, nn


class Classifier(nn.Module):  # type: ignore[misc, unused-ignore]
    """From a picture's bytes to probabilities, so that the C program does no arithmetic."""

    def __init__(self) -> None:
        super().__init__()
        self.net = timm.create_model("resnet18.a1_in1k", pretrained=True).half()
        settings = timm.data.resolve_model_data_config(self.net)
        self.register_buffer("mean", torch.tensor(settings["mean"]))
        self.register_buffer("deviation", torch.tensor(settings["std"]))

    def forward(self, pixels: Tensor) -> dict[str, Tensor]:
        image = (pixels / 255 - self.mean) / self.deviation
        scores = self.net(image.permute(2, 0, 1)[None].half())
        return {"probabilities": scores[0].float().softmax(0)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", metavar="DIR")
    parser.add_argument("arch", metavar="ARCH", help="such as 87, for a Jetson Orin")
    args = parser.parse_args()

    pixels = torch.randint(256, (224, 224, 3), dtype=torch.uint8)
    project = aoti_package.export(
        Classifier(), (pixels,), args.directory, name="resnet", arch=args.arch
    )
    labels = ImageNetInfo().label_descriptions()
    quoted = (label.partition(",")[0].replace('"', "'") for label in labels)
    (project.directory / "labels.inc").write_text("".join(f'"{label}",\n' for label in quoted))


if __name__ == "__main__":
    main()
