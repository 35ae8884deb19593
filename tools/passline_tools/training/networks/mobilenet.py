"""The pretrained encoder: most of an ImageNet MobileNetV4."""

import timm
import torch
from torch import Tensor, nn

from passline import SetupError

NAME = "mobilenetv4_conv_small.e2400_r224_in1k"
WIDTHS = (32, 64, 96, 128)
GREY_MEAN, GREY_SPREAD = 114, 58  # of ImageNet


class Depthwise(nn.Conv2d):
    """Stays in f32 on a CPU, where its gradient takes up to ten times as long in bf16."""

    def forward(self, features: Tensor) -> Tensor:
        if not torch.is_autocast_enabled("cpu"):
            return super().forward(features)
        with torch.autocast("cpu", enabled=False):
            return super().forward(features.float())


class MobileNet(nn.ModuleList):
    """Its stages, which end at a quarter, an eighth, a sixteenth and a thirty-second of the picture's size."""

    def __init__(self) -> None:
        super().__init__(_stages(pretrained=False))
        for layer in self.modules():
            if isinstance(layer, nn.Conv2d) and layer.groups > 1:
                layer.__class__ = Depthwise

    def load_pretrained(self) -> str:
        try:
            self.load_state_dict(nn.ModuleList(_stages(pretrained=True)).state_dict())
        except (OSError, RuntimeError) as error:
            raise SetupError(f"cannot download timm/{NAME} from huggingface.co: {error}") from None
        return f"timm/{NAME}"


def gentle_optimiser(network: nn.Module, encoder_rate: float) -> torch.optim.Optimizer:
    """A few parts would soon overwrite what ImageNet taught, so the network's encoder learns more slowly."""
    own = [weights for name, weights in network.named_parameters() if not name.startswith("encoder")]
    taught = list(network.get_submodule("encoder").parameters())
    groups = [{"params": taught, "lr": encoder_rate}, {"params": own, "lr": 2e-3}]
    return torch.optim.AdamW(groups, weight_decay=0.02, fused=True)


def _stages(*, pretrained: bool) -> list[nn.Module]:
    whole = timm.create_model(NAME, pretrained=pretrained)
    stem = (whole.get_submodule(name) for name in ("conv_stem", "bn1", "blocks.0"))
    middle = (whole.get_submodule(f"blocks.{stage}") for stage in (1, 2))
    # The last stage's other four blocks look further than a crop is wide, and add only time.
    last = (whole.get_submodule(f"blocks.3.{block}") for block in (0, 1))
    return [nn.Sequential(*stem), *middle, nn.Sequential(*last)]
