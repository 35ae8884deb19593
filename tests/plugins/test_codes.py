"""`read_code`, on codes that zxing-cpp and OpenCV write."""

import cv2
import numpy as np
import pytest
import zxingcpp

from passline import read_frame, testing
from support import recipe_text


def printed(text, kind="DataMatrix", degrees=0):
    code = zxingcpp.create_barcode(text, getattr(zxingcpp.BarcodeFormat, kind))
    return photographed(np.array(zxingcpp.write_barcode_to_image(code, scale=4 if "Matrix" in kind else 3)), degrees)


def photographed(pixels, degrees):
    turn = cv2.getRotationMatrix2D(np.divide(pixels.shape[::-1], 2), degrees, 1)
    turn[:, 2] += np.subtract((290, 260), np.divide(pixels.shape[::-1], 2))
    soft = cv2.GaussianBlur(cv2.warpAffine(pixels, turn, (640, 480), borderValue=255) * 0.5 + 50, (0, 0), 0.8)
    return (soft + np.random.default_rng(0).normal(0, 3, soft.shape)).astype(np.uint8)


def read(pixels, steps="read_code"):
    return testing.inspect_with(
        recipe_text(f"capture, {steps}", "serial: read_code\nrequire: [read_code like *]"), pixels
    )


@pytest.mark.parametrize("degrees", [0, 33, 90, 235])
@pytest.mark.parametrize(
    ("kind", "text"), [("DataMatrix", "Größe 7"), ("Code128", "AB-1234"), ("EAN13", "4006381333931")]
)
def test_a_code_is_read_at_any_turn_and_becomes_the_serial(kind, text, degrees):
    found = read(printed(text, kind, degrees))
    assert (found.verdict, found.serial) == ("PASS", text)


def test_a_bright_qr_code_from_another_encoder_is_read():
    modules = cv2.QRCodeEncoder.create().encode("LOT 42/7")
    assert read(255 - photographed(np.kron(modules, np.ones((5, 5), np.uint8)), 20)).serial == "LOT 42/7"


def test_peened_dots_are_read():
    code = zxingcpp.create_barcode("DOT-77", zxingcpp.BarcodeFormat.DataMatrix)
    dot = cv2.circle(np.zeros((9, 9), np.uint8), (4, 4), 3, 255, -1)
    assert (
        read(photographed(255 - np.kron(np.array(zxingcpp.write_barcode_to_image(code)) == 0, dot), 10)).serial
        == "DOT-77"
    )


def test_a_code_with_no_check_character_must_be_asked_for():
    pixels = printed("AB12", "Code39")
    assert (read(pixels).verdict, read(pixels, "{read_code: {formats: [code_39]}}").serial) == ("ERROR", "AB12")


def test_a_damaged_code_is_error():
    pixels = printed("PL-0001")
    pixels[245:275, 275:305] = 177
    found = read(pixels)
    assert (found.verdict, found.serial) == ("ERROR", None) and "no readable code" in found.reason


def test_two_codes_are_error_unless_one_is_left_out():
    both = np.hstack([printed("A"), printed("B")])
    assert "2 different codes" in read(both).reason
    right = "{polygon: {points: [[0 px, 0 px], [640 px, 0 px], [640 px, 480 px], [0 px, 480 px]], exclude: true}}"
    assert read(both, f"{right}, read_code").serial == "B"


@pytest.mark.parametrize("kind", ["Code128", "DataMatrix"])
def test_slanting_bars_beside_another_code_are_error(kind):
    bars = np.array(zxingcpp.write_barcode_to_image(zxingcpp.create_barcode("B-2", zxingcpp.Code128), scale=3))
    assert "2 different codes" in read(np.hstack([printed("A-1", kind), photographed(bars[:40], 45)])).reason


def test_ground_and_threaded_steel_holds_no_code(data):
    photographs = [*sorted(data.glob("magnetic-tile/val/images/*"))[::24], min(data.glob("ball-screw/val/images/*"))]
    assert {read(read_frame(path)).verdict for path in photographs} == {"ERROR"}
