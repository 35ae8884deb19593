import cv2
import numpy as np
import PIL.Image
import pytest

from passline import Frame, Image, InspectionError, LostFrame, read_frame
from support import picture, write

GREY = picture((8, 16, 40))
RGB = np.dstack([GREY, GREY // 2, 255 - GREY])


def seen(path):
    return Image.of(read_frame(path)).rgb.astype(int)


@pytest.mark.parametrize(
    ("name", "mode"),
    [
        ("a.png", "RGB"),
        ("a.png", "RGBA"),
        ("a.gif", "P"),
        ("a.JPG", "CMYK"),
        ("Prüfung 齿轮.tif", "RGB"),
        ("a.bmp", "P"),
    ],
)
def test_ordinary_files_give_the_same_picture(name, mode):
    PIL.Image.fromarray(RGB).convert(mode, palette=PIL.Image.Palette.ADAPTIVE).save(name, quality=100)
    assert np.abs(seen(name) - RGB).max() <= 2


@pytest.mark.parametrize("top", [4095, 65535])
def test_deep_pictures_are_scaled_to_eight_bits(top):
    assert np.array_equal(seen(write("a.png", (GREY / 255 * top).round().astype(np.uint16)))[..., 0], GREY)


def test_bits_can_be_stated_and_are_checked():
    frame = Frame(np.array([[0, 1023]], np.uint16))
    assert frame.eight_bit(10).tolist() == [[0, 255]]
    with pytest.raises(InspectionError, match="uses 10 bits"):
        frame.eight_bit(9)


def test_exif_rotation_is_applied():
    exif = PIL.Image.Exif()
    exif[0x0112] = 6
    PIL.Image.fromarray(np.rot90(GREY)).save("a.jpg", exif=exif, quality=100)
    assert np.abs(seen("a.jpg")[..., 0] - GREY).max() <= 2


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "bmp", "webp"])
@pytest.mark.parametrize("share", [0, 0.5, 0.97])
def test_a_truncated_file_is_never_half_a_picture(suffix, share):
    whole = write(f"a.{suffix}", np.random.default_rng(0).integers(0, 255, (200, 200, 3), np.uint8)).read_bytes()
    with pytest.raises(LostFrame, match="truncated"):
        read_frame(write(f"a.{suffix}", whole[: int(len(whole) * share)]))


def test_a_jpeg_that_lost_its_middle_is_refused_but_a_padded_one_is_not():
    whole = write("a.jpg", np.random.default_rng(0).integers(0, 255, (200, 200), np.uint8)).read_bytes()
    assert np.array_equal(seen(write("padded.jpg", whole[:-2] + bytes(20) + whole[-2:])), seen("a.jpg"))
    with pytest.raises(LostFrame, match="truncated"):
        read_frame(write("cut.jpg", whole[: len(whole) // 2] + whole[-2:]))


def test_real_files_of_many_formats(data):
    modes = data / "image-formats/modes"
    for name in ("bmp", "gif", "jpg", "tif", "webp"):
        assert np.abs(seen(modes / f"hopper.{name}") - seen(modes / "hopper.png")).mean() < 8
    assert np.abs(seen(modes / "hopper_16bit.pgm") - seen(modes / "hopper_gray.jpg")).mean() < 8
    assert np.array_equal(seen(modes / "16bit.MM.cropped.tif"), seen(modes / "16bit.cropped.tif"))
    assert len([seen(file) for file in modes.iterdir()]) == 16

    upright, *turned = map(seen, sorted((data / "image-formats/exif-orientation").iterdir()))
    assert [np.abs(other - upright).mean() < 20 for other in turned] == [True] * 7


@pytest.mark.parametrize("mode", ["L", "RGB"])
@pytest.mark.parametrize("orientation", range(10))
def test_a_jpeg_is_read_as_opencv_reads_it_in_every_orientation(mode, orientation):
    exif = PIL.Image.Exif()
    exif[0x0112] = orientation
    colours = np.random.default_rng(0).integers(0, 255, (37, 50, 3), np.uint8)
    PIL.Image.fromarray(colours).convert(mode).save("a.jpg", exif=exif)
    expected = cv2.imread("a.jpg", cv2.IMREAD_COLOR_RGB if mode == "RGB" else cv2.IMREAD_GRAYSCALE)
    assert np.array_equal(read_frame("a.jpg").pixels, expected)
