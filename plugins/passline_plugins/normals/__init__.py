"""Photometric stereo: the slope of a surface from its pictures under several lights."""

import numpy as np

from passline import Array, Image, InspectionError, Label, Views, step

LEAST_SPREAD = 0.05
"""Lights closer to one plane than this would turn a grey level of noise into degrees of slope."""


@step
def normals(
    views: Views, *, directions: dict[Label, tuple[float, float, float]], strengths: dict[Label, float] | None = None
) -> Image:
    """The surface's normal as a colour: red for right, green for up and blue for towards the camera, 128 being zero.

    `directions` point from the part to three or more lights, on those axes. `strengths` are 1 unless given.
    """
    if unknown := [light for light in (*directions, *(strengths or ())) if light not in views]:
        raise InspectionError(f"there is no light '{unknown[0]}'. Choose from: {', '.join(views)}")
    gains = [(strengths or {}).get(light, 1) for light in directions]
    pictures = np.array([views[light].grey for light in directions])
    found = surface_normals(pictures, np.array(list(directions.values())), np.array(gains))
    return Image((127.5 * found + 128).astype(np.uint8), next(iter(views.values())).grid)


def surface_normals(pictures: Array, directions: Array, strengths: Array) -> Array:
    """Unit normals (height, width, 3) from grey pictures (lights, height, width) of 8 or 16 bits. Zero where unlit."""
    from .solving import solve

    lengths = np.linalg.norm(directions, axis=-1, keepdims=True)
    if len(directions) < 3 or not lengths.all() or np.linalg.svd(directions / lengths)[1][2] < LEAST_SPREAD:
        raise InspectionError("normals need three or more lights that do not lie in one plane with the part")
    if not (strengths > 0).all():
        raise InspectionError("a light's strength must be more than zero")
    lights, height, width = pictures.shape
    units, gains = (directions / lengths).astype(np.float32), (1 / strengths).astype(np.float32)
    found = solve(pictures.reshape(lights, -1), np.iinfo(pictures.dtype).max, units, gains)
    return found.reshape(height, width, 3)
