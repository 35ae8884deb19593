"""The folder that `--out` fills."""

import logging
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

import cv2

from passline import Camera, Inspection, Recipe, SetupError
from passline_hardware.cameras.files import PICTURE_SUFFIXES

from ..overlay import draw_overlay

LONGEST_JPEG_SIDE = 65_000
log = logging.getLogger(__name__)


def prepare_output(folder: Path, sources: Iterable[Path]) -> None:
    """Make a folder for pictures, unless they could replace the ones that are being read."""
    for source in sources:
        if folder.resolve() == (source if source.is_dir() else source.parent).resolve():
            raise SetupError(f"--out {folder} is where the pictures are read from. Choose another folder")
    folder.mkdir(parents=True, exist_ok=True)


class OverlayFolder:
    """Writes one JPEG for each part, named after it."""

    def __init__(self, folder: Path, recipes: Mapping[int, Recipe], cameras: Iterable[Camera]) -> None:
        prepare_output(folder, (value for camera in cameras for _, value in camera if isinstance(value, Path)))
        self._folder, self._recipes = folder, recipes
        self._owners: dict[str, str] = {}

    def add(self, inspection: Inspection) -> None:
        """A full disk costs the picture, and not the run."""
        path = self._folder / f"{self._stem(inspection.part)}.jpg"
        try:
            pixels = cv2.cvtColor(draw_overlay(self._recipes[inspection.recipe], inspection), cv2.COLOR_RGB2BGR)
            if (shrink := LONGEST_JPEG_SIDE / max(pixels.shape)) < 1:
                pixels = cv2.resize(pixels, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
            path.write_bytes(cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 92])[1].data)
        except Exception as error:
            log.warning("cannot write %s: %s", path, error)

    def _stem(self, part: str) -> str:
        name = re.sub(r"[/\\\0]", "_", part)
        if Path(name).suffix.lower() not in PICTURE_SUFFIXES:
            return name
        stem = Path(name).stem
        return stem if self._owners.setdefault(stem, part) == part else name  # a.jpg and a.png are two parts
