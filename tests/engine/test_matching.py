import itertools

import cv2
import numpy as np
import pytest

import ridgeline
from ridgeline.generator.warp import random_warp
from ridgeline.matching.minkowski import minkowski
from ridgeline.prints.geometry import sample


@pytest.mark.parametrize("order", [1, 2, 3.5])
@pytest.mark.parametrize("length", [100, 256, 600])
def test_minkowski_distances_equal_the_formula(order, length):
    first, second = (np.random.default_rng(n).integers(256, size=(2 * n, length), dtype=np.uint8)[::2] for n in (3, 5))
    expected = np.mean(np.abs(first[:, None].astype(float) - second) ** order, 2) ** (1 / order)
    assert minkowski(first, second, order) == pytest.approx(expected, rel=1e-5)


def test_mates_match_with_the_same_score_either_way_round(fingers):
    for first, second in fingers[:6]:
        assert ridgeline.verify(first, second).match
        assert ridgeline.verify(first, second).score == ridgeline.verify(second, first).score


def test_strangers_reach_a_score_no_more_often_than_it_says(fingers, loaded):
    templates = [loaded.extractor.template(loaded.extractor.reader(images[0])) for images in fingers]
    scores = np.array([loaded.scorer.score(*pair) for pair in itertools.combinations(templates, 2)])
    assert 0.005 < np.mean(scores >= 10) < 0.15
    assert np.mean(scores >= 20) < 0.02
    assert scores.max() < 50


@pytest.mark.parametrize("degrees", [17, 40, 90, 135, 180, 233, 300])
def test_a_print_turned_by_any_angle_finds_its_mate(gallery, fingers, degrees):
    for n in range(6):
        image = np.pad(fingers[n][1], ((60, 60), (108, 108)), constant_values=255)
        turn = cv2.getRotationMatrix2D((284, 284), degrees, 1)
        assert gallery.identify(cv2.warpAffine(image, turn, (568, 568), borderValue=255)).subject == f"{n:03d}"


def test_a_print_pushed_hard_sideways_finds_its_mate(gallery, fingers):
    rng = np.random.default_rng(0)
    for n in range(6, 16):
        image = fingers[n][1]
        warp = random_warp(rng, image.shape, 176 + 224j, 0, distortion=3.5)
        assert gallery.identify(255 - sample(255 - image, warp.skin_map(image.shape))).subject == f"{n:03d}"


def test_a_negative_image_scores_about_as_the_positive_does(fingers):
    for first, second in fingers[:4]:
        assert ridgeline.verify(first, 255 - second).score == pytest.approx(
            ridgeline.verify(first, second).score, rel=0.2
        )


def test_a_mirror_image_does_not_match(fingers):
    assert not any(ridgeline.verify(image, image[:, ::-1]).match for image, _ in fingers[:12])


@pytest.mark.parametrize("fmr", [0, 1, -0.1, float("nan")])
def test_a_rate_outside_zero_to_one_is_refused(fingers, fmr):
    with pytest.raises(ridgeline.RidgelineError, match="fmr must lie between 0 and 1"):
        ridgeline.verify(*fingers[0], fmr=fmr)
