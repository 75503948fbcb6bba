from importlib.util import find_spec

import pytest

pytestmark = pytest.mark.skipif(not find_spec("torch"), reason="needs the train extra: make install-all")


def test_a_trained_model_identifies_and_cannot_be_mixed_with_another(command, labelled, gallery_path):
    trained = command("train", "mine", labelled / "all.csv", "--effort", 0.002, "--order", 2, "--json")
    assert (trained.status, trained.lines[0]["labelled"]) == (0, 100), trained.err
    pair = (labelled / "000_1.png", labelled / "000_2.png")
    assert command("verify", *pair, "--model", "mine", "--json").lines != command("verify", *pair, "--json").lines
    [found] = command("evaluate", labelled / "all.csv", "--model", "mine", "--json").lines
    assert found["rank1"] >= 0.9 and found["class_accuracy"]["four_classes"] > 0.5
    refused = command("ingest", gallery_path, pair[0], "--model", "mine")
    assert refused.status == 2 and "another model" in refused.err
