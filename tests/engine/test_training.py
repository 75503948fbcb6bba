from dataclasses import replace

import numpy as np
import pytest

pytest.importorskip("torch", reason="needs the train extra: make install-all")

import torch

from ridgeline.evaluation.impostors import Impostors
from ridgeline.extraction import field
from ridgeline.extraction.contrast import normalise
from ridgeline.generator.flow import random_flow
from ridgeline.matching.evidence import gather
from ridgeline.matching.second_look import planes
from ridgeline.model.calibration import Calibration
from ridgeline.model.files import BUILT_IN
from ridgeline.runtime.networks import Network
from ridgeline.training import scorer, second_look
from ridgeline.training.calibrate import fit_calibration
from ridgeline.training.corpus import as_examined
from ridgeline.training.ridge_network import fit_small_network
from ridgeline_schemas.patterns import Pattern


def test_a_calibration_gives_each_kind_of_pair_the_same_error_rate():
    rng = np.random.default_rng(0)

    def strangers(large):
        raw = rng.exponential(1 + large, 60_000) + 3 * large
        return Impostors(np.empty((len(raw), 2)), raw, np.full((len(raw), 1), large))

    calibration = Calibration(fit_calibration([strangers(0.0), strangers(1.0)]))
    for unseen in (strangers(0.0), strangers(1.0)):
        assert 0.0004 < np.mean(calibration.score(unseen.raw, unseen.conditions) >= 30) < 0.0015
    assert 65 < calibration.score(9 * np.log(10), np.zeros(1)) < 90  # One in a billion is put at no rarer than that.


def test_a_tail_that_lengthens_at_its_end_is_carried_on_at_that_length():
    raw = np.random.default_rng(0).exponential(1, 100_000)
    raw += 3 * np.maximum(raw - np.sort(raw)[-30], 0)
    calibration = Calibration(fit_calibration([Impostors(np.zeros((len(raw), 2)), raw, np.zeros((len(raw), 0)))]))
    low, high = (calibration.score(each, np.zeros(0)) for each in (20, 20 + 4 * np.log(10)))
    assert high - low == pytest.approx(10, rel=0.35)


def test_a_few_steps_teach_the_small_ridge_network_where_ridges_are(fingers, loaded, tmp_path):
    fit_small_network(BUILT_IN / "ridges.onnx", [fingers[0][0], fingers[1][0]], 50, 0, tmp_path / "ridges.onnx")
    reading = loaded.extractor.reader(fingers[2][0])
    learned = field.read_maps(Network(tmp_path / "ridges.onnx")(normalise(reading.image)[0][None, None])[0])
    assert np.corrcoef(learned.ridges.ravel(), reading.field.ridges.ravel())[0, 1] > 0.4


def test_the_second_look_scores_a_pair_alone_as_it_did_in_a_batch(fingers, loaded):
    templates = [loaded.extractor.template(loaded.extractor.reader(image)) for each in fingers[:2] for image in each]
    pairs = np.array([(0, 1), (0, 2), (3, 1)])
    sheet, owners, measures, _ = second_look._batch(templates, pairs[None], np.ones((1, 1)), 1, 0)
    torch.manual_seed(0)
    network = second_look.SecondLook(scorer.Measured(measures))
    torch.nn.init.normal_(network.head.weight)
    with torch.no_grad():
        together = np.bincount(owners, network.patches(torch.from_numpy(sheet)[None] / second_look.STORED_SCALE))
        maps = (planes(gather(templates[i], templates[j], 1).overlay) for i, j in pairs)
        alone = [network.patches(torch.from_numpy(each)[None]).sum().item() for each in maps]
    assert together == pytest.approx(alone, abs=0.3)


def test_a_loop_with_no_ridge_to_count_is_labelled_a_tented_arch():
    rng = np.random.default_rng(0)
    loop = random_flow(rng, Pattern.LEFT_LOOP)
    small, large = (replace(loop, deltas=(loop.cores[0] + size * (0.7 + 0.7j),)) for size in (10, 110))
    assert [as_examined(rng, each, Pattern.LEFT_LOOP) for each in (small, large)] == ["tented_arch", "left_loop"]
