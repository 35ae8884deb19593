"""The dense CRF beside pydensecrf2, on one thread each, with the usual parameters. It needs `pip install pydensecrf2`.

The pictures are scikit-image's photographs. The probabilities are coarse colour clusters with noise, enlarged.
"""

import itertools

import cv2
import numpy as np
import pydensecrf.densecrf
import skimage.data

from passline_plugins.crf import dense_crf
from timing import race


def pictures():
    astronaut, (left, right, _) = skimage.data.astronaut(), skimage.data.stereo_motorcycle()
    yield cv2.resize(astronaut, (256, 256), interpolation=cv2.INTER_AREA), 15
    yield left[:480, :640].copy(), 7
    photos = [
        astronaut,
        left,
        skimage.data.coffee(),
        skimage.data.rocket(),
        right[:, ::-1],
        skimage.data.immunohistochemistry(),
    ]
    crops = [crop for photo in photos for crop in (photo[:400, :400], photo[-400:, -400:])]
    yield np.vstack([np.hstack(crops[row : row + 4]) for row in (0, 4, 8)]), 3


def rough_probabilities(image, labels):
    height, width = image.shape[:2]
    small = cv2.resize(image, (width // 16, height // 16), interpolation=cv2.INTER_AREA).astype(np.float32)
    cv2.setRNGSeed(0)
    stop = (cv2.TERM_CRITERIA_MAX_ITER, 20, 0)
    clusters = cv2.kmeans(small.reshape(-1, 3), labels, None, stop, 1, cv2.KMEANS_PP_CENTERS)[1].reshape(
        small.shape[:2]
    )
    noise = np.random.default_rng(0).normal(0, 0.7, (labels, *clusters.shape))
    odds = np.exp([cv2.resize(2 * (clusters == label) + noise[label], (width, height)) for label in range(labels)])
    return (odds / odds.sum(0)).astype(np.float32)


def reference(image, probabilities):
    labels, height, width = probabilities.shape
    field = pydensecrf.densecrf.DenseCRF2D(width, height, labels)
    field.setUnaryEnergy(-np.log(probabilities.clip(1e-5)).reshape(labels, -1))
    field.addPairwiseGaussian(sxy=3, compat=3)
    field.addPairwiseBilateral(sxy=80, srgb=13, rgbim=image, compat=10)
    return np.array(field.inference(5)).reshape(probabilities.shape)


def agreement(theirs, ours):
    truth, found = theirs.argmax(0), ours.argmax(0)
    overlaps = [((found == n) & (truth == n)).sum() / ((found == n) | (truth == n)).sum() for n in np.unique(truth)[1:]]
    return f"{(found == truth).mean():.2%} equal, IoU {np.mean(overlaps):.3f}"


def main():
    cv2.setNumThreads(1)
    for (image, rounds), labels, grey in itertools.product(list(pictures()), (2, 4), (False, True)):
        ours = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) if grey else image
        theirs = cv2.cvtColor(ours, cv2.COLOR_GRAY2RGB) if grey else image
        contenders = {
            "reference": lambda chances, image=theirs: reference(image, chances),
            "default": lambda chances, image=ours: dense_crf(image, chances),
            "fast": lambda chances, image=ours: dense_crf(image, chances, fast=True),
        }
        chances = rough_probabilities(theirs, labels)
        times = race(contenders, [chances], rounds)
        truth = reference(theirs, chances)
        line = f"{image.shape[1]:4} x {image.shape[0]:<4} {'grey' if grey else 'colour':6} {labels} labels"
        line += f"  reference {1000 * np.median(times['reference']):5.0f} ms"
        for name in ("default", "fast"):
            speed = np.median(times["reference"] / times[name])
            line += f"  {name} {speed:4.1f}x, {agreement(truth, contenders[name](chances))}"
        print(line, flush=True)


if __name__ == "__main__":
    main()
