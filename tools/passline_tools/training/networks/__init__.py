"""The networks that can be trained: a module for each paper, the plain U-Net, and the default."""

from .baru import BaruNet
from .base import Batch, Network
from .cascaded import CascadedUNet
from .default import DefaultNetwork
from .joint import FastJointNetwork, JointNetwork, LoneNetwork
from .strided import FastBaruNet, FastCascadedUNet
from .unet import UNet
from .yolo import Yolo

NETWORKS: dict[str, type[Network]] = {
    "default": DefaultNetwork,
    "unet": UNet,
    "cascaded-unet": CascadedUNet,
    "baru-net": BaruNet,
    "cascaded-unet-fast": FastCascadedUNet,
    "baru-net-fast": FastBaruNet,
    "joint": JointNetwork,
    "joint-fast": FastJointNetwork,
    "lone": LoneNetwork,
    "yolo": Yolo,
}

__all__ = ["NETWORKS", "Batch", "Network"]
