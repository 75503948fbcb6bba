import numpy as np
import pytest

pytest.importorskip("torch", reason="needs the train extra: make install-all")

from ridgeline.evaluation.impostors import Impostors
from ridgeline.extraction import field
from ridgeline.extraction.contrast import normalise
from ridgeline.model.calibration import Calibration
from ridgeline.runtime.networks import Network
from ridgeline.training.calibrate import fit_calibration
from ridgeline.training.ridge_network import fit_ridge_network


def test_a_calibration_gives_each_kind_of_pair_the_same_error_rate():
    rng = np.random.default_rng(0)

    def strangers(large):
        raw = rng.exponential(1 + large, 60_000) + 3 * large
        return Impostors(np.empty((len(raw), 2)), raw, np.full((len(raw), 1), large))

    calibration = Calibration(fit_calibration([strangers(0.0), strangers(1.0)]))
    for unseen in (strangers(0.0), strangers(1.0)):
        assert 0.0004 < np.mean(calibration.score(unseen.raw, unseen.conditions) >= 30) < 0.0015
    assert 65 < calibration.score(9 * np.log(10), np.zeros(1)) < 90  # One in a billion is put at no rarer than that.


def test_a_few_steps_teach_the_ridge_network_where_ridges_are(fingers, loaded, tmp_path):
    fit_ridge_network([fingers[0][0], fingers[1][0]], 50, 0, tmp_path / "ridges.onnx")
    reading = loaded.extractor.reader(fingers[2][0])
    learned = field.read_maps(Network(tmp_path / "ridges.onnx")(normalise(reading.image)[0][None, None])[0])
    assert np.corrcoef(learned.ridges.ravel(), reading.field.ridges.ravel())[0, 1] > 0.4
