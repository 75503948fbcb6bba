import pytest

import ridgeline


def test_minex_is_identified_with_one_finger_and_with_several(command, real_data):
    rows = {row["probe"]: row for row in command("decisions", real_data, "--json", program="ridgeline-bench").lines}
    one = rows["one finger"]
    assert one["rank1"] >= max(0.965 * 198, rows["one finger, --exhaustive"]["rank1"] - 2)
    assert one["match"] >= max(0.91 * 198, rows["one finger, --all-classes"]["match"])
    assert one["codes_scanned"] <= rows["one finger, --all-classes"]["codes_scanned"] * 0.8
    assert rows["two fingers"]["match"] >= 97 and rows["two fingers, hands swapped"]["match"] >= 97
    assert rows["all fingers"]["match"] == 25
    assert sum(row["wrong_match"] for row in rows.values()) == 0


def test_misses_are_under_half_the_best_open_matchers(command, real_data):
    mean = command("accuracy", real_data, "--json", program="ridgeline-bench").lines[-1]
    assert mean["fnmr"] <= mean["leader+sourceafis"] / 2


def test_nists_images_of_no_print_are_unusable(real_data):
    assert [ridgeline.classify(path).status for path in (real_data / "not-prints").iterdir()] == ["unusable"] * 4


def test_few_mates_are_under_a_nations_threshold(command, real_data):
    rows = {row["set"]: row for row in command("mates", real_data, "--json", program="ridgeline-bench").lines}
    assert (rows["minex"]["pairs"], rows["fvc2002-db3"]["pairs"]) == (198, 280)
    assert 0 < rows["mean of the first five"]["missed"] <= 2.17  # half of what release 0.1.0 missed


def test_extraction_takes_a_third_of_the_first_releases_arithmetic(command, real_data):
    pytest.importorskip("onnx", reason="needs the train extra: make install-all")
    total = command("arithmetic", real_data, "--json", program="ridgeline-bench").lines[0]
    assert total["network"] == "all" and 0 < total["millions"] <= 1232 / 3


def test_strangers_fingertips_with_few_minutiae_do_not_match(real_data):
    for names in (("459_01", "541_01"), ("117_04", "067_05"), ("165_05", "067_07"), ("035_05", "523_09")):
        assert not ridgeline.verify(*(real_data / "socofing" / f"{name}.wsq" for name in names), dpi=500).match
