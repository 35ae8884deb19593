"""What several model commands take and need."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from passline import SetupError

from ...training.plan import Unlabelled

ModelFolder = Annotated[Path, typer.Argument(metavar="MODEL", help="A model folder.")]
NewModelFolder = Annotated[Path, typer.Option("--out", help="The model folder to write. It must be new or empty.")]
DataFolder = Annotated[
    Path, typer.Argument(metavar="DATA", help="Pictures with masks, or with Labelme, COCO, YOLO or VOC labels.")
]
UnlabelledPictures = Annotated[
    Unlabelled | None, typer.Option("--unlabelled", help="Whether pictures without labels are good parts, or left out.")
]

_FOR_MODELS = ("jinja2", "onnx", "pycocotools", "sklearn")
EXTRAS = {
    "cluster": ("distributed",),
    "models": _FOR_MODELS,
    "studies": ("jinja2", "matplotlib", "scipy"),
    "tensorrt": ("onnx",),
    "train": (*_FOR_MODELS, "safetensors", "timm", "torch", "torchvision"),
    "web": ("argon2", "fastapi", "itsdangerous", "jinja2", "limits", "matplotlib", "pi_heif", "typst", "uvicorn"),
}


def require(extra: str) -> None:
    if not all(map(find_spec, EXTRAS[extra])):
        raise SetupError(f"this needs more packages. In Passline's source folder, run: pip install '.[{extra}]'")
