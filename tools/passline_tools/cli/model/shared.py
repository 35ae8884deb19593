"""What several model commands take and need."""

from pathlib import Path
from typing import Annotated

import typer

from ...training.plan import Unlabelled

ModelFolder = Annotated[Path, typer.Argument(metavar="MODEL", help="A model folder.")]
NewModelFolder = Annotated[Path, typer.Option("--out", help="The model folder to write. It must be new or empty.")]
DataFolder = Annotated[
    Path, typer.Argument(metavar="DATA", help="Pictures with masks, or with Labelme, COCO, YOLO or VOC labels.")
]
UnlabelledPictures = Annotated[
    Unlabelled | None, typer.Option("--unlabelled", help="Whether pictures without labels are good parts, or left out.")
]
