"""The ball-screw example's network in PyTorch: the first five blocks of a ResNet-18 under a light decoder."""

import timm
from torch import nn
from torch.nn import functional

from passline_tools.training.networks.base import conv_unit, doubled

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)


class ResNetSegmenter(nn.Module):
    def __init__(self):
        super().__init__()
        resnet = timm.create_model("resnet18")
        self.encode_4 = nn.Sequential(resnet.conv1, resnet.bn1, resnet.act1, resnet.maxpool, resnet.layer1)
        self.encode_8, self.encode_16 = resnet.layer2, resnet.layer3[0]
        self.skip_16, self.skip_8, self.skip_4 = conv_unit(256, 48, 1), conv_unit(128, 48, 1), conv_unit(64, 24, 1)
        self.decode_8, self.decode_4 = conv_unit(48, 24), conv_unit(24, 24)
        self.head = nn.Conv2d(24, 8, 1)

    def forward(self, normalised):
        at_4 = self.encode_4(normalised)
        at_8 = self.encode_8(at_4)
        features = self.decode_8(self.skip_8(at_8) + doubled(self.skip_16(self.encode_16(at_8))))
        features = self.decode_4(self.skip_4(at_4) + doubled(features))
        return functional.pixel_shuffle(self.head(features), 2)
