"""The YOLOv5 detector, as the paper on grinding sparks describes it."""

import itertools
import math

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torchvision.ops import box_convert, box_iou, complete_box_iou_loss

from passline import Array

from ..crops import Crops
from ..mosaic import mosaic
from .base import Batch, Network, doubled, one_cycle, planes

STRIDES = (8, 16, 32)
# A square, a wide and a tall box on each level. Each takes boxes of a quarter to four times its size.
ANCHORS = np.multiply.outer((16, 60, 200), [(1, 1), (1.6, 1 / 1.6), (1 / 1.6, 1.6)])
REACH = 4
PRESENCE_WEIGHTS = (4.0, 1.0, 0.4)
BOX_WEIGHT, CLASS_WEIGHT = 0.05, 0.05


def unit(inputs: int, outputs: int, kernel: int = 1, stride: int = 1) -> nn.Sequential:
    conv = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), nn.SiLU(inplace=True))


class CrossStage(nn.Module):
    """CSP: half of the channels go through bottlenecks, which are residual in the backbone, and half go round."""

    def __init__(self, inputs: int, outputs: int, depth: int = 1, *, residual: bool = False) -> None:
        super().__init__()
        half, self.residual = outputs // 2, residual
        self.enter, self.bypass, self.join = unit(inputs, half), unit(inputs, half), unit(2 * half, outputs)
        self.bottlenecks = nn.ModuleList(nn.Sequential(unit(half, half), unit(half, half, 3)) for _ in range(depth))

    def forward(self, features: Tensor) -> Tensor:
        inner = self.enter(features)
        for bottleneck in self.bottlenecks:
            inner = inner + bottleneck(inner) if self.residual else bottleneck(inner)
        joined: Tensor = self.join(torch.cat([inner, self.bypass(features)], 1))
        return joined


