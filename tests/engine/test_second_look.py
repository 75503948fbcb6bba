"""The second look at doubtful pairs."""

import itertools

import numpy as np
import pytest

from ridgeline.generator.impression import touch
from ridgeline.generator.skin import grow_skin
from ridgeline.matching import second_look
from ridgeline.matching.evidence import gather
from ridgeline.model.files import Model
from ridgeline.model.loaded import load_model
from ridgeline_schemas.patterns import PATTERNS


@pytest.fixture(scope="module")
def template(loaded):
    return lambda image: loaded.extractor.template(loaded.extractor.reader(np.ascontiguousarray(image)))


@pytest.fixture(scope="module")
def twins(template):
    """Four families of three fingers, which differ only in their minutiae."""
    rng = np.random.default_rng(5)
    families = ([grow_skin(np.random.default_rng(n), PATTERNS[n], rng) for _ in range(3)] for n in range(4))
    return [[template(touch(rng, skin, 0.1).image) for skin in family] for family in families]


def winding(first, second):
    """For each cell of the overlap, how much the phase difference winds."""
    planes = second_look.planes(gather(first, second, 1).overlay)
    turns = np.hypot(planes[..., second_look.WINDING_X], planes[..., second_look.WINDING_Y])
    return turns.sum() / planes[..., second_look.SEEN].sum()


def test_the_phase_winds_between_twins_but_hardly_between_mates(template, fingers, twins):
    of_mates = [winding(*map(template, images)) for images in fingers[:4]]
    assert winding(twins[0][0], twins[0][0]) == 0
    assert 2 * np.mean(of_mates) < np.mean([winding(*family[:2]) for family in twins])


def test_a_negative_image_gives_the_same_maps(template, fingers):
    first, second = fingers[0]
    plain, negative = (
        second_look.planes(gather(template(first[100:300]), template(each), 1).overlay)[..., second_look.IN_PHASE].sum()
        for each in (second, 255 - second)
    )
    assert negative == pytest.approx(plain, rel=0.1) and plain > 100


def test_twins_stay_far_under_a_nations_threshold(loaded, twins):
    assert max(loaded.scorer.score(*pair) for family in twins for pair in itertools.combinations(family, 2)) < 60


def test_it_raises_fragments_of_mates_but_not_twins_and_is_the_same_either_way_round(loaded, template, fingers, twins):
    model = Model.find()
    without = load_model(model.changed(matcher_files=model.spec.matcher_files[:-1])).scorer
    of_twins = [pair for family in twins for pair in itertools.combinations(family, 2)]
    of_fragments = [(template(first[150:300, 100:250]), template(second)) for first, second in fingers[:8]]
    scores = np.array([(loaded.scorer.score(*pair), without.score(*pair)) for pair in of_fragments + of_twins])
    gains = scores[:, 0] - scores[:, 1]
    assert gains[:8].mean() > 0 >= gains[8:].max()
    assert scores[:, 0].tolist() == [loaded.scorer.score(*pair[::-1]) for pair in of_fragments + of_twins]


def test_it_lowers_a_score_in_full_and_raises_it_by_a_third():
    assert (second_look.revised(10, 4), second_look.revised(10, 16)) == (4, pytest.approx(12))
