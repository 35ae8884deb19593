"""Colours, surfaces and clutter for the generators of whole scenes. In all of them, 255 is white."""

import colorsys

import cv2
import numpy as np
from numpy.random import Generator

from passline import Array

from .photography import between, noise


def colour(random: Generator, darkest: float = 12, brightest: float = 245) -> Array:
    """Half are nearly grey, as most things in a workshop are."""
    saturation = random.uniform(0, 0.15 if random.random() < 0.5 else 1)
    return np.array(colorsys.hsv_to_rgb(random.random(), saturation, random.uniform(darkest, brightest)), np.float32)


def tinted(field: Array, rgb: Array) -> Array:
    """A grey field in a colour."""
    return cv2.merge([field * float(channel) for channel in rgb])


def lay(scene: Array, paint: Array, cover: Array) -> Array:
    """`paint` over the scene, as far as `cover` goes from 0 to 1."""
    return cv2.blendLinear(paint, scene, cover, 1 - cover)


def pattern(random: Generator, shape: tuple[int, ...]) -> Array:
    """A texture of mean 0 and spread about 1: grainy, cloudy, brushed, ribbed, woven or spotted."""
    kind = random.integers(6)
    if kind == 0:
        return noise(random, shape, between(random, 1, 5))
    if kind == 1:
        return noise(random, shape, between(random, 6, 80), octaves=3)
    if kind == 2:
        along, across = between(random, 20, 300), between(random, 1, 6)
        return noise(random, shape, (along, across) if random.random() < 0.5 else (across, along))
    if kind == 3:
        spots: Array = (noise(random, shape, between(random, 2, 14)) - random.uniform(0.5, 2)).clip(0, 0.4)
        spots -= spots.mean()
        return spots * float(random.choice((-6, 6)))
    y, x = (np.arange(side, dtype=np.float32) * (2 * np.pi / between(random, 4, 40)) for side in shape[:2])
    turn = random.uniform(0, np.pi) if random.random() < 0.5 else random.integers(2) * np.pi / 2
    cos, sin = float(np.cos(turn)), float(np.sin(turn))
    waves = np.sin(x * cos + y[:, None] * sin)
    if kind == 5:
        waves = waves * np.sin(x * sin - y[:, None] * cos) * 1.5
    ribs: Array = (waves * between(random, 1, 5)).clip(-1.3, 1.3)
    return ribs


def surface(random: Generator, shape: tuple[int, ...], rgb: Array, roughest: float = 0.2) -> Array:
    """A material of this colour."""
    cloud = noise(random, shape, max(shape[:2]) * random.uniform(0.2, 1)) * between(random, 0.01, 0.15)
    return tinted(np.exp(cloud + pattern(random, shape) * between(random, 0.008, roughest)), rgb)


def set_down(scene: Array, random: Generator, size: float, rgb: Array) -> None:
    """Add a thing of about this size anywhere: a plate, a wedge, a bar or a disc."""
    corners = np.exp(2j * np.pi * np.sort(random.random(random.integers(3, 7))))
    if (kind := random.random()) < 0.7:
        corners = np.exp(2j * np.pi * np.arange(0.5, sides := 4 if kind < 0.45 else 40) / sides)
    turn = np.exp(2j * np.pi * random.random()) if random.random() < 0.7 else 1
    corners = (corners.real + 1j * corners.imag * between(random, 0.08, 1.3)) * turn * size
    points = (np.column_stack([corners.real, corners.imag]) + random.uniform(0, scene.shape[1::-1])).astype(np.int32)
    corner = (points.min(0) - 1).clip(0)
    patch = scene[corner[1] : max(points[:, 1].max() + 2, 0), corner[0] : max(points[:, 0].max() + 2, 0)]
    if min(patch.shape[:2]) > 2:
        cover = cv2.fillPoly(np.zeros(patch.shape[:2], np.uint8), [points - corner], 255, cv2.LINE_AA)
        patch[:] = lay(patch, surface(random, patch.shape, rgb, 0.35), cover * np.float32(1 / 255))


def scratch(scene: Array, random: Generator, count: int) -> None:
    """Add specks, hairs and scratches."""
    for _ in range(count):
        strides = random.normal(0, 1, 2) + random.normal(0, 0.4, (4, 2))
        points = random.uniform(0, scene.shape[1::-1]) + strides.cumsum(0) * between(random, 0.1, 20)
        cv2.polylines(scene, [points.astype(np.int32)], False, colour(random).tolist(), int(random.integers(1, 3)))
