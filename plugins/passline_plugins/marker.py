"""Finds the inner corners of a coloured square frame: roughly in a small copy, and then along its real edges."""

import cv2
import numpy as np

from passline import Array, InspectionError

SEARCH_SIDE = 800
SATURATED = 70
TRIALS = ((15, 70), (15, 110), (15, 150), (15, 190), (15, 30), (7, 110), (7, 30), (0, 30))
"""Degrees to spare around the hue, which workshop light moves, and the least saturation. The surface may have the
marker's hue, only paler, or nearly that hue; and glare bleaches the marker."""
LEAST_AREA = 150
PROFILES = 64
LEAST_STEP = 20
"""Levels of colour between the frame and the surface."""
LARGEST_SCATTER = 0.004
"""Of an edge's points about their line, as a share of its length."""


def find_marker(rgb: Array, low_hue: float, high_hue: float) -> Array:
    """Four (x, y) points, clockwise from the one nearest to the top left."""
    factor = max(1.0, max(rgb.shape) / SEARCH_SIDE)
    small = cv2.resize(rgb, None, fx=1 / factor, fy=1 / factor) if min(rgb.shape[:2]) > factor else rgb
    hues, saturations, values = cv2.split(cv2.cvtColor(cv2.blur(small, (3, 3)), cv2.COLOR_RGB2HSV))
    complaint = "there is no marker in the picture. Put it on the surface, wholly in view and free of glare"
    for spare, least in TRIALS:
        wanted = (2 * np.arange(256) - low_hue + spare) % 360 <= (high_hue - low_hue) % 360 + 2 * spare
        windows, cut_off = _windows(cv2.LUT(hues, wanted.view(np.uint8)) & (values > 50) & (saturations >= least))
        refined = (_refined(rgb, (window + 0.5) * factor - 0.5, 2.5 * factor + 3) for window in windows)
        if len(markers := [corners for corners in refined if corners is not None]) > 1:
            raise InspectionError(f"there are {len(markers)} markers in the picture. Leave only one")
        if markers:
            return np.roll(markers[0], -markers[0].sum(1).argmin(), 0)
        if windows:
            complaint = "the marker's edges are not sharp and straight. Lay it flat, and hold the camera still"
        elif cut_off and least >= SATURATED:
            complaint = "the marker is cut off by the edge of the picture. Move back, or aim at it"
    raise InspectionError(complaint)


def _windows(coloured: Array) -> tuple[list[Array], bool]:
    """The four-sided holes that fill much of their frame, and whether an open frame meets the picture's edge."""
    coloured = cv2.morphologyEx(coloured, cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
    outlines, family = cv2.findContours(coloured, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    windows, cut_off = [], False
    for outline, (_, _, _, parent) in zip(outlines, family[0] if outlines else (), strict=True):
        if (area := cv2.contourArea(hull := cv2.convexHull(outline))) < LEAST_AREA:
            continue
        if parent < 0:
            at_edge = outline.min() == 0 or (outline[:, 0].max(0) + 1 == coloured.shape[::-1]).any()
            cut_off |= bool(at_edge and cv2.contourArea(outline) < 0.8 * area)
        elif len(hull) >= 4 and area > 0.1 * cv2.contourArea(outlines[parent]):
            corners = cv2.approxPolyN(hull.astype(np.float32), 4).reshape(-1, 2)
            if len(corners) == 4 and min(area, 1.3 * cv2.contourArea(outline)) > 0.93 * cv2.contourArea(corners):
                windows.append(corners if cv2.contourArea(corners, oriented=True) > 0 else corners[::-1])
    return windows, cut_off


def _refined(rgb: Array, corners: Array, reach: float) -> Array | None:
    """Later passes look evenly to both sides of the edge, which the first does not yet know."""
    for _ in range(5):
        lines = [_edge(rgb, start, end, reach) for start, end in zip(corners, np.roll(corners, -1, 0), strict=True)]
        if any(line is None for line in lines):
            return None
        crossings = np.cross(np.array(lines), np.roll(np.array(lines), 1, 0))
        before, corners = corners, crossings[:, :2] / crossings[:, 2:]
        if np.abs(corners - before).max() < reach / 10:
            return corners if ((corners >= 0) & (corners <= np.array(rgb.shape[1::-1]) - 1)).all() else None
    return None


def _edge(rgb: Array, start: Array, end: Array, reach: float) -> Array | None:
    """The line (a, b, c) on which the surface's colour has turned halfway into the frame's."""
    length = float(np.linalg.norm(end - start))
    along = (end - start) / length
    outward = np.array([along[1], -along[0]])
    feet = start + np.linspace(0.08, 0.92, PROFILES)[:, None] * (end - start)
    offsets, spacing = np.linspace(-reach, reach, 48, retstep=True)
    places = (feet[:, None] + offsets[:, None] * outward).astype(np.float32)
    left, top = np.floor(places.min((0, 1))).clip(0).astype(int)
    near = rgb[top : int(places[..., 1].max()) + 2, left : int(places[..., 0].max()) + 2]
    if not near.size:
        return None
    profiles = cv2.remap(
        near, places - np.array((left, top), np.float32), None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
    ).astype(float)
    surface, frame = profiles[:, :8].mean(1, keepdims=True), profiles[:, -8:].mean(1, keepdims=True)
    turned = ((profiles - surface) * (frame - surface)).sum(2) / (((frame - surface) ** 2).sum(2) + 1e-6)
    if (stepped := np.linalg.norm(frame - surface, axis=2)[:, 0] > LEAST_STEP).mean() < 0.6:
        return None  # on a plain colour, every profile would agree on its own middle
    if np.median(255 * np.ptp(frame, axis=2) / (frame.max(2) + 1)) < SATURATED:
        return None  # glare bleaches a stretch of a marker, and not all of it
    shift = reach + spacing / 2 - spacing * turned.sum(1)  # the area under a blurred step tells where it is

    position = np.linspace(-1, 1, PROFILES)
    half = PROFILES // 2
    slope = np.median((shift[half:] - shift[:half]) / (position[half:] - position[:half]))
    misses = np.abs(shift - slope * position - np.median(shift - slope * position))
    if (scatter := np.median(misses)) > max(0.5, LARGEST_SCATTER * length):
        return None
    good = (misses <= 3 * scatter + 0.05) & stepped
    fitted = np.polyval(np.polyfit(position[good], shift[good], 1), [-1, 1])
    ends = feet[[0, -1]] + fitted[:, None] * outward
    line: Array = np.cross([*ends[0], 1], [*ends[1], 1])
    return line
