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


def test_a_papers_classifier_fitted_on_a_users_labels_routes_a_gallery(command, labelled):
    assert command("train", "mine", labelled / "enrol.csv", "--classifier", "direction-neuro-fuzzy").status == 0
    ours, default = (
        command("classify", labelled / "probe.csv", "--json", "--model", name).lines for name in ("mine", "default")
    )
    assert "twin_loop" in {line["pattern"] for line in default} - {line["pattern"] for line in ours}
    [found] = command("evaluate", labelled / "all.csv", "--model", "mine", "--json").lines
    assert found["rank1"] == 1
    assert command("ingest", "gallery", labelled / "enrol.csv", "--model", "mine").status == 0
    routed, everywhere = (
        sum(
            line["searched"]["codes"]
            for line in command("identify", "gallery", labelled / "probe.csv", "--json", *more).lines
        )
        for more in ((), ("--all-classes",))
    )
    assert routed < 0.9 * everywhere
