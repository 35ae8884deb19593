"""A picture of an inspection: the frames, what was found in them, and the verdict."""

import itertools
import math
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import cv2
import numpy as np

from passline import (
    Array,
    Box,
    Figure,
    Frame,
    Grid,
    HeatMask,
    Image,
    Inspection,
    InspectionError,
    Mask,
    Recipe,
    Regions,
    Verdict,
)
from passline_plugins.records.pictures import OVERLAY_SIDE, as_jpeg

VERDICT_COLOURS = {
    Verdict.PASS: (24, 128, 56),
    Verdict.FAIL: (200, 32, 32),
    Verdict.ERROR: (176, 104, 0),
    Verdict.MEASURED: (32, 96, 176),
}
LABEL_COLOURS = ((255, 40, 160), (0, 220, 255), (255, 220, 0), (120, 255, 60), (255, 130, 0), (170, 120, 255))
INSPECTED_COLOUR = (60, 160, 255)
FIGURE_COLOUR = (60, 255, 120)
COOL = 0.85
"""Of the threshold. Less heat is not shown."""
SIXTEENTHS = 4
WHITE = (255, 255, 255)
LEAST_WIDTH = 480
MOST_NAMED = 30
PIXELS_A_CORNER = 50
"""Where the outlines have less room for each pixel of their width, they get thinner. Thick ones would hide all."""
FONT = cv2.FONT_HERSHEY_SIMPLEX


def draw_overlay(recipe: Recipe, inspection: Inspection) -> Array:
    """RGB pixels: each camera's frame at its own size, one below the other, and any reflectance, over a banner."""
    results = inspection.results
    found = [results[name] for name in recipe.findings if name in results]
    # After an ERROR, show as far as the steps got.
    found = found or [result for result in results.values() if isinstance(result, Mask | Regions)][-1:]
    frames = [frame for frame in results.values() if isinstance(frame, Frame)]
    views = [_draw_marks(_draw_view(frame, found), frame, results) for frame in frames]
    views += [mask.reflectance.rgb for mask in results.values() if isinstance(mask, Mask) and mask.reflectance]
    width = max([LEAST_WIDTH, *(view.shape[1] for view in views)])
    views.append(_draw_banner(inspection, width))
    overlay, top = np.zeros((sum(map(len, views)), width, 3), np.uint8), 0
    for view in views:
        overlay[top : top + len(view), : view.shape[1]] = view
        top += len(view)
    return overlay


def overlay_jpeg(recipe: Recipe, inspection: Inspection, side: int = OVERLAY_SIDE) -> bytes:
    """The same for a screen."""
    return as_jpeg(draw_overlay(recipe, inspection), side)


def _draw_view(frame: Frame, found: list[Mask | Regions]) -> Array:
    try:
        image = Image.of(frame)
    except InspectionError:  # the banner says what is wrong with this frame
        return np.zeros((1, 1, 3), np.uint8)
    canvas, grid = np.require(image.rgb, requirements=["C", "W"]), image.grid
    line = max(1, round(math.sqrt(grid.width * grid.height) / 450))
    own = [finding for finding in found if finding.grid.view == frame.view]
    colours = list(dict.fromkeys(label for finding in own for label in finding.labels))
    for finding in own:
        mask = finding if isinstance(finding, Mask) else finding.mask
        if mask.grid.area.pixels != grid.area.pixels:
            inspected = Mask(np.ones_like(mask.pixels, bool), mask.grid)
            _outline(canvas, mask.grid.project(inspected.pixels, grid), INSPECTED_COLOUR, line)
        in_frame = mask.grid.project(mask.pixels, grid)
        for index, label in enumerate(mask.labels, 1):
            colour = LABEL_COLOURS[colours.index(label) % len(LABEL_COLOURS)]
            _mark(canvas, (in_frame == index).view(np.uint8), colour, line, label if len(colours) > 1 else "")
    return canvas


def _draw_marks(canvas: Array, frame: Frame, results: Mapping[str, Any]) -> Array:
    """Heat maps and gauged shapes. `canvas` shows `frame` at its own size."""
    whole = Grid.of_frame(canvas.shape[1], canvas.shape[0], view=frame.view)
    for result in results.values():
        if isinstance(result, HeatMask) and result.heat is not None and result.grid.view == frame.view:
            warmth = ((result.grid.project(result.heat, whole) - COOL) / (2 * (1 - COOL))).clip(0, 1)
            colours = cv2.applyColorMap((100 + 155 * warmth).astype(np.uint8), cv2.COLORMAP_TURBO)[..., ::-1]
            share = warmth.clip(0, 0.4)
            canvas = cv2.blendLinear(canvas, np.ascontiguousarray(colours), 1 - share, share)
        elif isinstance(result, Figure) and result.grid.view == frame.view:
            strokes = [
                np.rint(result.grid.in_frame(each) * 2**SIXTEENTHS).astype(np.int32) for each in result.strokes()
            ]
            thickness = max(1, max(canvas.shape) // 900)
            cv2.polylines(canvas, strokes, False, FIGURE_COLOUR, thickness, cv2.LINE_AA, SIXTEENTHS)
    return canvas


def _outline(canvas: Array, pixels: Array, colour: tuple[int, ...], line: int) -> Sequence[Array]:
    outlines = cv2.findContours(pixels, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
    room = pixels.size // (PIXELS_A_CORNER * sum(map(len, outlines)) + 1)
    cv2.polylines(canvas, outlines, True, colour, min(line, max(room, 2)), cv2.LINE_AA)
    return outlines


def _mark(canvas: Array, pixels: Array, colour: tuple[int, ...], line: int, label: str) -> None:
    if not (busy := Box(*cv2.boundingRect(pixels))).width:
        return
    tint, under = np.column_stack([0.8 * np.eye(3), 0.2 * np.array(colour)]), canvas[busy.slices]
    cv2.copyTo(cv2.transform(under, tint), pixels[busy.slices], under)
    outlines = _outline(canvas, pixels, colour, line)
    # Those of holes run the other way round.
    outer = list(itertools.islice((each for each in outlines if cv2.contourArea(each, True) <= 0), MOST_NAMED + 1))
    for outline in outer if len(outer) <= MOST_NAMED else ():
        x, y, width, height = cv2.boundingRect(outline)
        if max(width, height) < 12 * line:  # a ring, or nobody would see it
            cv2.circle(canvas, (x + width // 2, y + height // 2), 16 * line, colour, line, cv2.LINE_AA)
        cv2.putText(canvas, label, (x, max(y - 4 * line, 12 * line)), FONT, 0.4 * line, colour, 1, cv2.LINE_AA)


def _draw_banner(inspection: Inspection, width: int) -> Array:
    size = max(0.5, width / 1700)
    row = round(38 * size)
    # The font would turn other names into question marks. The picture's file or page bears the name anyway.
    texts = [f"{inspection.verdict}  {inspection.part * inspection.part.isascii()}", inspection.remark]
    lines = [line for text in texts for line in textwrap.wrap(text, int(width / (17 * size)), max_lines=4)]
    banner = np.tile(np.array(VERDICT_COLOURS[inspection.verdict], np.uint8), (row * len(lines) + row // 2, width, 1))
    for index, line in enumerate(lines, 1):
        cv2.putText(banner, line, (row // 2, row * index), FONT, size, WHITE, max(1, round(size)), cv2.LINE_AA)
    return banner
