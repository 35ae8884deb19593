"""The default segmenter: the first five blocks of an ImageNet ResNet-18 under a light decoder."""

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

ENCODER = "resnet18.a1_in1k"
IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)


def conv_unit(inputs: int, outputs: int, kernel: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


def doubled(features: Tensor) -> Tensor:
    return functional.interpolate(features, scale_factor=2.0, mode="nearest")


class DefaultNetwork(nn.Module):
    """Takes 8-bit RGB pixels (N, H, W, 3) and gives class logits at half that resolution.

    Every layer is local, with no pooling over the picture, so tiles that overlap by `context` leave no seams.
    """

    stride = 16
    context = 112

    mean: Tensor
    gain: Tensor

    def __init__(self, classes: int, *, pretrained: bool = True) -> None:
        super().__init__()
        resnet = timm.models.resnet.resnet18(pretrained=pretrained, pretrained_cfg=ENCODER.partition(".")[2])
        self.register_buffer("mean", 255 * torch.tensor(IMAGENET_MEAN).view(1, 3, 1, 1))
        self.register_buffer("gain", 1 / (255 * torch.tensor(IMAGENET_STD).view(1, 3, 1, 1)))
        self.encode_4 = nn.Sequential(resnet.conv1, resnet.bn1, resnet.act1, resnet.maxpool, resnet.layer1)
        self.encode_8 = resnet.layer2
        self.encode_16 = resnet.layer3[0]
        self.skip_16 = conv_unit(256, 48, 1)
        self.skip_8 = conv_unit(128, 48, 1)
        self.skip_4 = conv_unit(64, 24, 1)
        self.decode_8 = conv_unit(48, 24, 3)
        self.decode_4 = conv_unit(24, 24, 3)
        self.head = nn.Conv2d(24, classes * 4, 1)
        # Defects are rare. Starting from that belief saves the steps it would take to learn it.
        assert self.head.bias is not None
        nn.init.constant_(self.head.bias[:4], 4.0)

    def forward(self, pixels: Tensor) -> Tensor:
        return self.logits((pixels.permute(0, 3, 1, 2).float() - self.mean) * self.gain)

    def logits(self, normalised: Tensor) -> Tensor:
        at_4 = self.encode_4(normalised)
        at_8 = self.encode_8(at_4)
        at_16 = self.encode_16(at_8)
        features = self.decode_8(self.skip_8(at_8) + doubled(self.skip_16(at_16)))
        features = self.decode_4(self.skip_4(at_4) + doubled(features))
        return functional.pixel_shuffle(self.head(features), 2)
