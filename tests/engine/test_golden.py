"""Templates and scores of generated prints, as each released model gave them.

Stored galleries depend on these. If a change moves the templates, it needs a new ALGORITHM in model.files.
"""

import base64
import json
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest

from ridgeline import Gallery, RidgelineError
from ridgeline.inputs.captures import Capture
from ridgeline.model.files import ALGORITHM, Model
from ridgeline.model.loaded import load_model
from ridgeline.prints.geometry import positions
from ridgeline.prints.template import Template

GOLDEN = Path(__file__).parents[1] / "fixtures" / "golden"
MODELS = {"default": "default", "papers": "papers", "0.1.0": GOLDEN.parent / "format-2" / "models" / "53479ce4aeaae6bb"}


@pytest.fixture(params=MODELS)
def golden(request):
    pinned = json.loads((GOLDEN / f"{request.param}.json").read_bytes())
    for each in pinned["prints"].values():
        each["template"] = Template.load(base64.b64decode(each["template"]))
    return Model.find(MODELS[request.param]), pinned


def test_stored_templates_score_as_they_did(golden):
    model, pinned = golden
    for names, score in pinned["scores"].items():
        first, second = (pinned["prints"][name]["template"] for name in names.split())
        assert load_model(model).scorer.score(first, second) == pytest.approx(score, rel=0.002, abs=0.1), names


def test_images_give_the_templates_that_they_did(golden):
    """Processors round differently, so a few values may differ."""
    model, pinned = golden
    for name, then in pinned["prints"].items():
        now = load_model(model).extractor.extract(Capture(name, GOLDEN / f"{name}.jpg", name, dpi=500))
        old, new = then["template"], now.template
        apart = np.abs(positions(old.anchors)[:, None] - positions(new.anchors))
        kept = apart.min(1) <= 1
        assert kept.mean() > 0.9 and abs(len(new.anchors) - len(old.anchors)) <= 3
        assert np.mean(new.codes[apart.argmin(1)][kept] == old.codes[kept]) > 0.9
        assert np.count_nonzero(new.waves != old.waves) <= 0.1 * old.waves.size
        assert (now.pattern, now.quality) == (then["pattern"], pytest.approx(then["quality"], abs=2))


def test_released_models_keep_their_digests(golden):
    model, pinned = golden
    assert model.digest == pinned["digest"]


def test_a_models_digest_rests_on_what_is_stored_not_on_the_fields_of_this_release(tmp_path, fingers):
    folder = Model.find().copy_files(tmp_path / "model").saved().folder
    assert set(asdict(Model.find().spec)) - set(json.loads((folder / "model.json").read_bytes())) == {"algorithm"}
    assert Model.find(folder).digest == Model.find().digest
    Gallery(tmp_path / "gallery", model=folder).enrol("a", fingers[0][0])
    assert Gallery(tmp_path / "gallery").check().sound


def test_a_model_for_a_later_algorithm_is_refused(tmp_path):
    path = Model.find().copy_files(tmp_path / "model").saved().folder / "model.json"
    path.write_text(json.dumps(json.loads(path.read_bytes()) | {"algorithm": ALGORITHM + 1, "new": 1}))
    with pytest.raises(RidgelineError, match="newer Ridgeline"):
        Model.find(path.parent)
