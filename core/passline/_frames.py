"""Frames as cameras and picture files deliver them."""

import io
import re
import warnings
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from ._calibration import Calibration
from ._errors import InspectionError, SetupError
from ._grid import Array
from ._text import read_bytes

MAX_PIXELS = 100_000_000
MAX_SIDE = 1_000_000
MAX_FILE_BYTES = 1_000_000_000
EXIF_ORIENTATION = 0x0112
EXIF_FLIPS = {2: 1, 3: -1, 4: 0, 6: 1, 7: -1, 8: 0}


@dataclass(slots=True)
class Frame:
    """One exposure: grey (height, width) or RGB (height, width, 3), in 8 or 16 bits."""

    pixels: Array
    part: str | None = None
    """Names the part where the source can, as a file does."""
    bits: int | None = None
    """How many bits of 16-bit pixels are in use, where the camera knows."""
    view: str = ""
    """The recipe's name for the camera. The engine fills it in."""
    light: str = ""
    """The light that was on, for a frame of `strobe`. The engine fills it in."""
    calibration: Calibration | None = None
    """The station's for this camera. The engine fills it in, and `Image.of` applies it: `pixels` stay as taken."""

    def depth(self) -> int:
        """The bits in use. A file does not say, and many cameras save 12 bits in 16 without scaling them."""
        if self.pixels.dtype == np.uint8:
            return 8
        return self.bits or (12 if self.pixels.max() < 2**12 else 16)

    def eight_bit(self, bits: int | None = None) -> Array:
        """The pixels in 8 bits. `bits` overrides the frame's own depth."""
        if self.pixels.dtype.type is np.uint8:
            return self.pixels
        if self.pixels.dtype != np.uint16:
            raise InspectionError(f"the picture holds {self.pixels.dtype} values. Save it with 8 or 16 bits a channel")
        needed, bits = int(self.pixels.max()).bit_length(), bits or self.depth()
        if needed > bits:
            raise InspectionError(f"the picture uses {needed} bits, but should have only {bits}")
        return cv2.convertScaleAbs(self.pixels, alpha=255 / (2**bits - 1))


class LostFrame(InspectionError):
    """A camera has no usable frame for this trigger. That part is ERROR, and the run goes on."""

    def __init__(self, reason: str, part: str | None = None) -> None:
        super().__init__(reason)
        self.part = part


def silence_opencv() -> None:
    """For a process that reports damaged pictures and lost cameras in its own words."""
    getattr(cv2.utils, "logging", cv2).setLogLevel(0)  # 4.11, the last for NumPy 1, has it at the top


def read_frame(path: Path | str) -> Frame:
    """Read a picture file, turned upright and without its alpha channel."""
    path = Path(path)
    try:
        return Frame(decode_frame(read_bytes(path, MAX_FILE_BYTES)).pixels, path.name)
    except (InspectionError, SetupError) as error:
        raise LostFrame(f"cannot read {path.name}: {str(error).removeprefix(f'{path}: ')}", path.name) from None


def decode_frame(data: bytes) -> Frame:
    """As `read_frame`, for the bytes of a file. Raises `InspectionError`."""
    mode, orientation = _read_header(data)
    if data.startswith(b"\xff\xd8") and (jpeg := _strict_jpeg(data, mode)) is not None:
        turned = cv2.transpose(jpeg) if orientation in (5, 6, 7, 8) else jpeg
        return Frame(cv2.flip(turned, EXIF_FLIPS[orientation], dst=turned) if orientation in EXIF_FLIPS else turned)
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH)
    if pixels is None:
        raise InspectionError("the picture is truncated or damaged")
    return Frame(pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB, dst=pixels))


def _read_header(data: bytes) -> tuple[str, int]:
    """The colour mode, and a JPEG's orientation. Only Pillow tells the size before the memory is spent."""
    import PIL.Image

    too_large = InspectionError(f"the picture is too large: the limit is {MAX_PIXELS // 10**6} megapixels")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Pillow warns of sizes below our limit
            header = PIL.Image.open(io.BytesIO(data))
            orientation = header.getexif().get(EXIF_ORIENTATION, 1) if header.format in ("JPEG", "MPO") else 1
    except PIL.Image.DecompressionBombError:
        raise too_large from None
    except Exception:  # each format has errors of its own
        raise InspectionError("the file is truncated, or not a JPEG, PNG, TIFF, BMP, WebP, GIF or PNM") from None
    if header.width * header.height > MAX_PIXELS:
        raise too_large
    if max(header.size) > MAX_SIDE:
        raise InspectionError(f"the picture is too long: the limit is {MAX_SIDE} px")
    return header.mode, orientation


def _strict_jpeg(data: bytes, mode: str) -> Array | None:
    """OpenCV paints the lost part of a JPEG grey, which hides any defect there. None leaves an odd, whole one to it."""
    import simplejpeg

    try:
        pixels: Array = simplejpeg.decode_jpeg(data, "RGB" if mode == "RGB" else "GRAY", strict=True)
    except ValueError as complaint:
        padded = re.search(r" \d\d? extraneous bytes", str(complaint))  # as many webcams write them
        if str(complaint).startswith(("Corrupt", "Premature")) and not padded:
            raise InspectionError(f"the picture is truncated or damaged ({complaint})") from None
        return None
    return {"RGB": pixels, "L": pixels[..., 0]}.get(mode)
