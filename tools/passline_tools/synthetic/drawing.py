"""Outlines as complex numbers, x + iy, and textures at an angle."""

import cv2
import numpy as np

from passline import Array


def rounded_square(squareness: float, points: int) -> Array:
    """An outline two wide around zero. A `squareness` of 2 makes it a circle."""
    rays = np.exp(2j * np.pi * np.arange(points) / points)
    outline: Array = rays / (abs(rays.real) ** squareness + abs(rays.imag) ** squareness) ** (1 / squareness)
    return outline


def sixteenths(outline: Array) -> list[Array]:
    """For OpenCV's drawing with `shift=4`."""
    return [(16 * np.column_stack([outline.real, outline.imag])).astype(np.int32)]


def turned(field: Array, degrees: float) -> Array:
    """A square field, turned about its middle."""
    turn = cv2.getRotationMatrix2D((len(field) / 2, len(field) / 2), degrees, 1)
    return cv2.warpAffine(field, turn, field.shape, borderMode=cv2.BORDER_REFLECT)
