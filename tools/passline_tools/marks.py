"""Adds heat maps and gauged shapes to an overlay."""

from collections.abc import Mapping
from typing import Any

import cv2
import numpy as np

from passline import Array, Figure, Frame, Grid, HeatMask

FIGURE_COLOUR = (60, 255, 120)
COOL = 0.85
"""Of the threshold. Less heat is not shown."""
SIXTEENTHS = 4


def draw_marks(canvas: Array, frame: Frame, results: Mapping[str, Any]) -> Array:
    """`canvas` shows `frame` at its own size."""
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
