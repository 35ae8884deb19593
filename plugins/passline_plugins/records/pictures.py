"""A part's pictures as they are stored."""

import io
from collections.abc import Mapping
from importlib.util import find_spec
from typing import NamedTuple

import cv2
import numpy as np

from passline import MAX_PIXELS, Array, Frame, InspectionError, decode_frame

OVERLAY_SIDE, THUMBNAIL_SIDE = 1600, 480


class Original(NamedTuple):
    """A picture file from which a frame comes back exactly: a camera's as PNG, or an upload as it was sent."""

    data: bytes
    bits: int | None = None

    @staticmethod
    def of(frame: Frame) -> "Original":
        if frame.pixels.dtype not in (np.uint8, np.uint16):  # OpenCV would round them without a word
            raise InspectionError(f"a frame of {frame.pixels.dtype} values cannot be stored")
        return Original(cv2.imencode(".png", _bgr(frame.pixels))[1].tobytes(), frame.bits)

    @property
    def is_heic(self) -> bool:
        return self.data[4:8] == b"ftyp" and self.data[8:12] in (b"heic", b"heix", b"mif1")

    @property
    def suffix(self) -> str:
        import PIL.Image

        kind = "heic" if self.is_heic else (PIL.Image.open(io.BytesIO(self.data)).format or "").lower()
        return ".jpg" if kind in ("jpeg", "mpo") else f".{kind}"

    def frame(self) -> Frame:
        """Raises `InspectionError` for what is not a whole picture."""
        return Frame(_decode_heic(self.data) if self.is_heic else decode_frame(self.data).pixels, bits=self.bits)


class Evidence(NamedTuple):
    """An overlay for people, as a JPEG, and the frames by view."""

    overlay: bytes
    originals: Mapping[str, Original]

    @property
    def size(self) -> int:
        return len(self.overlay) + sum(len(original.data) for original in self.originals.values())


def as_jpeg(pixels: Array, side: int = OVERLAY_SIDE) -> bytes:
    """Grey or RGB pixels for a screen, shrunk to the area of a square of this side at most."""
    height, width = pixels.shape[:2]
    if (shrink := min(side / (width * height) ** 0.5, 16_000 / max(width, height))) < 1:
        size = max(1, round(width * shrink)), max(1, round(height * shrink))
        while pixels.shape[1] >= 2 * size[0] and pixels.shape[0] >= 2 * size[1]:  # far quicker than any other ratio
            pixels = cv2.resize(pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        pixels = cv2.resize(pixels, size)
    return cv2.imencode(".jpg", _bgr(pixels), [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes()


def thumbnail(jpeg: bytes) -> bytes:
    return as_jpeg(decode_frame(jpeg).pixels, THUMBNAIL_SIDE)


def _bgr(pixels: Array) -> Array:
    return pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR)


def _decode_heic(data: bytes) -> Array:
    if not find_spec("pi_heif"):
        raise InspectionError("HEIC needs more packages. In Passline's source folder, run: pip install '.[web]'")
    import pi_heif

    try:
        picture = pi_heif.open_heif(data)
        if picture.size[0] * picture.size[1] > MAX_PIXELS:
            raise InspectionError(f"the picture is too large: the limit is {MAX_PIXELS // 10**6} megapixels")
        pixels = np.array(picture)  # a copy, since the decoder frees its own pixels with `picture`
    except (ValueError, EOFError, RuntimeError, SyntaxError, OSError):
        raise InspectionError("the picture is truncated or damaged") from None
    return np.ascontiguousarray(pixels if pixels.ndim == 2 else pixels[..., :3])
