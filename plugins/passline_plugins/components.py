"""Connected components, with the box and the size of each."""

import cv2
import numpy as np

from passline import Array


def components(pixels: Array) -> tuple[Array, Array]:
    """Which component owns each pixel, counting from 1, and for each a row of left, top, right, bottom and size.

    OpenCV's own statistics visit every pixel, and take five times as long as the labelling. These visit every run.
    """
    count, owners = cv2.connectedComponents(pixels)
    padded = cv2.copyMakeBorder(pixels, 0, 0, 1, 1, cv2.BORDER_CONSTANT).ravel()
    edges = (padded[1:] != padded[:-1]).nonzero()[0]
    rows, starts = np.divmod(edges[::2], pixels.shape[1] + 2)
    lengths = edges[1::2] - edges[::2]
    owner: Array = owners[rows, starts]

    left, top, right, bottom, size = stats = np.zeros((5, count), np.intp)
    stats[:2] = pixels.size
    np.minimum.at(left, owner, starts)
    np.minimum.at(top, owner, rows)
    np.maximum.at(right, owner, starts + lengths)
    np.maximum.at(bottom, owner, rows + 1)
    np.add.at(size, owner, lengths)
    return owners, stats.T[1:]
