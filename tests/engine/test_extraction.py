import cv2
import numpy as np
import pytest

import ridgeline
from ridgeline.extraction.frequency import ridge_frequency
from ridgeline.extraction.ordinal import ordinal_dct
from ridgeline.extraction.reader import RidgeReader
from ridgeline.generator.impression import touch
from ridgeline.generator.skin import grow_skin
from ridgeline.model.files import Model
from ridgeline.prints.geometry import cell_centres, positions
from ridgeline.prints.template import Template
from ridgeline.runtime import fourier
from ridgeline_schemas.patterns import PATTERNS, Pattern


def test_ordinal_dct_gives_the_signed_ranks_of_the_ac_magnitudes():
    patches = np.random.default_rng(0).normal(size=(3, 16, 16)).astype(np.float32)
    coefficients = cv2.dct(patches[2, :8, 8:].copy()).ravel()[1:]
    expected = (np.abs(coefficients).argsort().argsort() + 1) * np.sign(coefficients)
    assert ordinal_dct(patches)[2, 1].tolist() == expected.tolist()


def test_a_block_has_the_same_dct_alone_and_in_a_batch():
    blocks = np.random.default_rng(0).normal(size=(500, 8, 8)).astype(np.float32)
    assert np.array_equal(fourier.dct(blocks)[333], fourier.dct(blocks[333:334])[0])


@pytest.mark.parametrize("period", [7, 9, 12])
def test_ridge_frequency_is_that_of_a_plane_wave(period):
    ridges = np.cos(2 * np.pi * (cell_centres((64, 64), 2) * np.exp(0.6j)).real / period).astype(np.float32)
    assert 1 / ridge_frequency(ridges)[4, 4] == pytest.approx(period, rel=0.05)


def test_the_minutiae_found_are_those_that_the_finger_has(loaded):
    rng = np.random.default_rng(2)
    skin = grow_skin(rng, Pattern.WHORL)
    seen = touch(rng, skin, 0.1)
    reading, truth = loaded.extractor.reader(seen.image), seen.warp.image_minutiae(skin.minutiae)
    found = reading.field.minutiae
    close = np.abs(positions(found)[:, None] + complex(*reading.origin) - positions(truth)) < 6
    assert len(found) > 25
    assert (close & (np.cos(found[:, None, 2] - truth[:, 2]) > 0.9)).any(1).mean() > 0.8


def test_only_a_hard_print_is_read_by_the_large_network_too(fingers):
    small, large = (Model.find().folder / name for name in Model.find().ridge_files)
    clear = fingers[2][0]
    noisy = np.clip(clear + np.random.default_rng(0).normal(0, 130, clear.shape), 0, 255).astype(np.uint8)
    hard = cv2.GaussianBlur(noisy, (0, 0), 2), np.where(clear > cv2.blur(clear, (17, 17)) - 4, 255, 0).astype(np.uint8)
    for image, taken, other in ((clear, small, large), *((each, large, small) for each in hard)):
        both, wanted, unwanted = (RidgeReader(each)(image).field.ridges for each in ([small, large], [taken], [other]))
        assert np.abs(both - wanted).mean() < 0.3 * np.abs(both - unwanted).mean()


@pytest.mark.parametrize(("bits", "values"), [(2, 256), (8, 63)])
def test_a_template_gives_back_what_was_stored(bits, values):
    rng = np.random.default_rng(0)
    anchors = rng.uniform(0, (3000, 3000, 6.2, 1), (7, 4)).astype(np.float32)
    codes = rng.integers(1 << bits, size=(7, values), dtype=np.uint8)
    waves = (rng.integers(1 << 16, size=(5, 9)) * rng.integers(2, size=(5, 9))).astype(np.uint16)
    loaded = Template.load(Template.build(anchors, codes, bits, waves).stored)
    assert np.array_equal(loaded.codes, codes) and np.array_equal(loaded.waves, waves)
    assert (np.abs(loaded.anchors - anchors) < (0.13, 0.13, 0.013, 0.003)).all()


def test_generated_prints_get_their_true_class(fingers):
    right = [ridgeline.classify(images[0]).pattern == PATTERNS[n % 6] for n, images in enumerate(fingers)]
    assert np.mean(right) >= 0.8


def test_a_fragment_has_a_lower_quality_than_its_print(fingers):
    for image, _ in fingers[2:6]:
        assert ridgeline.classify(image[140:310, 90:260]).quality < ridgeline.classify(image).quality - 15


def not_prints():
    rng = np.random.default_rng(0)
    yield "black", np.zeros((400, 400), np.uint8)
    yield "white", np.full((400, 400), 255, np.uint8)
    yield "gradient", np.tile(np.arange(400) * 255 // 400, (400, 1)).astype(np.uint8)
    yield "one pixel", np.zeros((1, 1), np.uint8)
    yield "stripes", (128 + 100 * np.sin(np.arange(400) * 0.7) * np.ones((400, 1))).astype(np.uint8)
    yield "uniform noise", rng.integers(256, size=(500, 500), dtype=np.uint8)
    yield "large noise", rng.integers(256, size=(1500, 1500), dtype=np.uint8)
    yield "binary noise", rng.random((500, 500)) < 0.5
    for sigma in (1, 2, 3):
        yield f"noise blurred by {sigma}", cv2.GaussianBlur(rng.normal(size=(500, 500)), (0, 0), sigma)


@pytest.mark.parametrize("image", [pytest.param(image, id=name) for name, image in not_prints()])
def test_what_is_not_a_print_is_unusable_and_matches_nothing(gallery, image):
    found = gallery.identify(image)
    assert (found.status, found.candidates) == ("unusable", ())
    assert found.reason
    assert not ridgeline.verify(image, image).match
