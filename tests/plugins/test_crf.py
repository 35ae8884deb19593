import os
import pickle
import subprocess
import sys

import cv2
import numpy as np
import pytest

from passline import InspectionError, Mask, percent, read_frame, testing
from passline_plugins.crf import crf, dense_crf
from support import colour_model, needs_gpu, recipe_text

USUAL = {"spatial_sigma": 3, "spatial_weight": 3, "bilateral_sigma": 80, "colour_sigma": 13, "bilateral_weight": 10}


@pytest.fixture(params=["exact", "fast", "cuda"])
def way(request):
    if request.param == "cuda":
        needs_gpu()
    return {"fast": request.param == "fast", "cuda": request.param == "cuda"}


def brute_force(image, chances, spatial_sigma, spatial_weight, bilateral_sigma, colour_sigma, bilateral_weight):
    """Mean field with every pair of pixels written out."""
    place = np.indices(image.shape[:2]).reshape(2, -1).T
    colour = np.broadcast_to(image.reshape(len(place), -1), (len(place), 3))

    def kernel(features):
        pairs = np.exp(-((features[:, None] - features) ** 2).sum(2) / 2)
        return pairs / np.sqrt(np.outer(pairs.sum(0), pairs.sum(0)))

    pull = spatial_weight * kernel(place / spatial_sigma)
    pull += bilateral_weight * kernel(np.hstack([place / bilateral_sigma, colour / colour_sigma]))
    beliefs = prior = chances.reshape(len(chances), -1)
    for _ in range(5):
        beliefs = prior * np.exp(beliefs @ pull)
        beliefs /= beliefs.sum(0)
    return beliefs.reshape(chances.shape)


def patches(labels, shape, grey=False, seed=0):
    """A noisy picture of one patch for each label, with probabilities that are often wrong."""
    random = np.random.default_rng(seed)
    truth = np.arange(shape[1]) * labels // shape[1] * np.ones((shape[0], 1), int)
    colours = random.uniform(20, 235, (labels, 3))
    colours[:, 0] = np.linspace(20, 235, labels)  # two patches of one grey would be a tie, which any rounding decides
    image = (colours[truth] + random.normal(0, 4, (*shape, 3))).clip(0, 255).astype(np.uint8)
    odds = np.exp((truth == np.arange(labels)[:, None, None]) + random.normal(0, 1, (labels, *shape)))
    return image[..., 0] if grey else image, odds / odds.sum(0)


@pytest.mark.parametrize("grey", [False, True])
@pytest.mark.parametrize(("labels", "shape"), [(2, (20, 31)), (3, (17, 24)), (6, (25, 30))])
@pytest.mark.parametrize(
    "settings", [USUAL, dict(zip(USUAL, (1, 0.7, 8, 20, 1.2), strict=True))], ids=["usual", "weak"]
)
def test_it_is_mean_field(labels, shape, grey, way, settings):
    image, chances = patches(labels, shape, grey)
    found, exact = dense_crf(image, chances, **way, **settings), brute_force(image, chances, **settings)
    assert np.abs(found - exact).mean() < np.abs(chances - exact).mean() / 10
    assert (found.argmax(0) == exact.argmax(0)).mean() > 0.95
    assert found.sum(0) == pytest.approx(1, abs=1e-5)


def test_without_the_lattice_it_is_exact(way):
    image, chances = patches(3, (15, 16))
    settings = USUAL | {"spatial_sigma": 1.5, "spatial_weight": 1, "bilateral_weight": 0}
    exact = brute_force(image, chances, **settings)
    assert dense_crf(image, chances, **way, **settings) == pytest.approx(exact, abs=0.002)


@pytest.mark.parametrize("number", [1, 2, 3])
def test_it_gives_the_reference_implementations_own_results(data, number, way):
    image, rough, theirs = (read_frame(data / f"dense-crf/{kind}{number}.png").pixels for kind in ("im", "anno", "out"))
    colours = [colour for colour in np.unique(rough.reshape(-1, 3), axis=0) if colour.any()]
    marked = np.array([(rough == colour).all(2) for colour in colours])
    chances = np.where(marked.any(0), np.where(marked, 0.7, 0.3 / (len(colours) - 1)), 1 / len(colours))
    assert (np.array(colours)[dense_crf(image, chances, cuda=way["cuda"]).argmax(0)] == theirs).all(2).mean() > 0.99


@pytest.mark.parametrize("shape", [(1, 1), (1, 700), (3, 2)])
@pytest.mark.parametrize("sigma", [0.1, 1e4])
def test_odd_shapes_and_sigmas_keep_certainty(shape, sigma, way):
    image = np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8)
    chances = np.stack([np.zeros(shape), np.ones(shape)])
    sigmas = dict.fromkeys(["spatial_sigma", "bilateral_sigma", "colour_sigma"], sigma)
    assert dense_crf(image, chances, **way, bilateral_weight=47, **sigmas)[1] == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize(
    ("spoil", "settings", "complaint"),
    [
        (lambda image, p: (image, np.where(p == p.max(), np.nan, p)), {}, "NaN"),
        (lambda image, p: (image, p.transpose(1, 2, 0)), {}, r"need \(labels, 8, 9\)"),
        (lambda image, p: (image, p[:1]), {}, "2 to 256 labels"),
        (lambda image, p: (image, np.log(p)), {}, "logits"),
        (lambda image, p: (image, 0 * p), {}, "add up to 1"),
        (lambda image, p: (image / 255, p), {}, "8-bit"),
        (lambda image, p: (image, p), {"colour_sigma": 0}, "sigma"),
        (lambda image, p: (image, p), {"bilateral_weight": np.nan}, "weights"),
    ],
)
def test_bad_input_is_refused(spoil, settings, complaint, way):
    with pytest.raises(InspectionError, match=complaint):
        dense_crf(*spoil(*patches(2, (8, 9))), **way, **settings)


