"""Where a gear's teeth belong, and which of them are sound."""

from typing import NamedTuple

import cv2
import numpy as np

from passline import Array

from .rim import ANGLES, RAYS, Rim

FEWEST_TEETH = 6
LEAST_PITCH, LEAST_HEIGHT = 4, 1  # pixels
FLAW, LEAST_DEPTH = 0.3, 0.55
"""Of the usual height: how far a sound tooth's tip may be from its neighbours', and how deep its gaps are at least."""
ACROSS, ALONG = 12, 20
"""The samples of one tooth's picture."""
LEAST_LIKENESS, LEAST_TIP = 0.7, 0.8


class Teeth(NamedTuple):
    """A row for each place where a tooth belongs."""

    angles: Array
    tips: Array
    roots: Array
    sound: Array
    whole: Array
    """Of the usual height above its own roots, though it may stand out of line, as on a gear with two tiers."""


def find_teeth(rim: Rim, solid: Array) -> Teeth:
    """The outline's spectrum says where teeth belong. It would not miss a broken one, so each place is looked at."""
    profile = rim.profile(solid)
    spectrum = np.fft.rfft(profile)
    strengths = np.abs(spectrum)
    # Teeth make one line in the spectrum, and a flaw makes a broad hump.
    lines = strengths - (np.roll(strengths, 2) + np.roll(strengths, -2)) / 2
    most = max(min(int(2 * np.pi * profile.mean() / LEAST_PITCH), RAYS // 6), FEWEST_TEETH)
    places = FEWEST_TEETH + int(lines[FEWEST_TEETH : most + 1].argmax())
    pitch = 2 * np.pi / places
    angles = np.arange(places) * pitch - np.angle(spectrum[places]) / places

    def middle(centres: Array, share: float) -> Array:
        around = centres[:, None] + np.linspace(-0.25, 0.25, 21) * pitch
        return np.quantile(np.interp(around, ANGLES, profile, period=2 * np.pi), share, axis=1)

    tips, before = middle(angles, 0.85), middle(angles - pitch / 2, 0.15)
    after = np.roll(before, -1)
    heights = tips - np.maximum(before, after)
    usual = np.quantile(heights, 0.7)
    # Tips are compared, and not heights, since a gear's thickness hides the bottom of the gaps on one side.
    drops = _beside(tips) - tips
    # The rim was fitted to the tips, so it bends towards a row of worn ones. Their roots give them away.
    rises = tips - (before + after) / 2
    short = (drops > FLAW * usual) | ((drops > FLAW / 2 * usual) & (_beside(rises) - rises > FLAW * usual))
    sound = ~short & (drops > -FLAW * usual) & (heights > LEAST_DEPTH * usual)
    sound &= usual >= max(LEAST_HEIGHT, 0.1 * pitch * profile.mean())
    whole = (np.abs(rises - (full := np.quantile(rises, 0.7))) < FLAW * full) & (heights > LEAST_DEPTH * usual)
    return Teeth(angles, tips, (before + after) / 2, sound, whole)


def like_neighbours(rim: Rim, teeth: Teeth, pixels: Array) -> Array:
    """Which teeth look, up to their tips, like those on both sides. A picture shows what a coarse outline blurs."""
    places, middle = len(teeth.angles), np.median(teeth.tips + teeth.roots) / 2
    pitch = 2 * np.pi / places
    angles = teeth.angles[0] + pitch * ((np.arange(places * ACROSS) + 0.5) / ACROSS - 0.5)
    radii = middle * (1 + pitch * np.linspace(-0.4, 0.7, ALONG))
    smooth = cv2.blur(pixels, (max(round(pitch * middle / ACROSS), 1) | 1,) * 2)
    looks = rim.unrolled(smooth, angles, radii, cv2.BORDER_REPLICATE).astype(np.float32)
    looks = looks.reshape(places, ACROSS, ALONG, -1)
    looks -= looks.mean(1, keepdims=True)
    alike = np.ones(places, bool)
    for side in 1, -1:
        usual = np.median([np.roll(looks, side * away, 0) for away in (1, 2, 3)], 0)
        shared, own, expected = (
            np.einsum("tarc,tarc->tr", a, b) for a, b in ((looks, usual), (looks, looks), (usual, usual))
        )
        toothed = expected > 0.2 * expected.max(1, keepdims=True)
        outer = toothed & (toothed.cumsum(1) > 0.65 * toothed.sum(1, keepdims=True))
        gain, tip_gain = ((shared * rows).sum(1) / ((expected * rows).sum(1) + 1) for rows in (toothed, outer))
        likeness = (shared * toothed).sum(1) / np.sqrt((own * toothed).sum(1) * (expected * toothed).sum(1) + 1)
        alike &= (likeness > LEAST_LIKENESS) & (gain > 0.4) & (tip_gain > LEAST_TIP * gain)
    return alike


def _beside(values: Array) -> Array:
    """What is usual next to each tooth, on the higher side, so that a row of worn teeth shows at its ends."""
    highest: Array = np.max([np.median([np.roll(values, side * away) for away in (1, 2, 3)], 0) for side in (1, -1)], 0)
    return highest
