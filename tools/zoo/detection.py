"""Models with torchvision's operators."""

import math
from itertools import pairwise

import torch
from case import Case, call, case
from torch import Tensor, nn
from torch.export import Dim
from weights import periodic

WIDTHS = (3, 16, 32, 64, 128, 256)
SIDE, CLASSES = 640, 80


class WholeConv(nn.Module):  # type: ignore[misc, unused-ignore]
    """Keeps to small whole numbers, which every kernel gets exactly: rounding cannot move a box."""

    def __init__(self, inputs: int, outputs: int, window: int, stride: int = 1) -> None:
        super().__init__()
        self.conv = nn.Conv2d(inputs, outputs, window, stride, window // 2, bias=False)
        self.conv.weight.detach().copy_(periodic(*self.conv.weight.shape).round().clamp(-1, 1))
        self.divisor = 2 ** math.floor(math.log2(inputs * window**2 / 2) / 2)

    def forward(self, x: Tensor) -> Tensor:
        return ((self.conv(x).float() + 0.5) / self.divisor).floor().clamp(-7, 7).to(x.dtype)


class Detector(nn.Module):  # type: ignore[misc, unused-ignore]
    """Predicts a box and class scores for each cell at strides of 8, 16 and 32."""

    def __init__(self) -> None:
        super().__init__()
        self.stages = nn.ModuleList(
            nn.Sequential(WholeConv(a, b, 3, 2), WholeConv(b, b, 3)) for a, b in pairwise(WIDTHS)
        )
        self.heads = nn.ModuleList(
            nn.Sequential(WholeConv(width, 64, 3), nn.Conv2d(64, 4 + CLASSES, 1, bias=False))
            for width in WIDTHS[-3:]
        )
        for head in self.heads:
            head[1].weight.detach().copy_(periodic(*head[1].weight.shape).round())
        cells = [
            torch.cartesian_prod(*[torch.arange(0, SIDE, step)] * 2, torch.tensor([step]))
            for step in (8, 16, 32)
        ]
        self.register_buffer("cells", torch.cat(cells).float())

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        from torchvision.ops import nms

        maps = [x := stage(x) for stage in self.stages][-3:]
        rows = [head(level)[0].flatten(1).t() for head, level in zip(self.heads, maps, strict=True)]
        raw, cells = torch.cat(rows).float(), self.cells.float()
        reach = (raw[:, :4].abs() / 16 + 3) * cells[:, 2:]
        boxes = torch.cat([cells[:, :2] - reach[:, :2], cells[:, :2] + reach[:, 2:]], 1)
        scores, labels = raw[:, 4:].max(1)
        kept = nms(boxes + labels[:, None] * 4096, scores, 0.5)
        return boxes[kept], scores[kept], labels[kept]


@case
def detector_nms() -> Case:
    """A YOLO-sized detector in float16, with all its 8,400 candidates through NMS by class."""
    runs = [[(periodic(1, 3, SIDE, SIDE) * 3).round().clamp(-7, 7)] for _ in range(2)]
    return Case(call, runs, Detector(), dtype=torch.float16, options={})


@case
def detection_operators() -> Case:
    """The RoI poolings, a deformable convolution, a warped volume and statistics, at any size."""
    from torchvision import ops

    def forward(net: nn.Module, x: Tensor, corners: Tensor) -> tuple[Tensor, ...]:
        regions = torch.cat([corners[:, :1] * 0, corners, corners * 2 + 3], 1)
        volume, rows = x[:, None], x.flatten(1)
        return (
            ops.roi_pool(x, regions, 2),
            ops.ps_roi_align(x, regions, 2),
            ops.ps_roi_pool(x, regions, 2),
            net(x, x[:, :2].repeat(1, 9, 1, 1)),
            torch.grid_sampler_3d(volume, volume[..., :3], 0, 2, False),
            *rows.median(1),
            *rows.kthvalue(3, 1),
            rows.nanmedian(),
            corners.floor().histc(16, 0, 16),
        )

    sizes = ((2, 9, 11, 5), (1, 20, 7, 1), (3, 8, 16, 12))
    runs = [[torch.randn(n, 8, h, w), torch.rand(k, 2) * 6] for n, h, w, k in sizes]
    images = {0: Dim.DYNAMIC(max=4), 2: Dim.DYNAMIC(max=32), 3: Dim.DYNAMIC(min=4, max=32)}
    net = ops.DeformConv2d(8, 6, 3, padding=1, groups=2)
    return Case(forward, runs, net, (images, {0: Dim.DYNAMIC(max=50)}))