@pytest.mark.parametrize(("labels", "sigma"), [(2, 80), (5, 80), (2, 2), (3, 80)])
def test_cuda_gives_the_cpus_beliefs_and_the_same_each_time(labels, sigma):
    needs_gpu()
    image, chances = patches(labels, (301, 403), seed=labels)
    settings = {"bilateral_sigma": sigma, "colour_sigma": sigma / 6, "spatial_weight": 1, "bilateral_weight": 2}
    first, second = (dense_crf(image, chances, cuda=True, **settings) for _ in range(2))
    assert np.array_equal(first, second)
    assert np.abs(first - dense_crf(image, chances, **settings)).mean() < 1e-4


def texture(size=160):
    return cv2.GaussianBlur(np.random.default_rng(0).normal(120, 25, (size, size)), (0, 0), 1)


@pytest.mark.parametrize("mode", ["exact", "fast"])
def test_the_step_fits_a_rough_mask_to_its_edges_and_drops_specks(mode):
    truth = cv2.circle(np.zeros((160, 160), np.uint8), (80, 80), 40, 1, -1)
    rough = cv2.rectangle(np.zeros_like(truth), (46, 44), (118, 116), 1, -1)
    rough[::23, ::17] = 1
    refined = testing.check_step(crf, testing.image(texture() + 80 * truth), testing.mask(rough), mode=mode)
    assert (refined.pixels != truth).sum() < (rough != truth).sum() / 20


@pytest.mark.parametrize("contrast", [0, 20, 50])
def test_a_two_pixel_scratch_and_a_faint_pit_survive_the_defaults(contrast):
    found = np.zeros((160, 160), np.uint8)
    found[70:72, 20:140], found[20:27, 20:27] = 1, 2
    image, mask = testing.image(texture() - contrast * (found > 0)), testing.mask(found, labels=["scratch", "pit"])
    refined = crf(image, mask).pixels
    assert (refined[found == 1] == 1).all()
    assert (refined[found == 2] == 2).mean() >= 0.5
    assert contrast or not crf(image, mask, spare=0).pixels.any()


def test_in_a_recipe_it_refines_each_region_in_its_place():
    steps = """capture: {scale: 0.1 mm/px}, threshold: {keep: bright, level: 150}, blobs: {min_area: 1 mm2},
        {each: blobs, do: [{crop: {margin: 1 mm}}, {threshold: {keep: bright, level: 150}},
        {crf: {mode: fast, bilateral_sigma: 2 mm}}]}, area"""
    pixels = texture() / 2
    pixels[20:50, 20:50] = pixels[100:120, 90:130] = 200
    part = testing.inspect_with(recipe_text(steps), pixels.astype(np.uint8))
    assert part.measurements["area"].to("mm2") == pytest.approx(17)


def test_a_confidence_that_believes_the_opposite_is_refused():
    with pytest.raises(InspectionError, match="between 50 %"):
        crf(testing.image(texture()), testing.mask(texture() > 0), confidence=percent(30))


def test_it_needs_no_compiler(tmp_path):
    script = """if True:
        import numpy as np
        from passline_plugins.crf import dense_crf
        print(dense_crf(np.zeros((8, 8), np.uint8), np.full((2, 8, 8), 0.5)).sum().round())
    """
    bare = os.environ | {"PATH": "", "CC": "", "NUMBA_CACHE_DIR": str(tmp_path)}
    assert subprocess.check_output([sys.executable, "-c", script], env=bare, text=True) == "64.0\n"


def with_rust(steps, *blues):
    """Squares of 6 px on white. `colour_model` sees rust at a blue below 100, the more surely the lower it is."""
    pixels = np.full((70, 90, 3), 255, np.uint8)
    for index, blue in enumerate(blues):
        pixels[40:46, 10 + 25 * index : 16 + 25 * index, 2] = blue
    return testing.inspect_with(recipe_text(f"capture: {{allow_blank: true}}, {steps}"), pixels).results


def test_after_segment_it_keeps_what_the_model_is_sure_of_and_drops_what_it_doubts():
    steps = f"segment: {{model: {colour_model().resolve()}}}, crf: {{spare: 0, colour_sigma: 1000"
    soft, hard = (with_rust(steps + rest, 0, 98) for rest in ("}", ", confidence: 70 %}"))
    assert soft["segment"].pixels[43, [13, 38]].tolist() == [1, 1]
    assert soft["crf"].pixels[43, [13, 38]].tolist() == [1, 0]
    assert not hard["crf"].pixels.any()
    assert type(pickle.loads(pickle.dumps(soft["segment"]))) is Mask


def test_the_probabilities_are_even_at_the_threshold_and_made_only_for_a_crf():
    steps = f"segment: {{model: {colour_model().resolve()}, confidence: 10 %}}"
    plain, soft = (with_rust(steps + rest, 100, 140) for rest in ("", ", crf: {spare: 0}"))
    assert type(plain["segment"]) is Mask
    assert np.array_equal(plain["segment"].pixels, soft["segment"].pixels)
    odds = 9 * np.exp([0, -4])
    assert soft["segment"].probabilities[1, 43, [13, 38]] == pytest.approx(odds / (1 + odds), abs=0.02)
    assert soft["crf"].pixels[43, [13, 38]].tolist() == [1, 0]