class PoolingPyramid(nn.Module):
    """SPPF: three poolings in a row see as far as windows of 5, 9 and 13 cells."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.enter, self.join = unit(width, width // 2), unit(2 * width, width)

    def forward(self, features: Tensor) -> Tensor:
        pooled = [self.enter(features)]
        for _ in range(3):
            pooled.append(functional.max_pool2d(pooled[-1], 5, stride=1, padding=2))
        joined: Tensor = self.join(torch.cat(pooled, 1))
        return joined


class Yolo(Network):
    """A Focus stem, a CSP backbone that ends in SPPF, FPN down and PAN up again, and anchors on three levels."""

    task, threshold = "detect", 0.25
    stride, context, tile, full_width, crop = 32, 384, 1536, 32, 608

    def __init__(self, classes: int, width: int) -> None:
        super().__init__(classes, width)
        fine, middle, coarse = 4 * width, 8 * width, 16 * width

        def stage(outputs: int, depth: int) -> nn.Sequential:
            return nn.Sequential(unit(outputs // 2, outputs, 3, 2), CrossStage(outputs, outputs, depth, residual=True))

        focus = nn.Sequential(nn.PixelUnshuffle(2), unit(12, width, 3))
        self.backbone_8 = nn.Sequential(focus, stage(2 * width, 1), stage(fine, 2))
        self.backbone_16 = stage(middle, 3)
        self.backbone_32 = nn.Sequential(stage(coarse, 1), PoolingPyramid(coarse), unit(coarse, middle))
        self.fpn_16 = nn.Sequential(CrossStage(2 * middle, middle), unit(middle, fine))
        self.fpn_8 = CrossStage(2 * fine, fine)
        self.halve_8, self.pan_16 = unit(fine, fine, 3, 2), CrossStage(2 * fine, middle)
        self.halve_16, self.pan_32 = unit(middle, middle, 3, 2), CrossStage(2 * middle, coarse)
        # For each anchor: a box, whether anything is there, and each defect class.
        self.heads = nn.ModuleList(nn.Conv2d(each, 3 * (4 + classes), 1) for each in (fine, middle, coarse))
        for head in self.heads:
            head.get_parameter("bias").data.view(3, -1)[:, 4] = math.log(0.002)  # nearly all cells are empty

    def levels(self, pixels: Tensor) -> list[Tensor]:
        """For each level, (N, anchors, channels, rows, columns): the centre and size in pixels, and then logits."""
        at_8 = self.backbone_8(planes(pixels))
        at_16 = self.backbone_16(at_8)
        at_32 = self.backbone_32(at_16)
        at_16 = self.fpn_16(torch.cat([doubled(at_32), at_16], 1))
        at_8 = self.fpn_8(torch.cat([doubled(at_16), at_8], 1))
        at_16 = self.pan_16(torch.cat([self.halve_8(at_8), at_16], 1))
        at_32 = self.pan_32(torch.cat([self.halve_16(at_16), at_32], 1))
        outputs = (head(features) for head, features in zip(self.heads, (at_8, at_16, at_32), strict=True))
        return [_decoded(output.float(), level) for level, output in enumerate(outputs)]

    def forward(self, pixels: Tensor) -> Tensor:
        """(N, channels, boxes): the centre and size, and then the logarithm of each defect class's probability."""
        boxes = torch.cat([level.transpose(1, 2).flatten(2) for level in self.levels(pixels)], 2)
        logs = -functional.softplus(-boxes[:, 4:])
        return torch.cat([boxes[:, :4], logs[:, :1] + logs[:, 1:]], 1)

    def examples(self, crops: Crops, done: float) -> dict[str, Array]:
        pictures, boxes = zip(*(mosaic(crops) for _ in range(self.batch)), strict=True)
        matches = (_matches(boxes, level, crops.side // stride) for level, stride in enumerate(STRIDES))
        return {"pixels": np.stack(pictures)} | {f"level {level}": np.array(rows) for level, rows in enumerate(matches)}

    def loss(self, batch: Batch, done: float) -> Tensor:
        losses = []
        for level, output in enumerate(self.levels(batch["pixels"])):
            presence = torch.zeros_like(output[:, :, 4])
            if len(rows := batch[f"level {level}"]):
                picture, anchor, y, x, classes = rows[:, :5].long().T
                chosen = output[picture, anchor, :, y, x]
                corners = box_convert(chosen[:, :4], "cxcywh", "xyxy")
                # A cell learns to say how well its box fits, so that the best box survives its neighbours.
                presence[picture, anchor, y, x] = box_iou(corners.detach(), rows[:, 5:]).diagonal()
                wanted = functional.one_hot(classes - 1, self.classes - 1).float()
                losses.append(BOX_WEIGHT * complete_box_iou_loss(corners, rows[:, 5:], "mean"))
                losses.append(CLASS_WEIGHT * functional.binary_cross_entropy_with_logits(chosen[:, 5:], wanted))
            losses.append(
                PRESENCE_WEIGHTS[level] * functional.binary_cross_entropy_with_logits(output[:, :, 4], presence)
            )
        return torch.stack(losses).sum()

    def optimiser(self) -> torch.optim.Optimizer:
        return torch.optim.AdamW(self.parameters(), 3e-3, weight_decay=0.02, fused=True)

    def rate(self, done: float) -> float:
        return one_cycle(done)


def _decoded(output: Tensor, level: int) -> Tensor:
    cells = output.reshape(output.shape[0], 3, -1, *output.shape[2:])
    rows, columns = (torch.arange(size, device=output.device).float() for size in output.shape[2:])
    shifts = 2 * cells[:, :, :2].sigmoid() - 0.5
    centres = torch.cat([shifts[:, :, :1] + columns, shifts[:, :, 1:] + rows[:, None]], 2) * STRIDES[level]
    anchors = torch.tensor(ANCHORS[level].tolist(), device=output.device).view(3, 2, 1, 1)
    return torch.cat([centres, REACH * cells[:, :, 2:4].sigmoid().square() * anchors, cells[:, :, 4:]], 2)


def _matches(boxes: tuple[Array, ...], level: int, cells: int) -> list[Array]:
    """Who must find each box: its cell and the two nearest to that, with each anchor of about its size.

    A row holds the picture, anchor, row and column, and then the box as it was labelled.
    """
    matches = []
    for picture, box in ((picture, box) for picture, own in enumerate(boxes) for box in own):
        misfit = np.abs(np.log((box[3:] - box[1:3]) / ANCHORS)).max(2)
        # However odd its shape, a box has at least the anchor that fits it best.
        anchors = np.flatnonzero((misfit[level] < math.log(REACH)) | (misfit[level] == misfit.min()))
        (x, y), within = np.divmod((box[1:3] + box[3:]) / (2 * STRIDES[level]), 1)
        across, down = np.where(within < 0.5, -1, 1)
        for anchor, cell in itertools.product(anchors, [(y, x), (y, x + across), (y + down, x)]):
            if min(cell) >= 0 and max(cell) < cells:
                matches.append(np.array([picture, anchor, *cell, *box], np.float32))
    return matches
