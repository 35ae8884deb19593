"""The dense CRF as a function of plain arrays."""

import numpy as np

from passline import Array, InspectionError

MOST_VALUES = 200_000_000
MOST_WEIGHT = 50
LEAST_SIGMA = 0.1


def dense_crf(
    image: Array,
    probabilities: Array,
    *,
    iterations: int = 5,
    spatial_sigma: float = 3,
    spatial_weight: float = 3,
    bilateral_sigma: float = 80,
    colour_sigma: float = 13,
    bilateral_weight: float = 10,
    fast: bool = False,
    cuda: bool = False,
) -> Array:
    """Refine `probabilities` of shape (labels, height, width) by an 8-bit grey or RGB `image`.

    The defaults are those of the literature, which erase thin and faint defects. `fast` groups similar pixels.
    `cuda` runs it on the GPU, where there is no need for `fast`.
    """
    image, chances = np.ascontiguousarray(image), np.ascontiguousarray(probabilities, np.float32).view()
    _check_shapes(image, chances)
    if not all(LEAST_SIGMA <= sigma <= 1e6 for sigma in (spatial_sigma, bilateral_sigma, colour_sigma)):
        raise InspectionError(f"each sigma must lie between {LEAST_SIGMA} and a million")
    if not (
        min(iterations, spatial_weight, bilateral_weight) >= 0 and spatial_weight + bilateral_weight <= MOST_WEIGHT
    ):
        raise InspectionError(
            f"iterations and weights cannot be negative, and the weights add up to {MOST_WEIGHT} at most"
        )
    kernels = (spatial_sigma, spatial_weight), (bilateral_sigma, colour_sigma, bilateral_weight)
    if cuda:
        from . import on_cuda

        return on_cuda.infer(image, chances, iterations, *kernels, lambda: _check_values(chances))
    from . import mean_field

    _check_values(chances)
    chances.flags.writeable = False  # or the kernels would be compiled a second time
    return mean_field.infer(image, chances, iterations, *kernels, fast)


def _check_shapes(image: Array, chances: Array) -> None:
    if image.dtype != np.uint8 or image.ndim < 2 or image.shape[2:] not in ((), (3,)) or not image.size:
        raise InspectionError(f"the image must be 8-bit grey or RGB, not {image.dtype} of shape {image.shape}")
    if chances.shape[1:] != image.shape[:2] or not 2 <= len(chances) <= 256:
        wanted = f"(labels, {image.shape[0]}, {image.shape[1]}), with 2 to 256 labels"
        raise InspectionError(f"the probabilities have the shape {chances.shape}, and need {wanted}")
    if chances.size > MOST_VALUES:
        raise InspectionError(f"labels times pixels may be {MOST_VALUES // 10**6} million at most. Crop the picture")


def _check_values(chances: Array) -> None:
    """Bad probabilities would give an empty mask, and that passes every part."""
    totals = chances.sum(0)
    lowest, highest = totals.min(), totals.max()
    if not np.isfinite([lowest, highest]).all():
        raise InspectionError("the probabilities hold NaN or infinite values")
    if lowest < 0.98 or highest > 1.02 or chances.min() < -1e-6:
        raise InspectionError("each pixel's probabilities must be positive and add up to 1. Are these logits?")
