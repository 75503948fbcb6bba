import numpy as np
import pytest

import ridgeline
from ridgeline.generator.flow import random_flow
from ridgeline.generator.impression import touch
from ridgeline.generator.skin import CENTRE, grow_skin
from ridgeline.model.files import Model
from ridgeline.model.loaded import load_model
from ridgeline.papers.centred import Settings
from ridgeline.papers.classifiers import CENTRED
from ridgeline.papers.core import find_core
from ridgeline.papers.directions import memberships, read_directions
from ridgeline.papers.examples import generated_images, squares_of
from ridgeline.papers.perceptron import Perceptron, fully_connected
from ridgeline.papers.spectra import band_spectra, local_wiring
from ridgeline.papers.whole_print import WholePrintMatcher
from ridgeline.prints.geometry import cell_centres
from ridgeline_schemas.patterns import PATTERNS, Pattern

FOUR = (Pattern.ARCH, Pattern.LEFT_LOOP, Pattern.RIGHT_LOOP, Pattern.WHORL)


def ridges(degrees, period=8):
    """Straight ridges that run this many degrees anticlockwise from level."""
    across = (cell_centres((256, 256), 1) * np.exp(1j * np.radians(degrees))).imag
    return (128 + 100 * np.cos(2 * np.pi * across / period)).astype(np.float32)


def test_a_band_across_the_ridges_peaks_at_their_frequency():
    spectra = band_spectra(ridges(90), 4, 256)
    assert spectra.shape == (4, 256)
    assert (spectra[0, :128].argmax(), spectra[1, :128].argmax()) == (32, 23)  # 256 / 8, and that times cos 45 degrees
    assert spectra[2].max() < 0.01
    assert band_spectra(ridges(90), 8, 32)[0, :16].argmax() == 4


def test_the_1998_network_has_the_papers_overlapping_connections():
    first, second, output = local_wiring(4, 256)
    assert (first.shape, second.shape, output.shape) == ((2 * 128, 2 * 32), (1 * 64, 2 * 16), (5, 64))
    assert np.bincount(first.ravel()).min() >= 1 and len(np.intersect1d(first[50], first[51])) == 2 * 30
    assert set(first[200] // 256) == {2, 3}


def test_back_propagation_learns_what_no_line_separates():
    inputs = np.random.default_rng(0).uniform(-2, 2, (300, 2))
    inputs, wanted = np.c_[inputs, np.ones(300)], inputs.prod(1) > 0
    network = Perceptron.fit(fully_connected(3, 10, 2), inputs, np.eye(2)[wanted.astype(int)], 0)
    assert np.mean([network(each).argmax() for each in inputs] == wanted) > 0.9


@pytest.mark.parametrize(("degrees", "number"), [(90, 1), (0, 2), (30, 3), (60, 4), (120, 5), (150, 6)])
def test_the_direction_reader_numbers_ridges_as_the_paper_does(degrees, number):
    assert read_directions(ridges(degrees)).tolist() == [number] * 256


def test_a_count_belongs_to_the_two_nearest_fuzzy_sets():
    assert memberships(np.array([0, 49, 256])).tolist() == [[1, 0, 0, 0, 0], [0, 0.5, 0.5, 0, 0], [0, 0, 0, 0, 1]]


@pytest.fixture(scope="module")
def squares():
    reader = load_model(Model.find("papers")).extractor.reader
    return (
        squares_of(reader, generated_images((*FOUR, Pattern.TWIN_LOOP), 25, 0)),
        squares_of(reader, generated_images(FOUR, 15, 1)),
    )


@pytest.mark.parametrize("kind", CENTRED)
def test_each_classifier_does_far_better_than_chance_on_unseen_fingers(squares, kind, tmp_path):
    training, (unseen, patterns) = squares
    np.savez(tmp_path / "fitted.npz", **CENTRED[kind].fit(*training, Settings(values=64, neighbours=3)).arrays)
    classifier = CENTRED[kind](tmp_path / "fitted.npz")
    assert np.mean([PATTERNS[classifier.probabilities(each).argmax()] for each in unseen] == np.array(patterns)) > 0.5


def test_a_fuzzy_rule_needs_all_its_clauses_and_a_print_that_fires_none_is_other():
    rules = np.zeros((4, 6, 5))
    rules[3, :, 0], rules[3, 1] = 1, (0, 0, 0, 0, 1)  # An arch has very much of direction 2 and very few of the rest.
    fuzzy = CENTRED["direction-fuzzy"]({"rules": rules})
    squares = (ridges(0), ridges(90), np.r_[ridges(0)[:128], ridges(60)[128:]])
    assert [PATTERNS[fuzzy.probabilities(each).argmax()] for each in squares] == ["arch", "other", "other"]


def test_the_core_is_found_where_the_finger_has_it(loaded):
    misses = []
    for seed in range(7):
        flow = random_flow(np.random.default_rng(seed), Pattern.LEFT_LOOP)
        seen = touch(np.random.default_rng(seed), grow_skin(np.random.default_rng(seed), Pattern.LEFT_LOOP), 0.1)
        core = complex(flow.cores[0].real, flow.cores[0].imag * flow.elongation) + CENTRE
        reading = loaded.extractor.reader(seen.image)
        misses.append(abs(find_core(reading) + complex(*reading.origin) - seen.warp.to_image(np.array([core]))[0]))
    assert np.median(misses) < 20


@pytest.mark.parametrize("order", [1, 2])
def test_the_2013_score_is_the_minkowski_distance_of_256_blocks_of_63_ranks(loaded, fingers, order):
    matcher = WholePrintMatcher(order)
    first, second = (matcher.template(loaded.extractor.reader(image)) for image in fingers[2])
    assert np.sort(first.codes.reshape(256, 63))[100].tolist() == list(range(1, 64))
    distance = np.mean(np.abs(first.codes.astype(float) - second.codes) ** order) ** (1 / order)
    assert matcher.compare(first, second).raw == pytest.approx(-distance)


def test_the_papers_model_runs_through_the_same_gallery_and_router(labelled, fingers, tmp_path):
    gallery = ridgeline.Gallery(tmp_path / "gallery", model="papers")
    assert gallery.ingest(labelled / "enrol.csv").enrolled == 50
    shifted = np.roll(fingers[2][0], (16, 32), (0, 1))
    found = gallery.identify(shifted)
    assert found.subject == "002" and 50 <= found.searched.codes < 60
    assert found.candidates[0].score == ridgeline.verify(shifted, fingers[2][0], model="papers").score
    assert gallery.identify(fingers[55][0]).status == "no_match"
