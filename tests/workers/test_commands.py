import shutil
import subprocess
import sys

import pytest
from PIL import Image

import ridgeline
from ridgeline.operations import drawing


def test_ray_ingests_shards_into_the_gallery_that_one_process_makes(command, labelled, gallery_path):
    assert command("pack", "shards", labelled / "enrol.csv", "--shard-rows", 20, "--json").lines == [
        {"packed": 50, "rejected": 0, "shards": 3}
    ]
    ran = command("ingest", "gallery", "shards", "--workers", 2, "--segment-rows", 13, "--json")
    assert (ran.status, ran.lines[0]["enrolled"]) == (0, 50)
    assert (
        command("info", "gallery", "--json").lines[0].items() >= {"subjects": 50, "prints": 50, "segments": 4}.items()
    )
    through_ray, in_process = (
        [
            [(each["subject"], each["score"]) for each in line["candidates"]]
            for line in command("identify", path, labelled / "probe.csv", "--json").lines
        ]
        for path in ("gallery", gallery_path)
    )
    assert through_ray == in_process and len(through_ray) == 50


def test_a_bad_image_is_a_rejected_row_that_the_logs_keep(command, labelled, tmp_path):
    (tmp_path / "in").mkdir()
    shutil.copy(labelled / "000_1.png", tmp_path / "in")
    (tmp_path / "in" / "broken.png").write_text("not an image")
    ran = command("ingest", "gallery", "in", "--json")
    assert (ran.status, ran.lines[0]["enrolled"], ran.lines[0]["rejected"]) == (1, 1, 1)
    assert "broken.png: not an image" in ran.err
    searched = command("identify", "gallery", "in", "--json")
    assert (searched.status, [(line["probe"], line["status"]) for line in searched.lines]) == (
        1,
        [("000_1", "match"), ("broken", "unreadable")],
    )
    query = "SELECT subject, (SELECT count(*) FROM searches) AS searches FROM rejections"
    assert command("logs", "gallery", "--query", query, "--json").lines == [{"subject": "broken", "searches": 2}]


def test_no_match_is_a_success_and_a_missing_gallery_is_not(command, labelled):
    ran = command("verify", labelled / "000_1.png", labelled / "001_1.png", "--json")
    assert (ran.status, ran.lines[0]["match"]) == (0, False)
    ran = command("identify", "nowhere", labelled / "000_1.png")
    assert (ran.status, ran.out) == (2, "") and "nowhere is not a gallery" in ran.err


def with_imports(*arguments):
    """A command's output, and the modules that it imported."""
    ran = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "ridgeline_workers.cli", *arguments], capture_output=True, text=True
    )
    return ran.stdout, {line.rpartition("|")[2].strip() for line in ran.stderr.splitlines()}


def test_a_search_does_not_import_ray(gallery_path, labelled):
    output, imported = with_imports("identify", gallery_path, labelled / "003_2.png")
    assert "match" in output and "faiss" in imported and not {"ray", "torch"} & imported


def test_a_listing_does_not_import_numba(gallery_path):
    output, imported = with_imports("subjects", gallery_path)
    assert "003" in output and "pyarrow" in imported and "numba" not in imported


def test_a_subjects_text_stays_text_in_a_table(command, labelled, tmp_path):
    (tmp_path / "list.csv").write_text(f'path,subject\n{labelled / "000_1.png"},"[red]a\x1b[2J\nb"\n')
    assert "[red]a\\x1b[2J\\nb" in command("classify", "list.csv").out


def test_evaluations_are_logged_and_can_be_compared(command, labelled):
    [first], [second] = (
        command("evaluate", labelled / "all.csv", "--json", *more).lines for more in ((), ("--all-classes",))
    )
    assert (first["genuine_pairs"], first["impostor_pairs"], first["eer"], first["rank1"]) == (50, 2450, 0, 1)
    assert first["share_searched"] == second["share_searched"] == 1
    assert sum(cell["prints"] for cell in first["confusion"]) == 100
    assert {line["run"] for line in command("logs", "--json").lines} == {first["run"], second["run"]}
    compared = command("logs", "--compare", first["run"], "--compare", second["run"]).out
    assert first["run"] in compared and "FNMR at FMR 0.001" in compared


def test_generated_files_ingest_and_identify(command):
    assert command("generate", "made", "--subjects", 5, "--json").lines[0]["prints"] == 20
    command("ingest", "gallery", "made/enrol.csv")
    found = command("identify", "gallery", "made/probe.csv", "--json").lines
    assert [line["candidates"][0]["subject"] for line in found] == [line["probe"] for line in found] != []
    again = command("generate", "made")
    assert again.status == 2 and "not empty" in again.err


@pytest.mark.parametrize("names", [["000_1.png"], ["000_1.png", "000_2.png"]])
def test_inspect_draws_a_picture(command, labelled, tmp_path, names):
    [said] = command("inspect", *(labelled / name for name in names), "--json").lines
    assert said.get("pairs", said.get("minutiae")) > 10
    colours = {colour[::-1] for _, colour in Image.open(tmp_path / said["picture"]).getcolors(1 << 24)}
    assert (drawing.PAIRED if len(names) == 2 else drawing.MINUTIA) in colours


def test_the_demo_finds_its_people_and_turns_strangers_away(command):
    [summary] = command("demo", "--subjects", 20, "--json").lines
    assert summary["identified"] >= 17 and (summary["turned_away"], summary["wrong_matches"]) == (10, 0)


def test_a_calibration_is_fitted_without_torch(labelled, tmp_path):
    code = "import sys; sys.modules.update(torch=None, onnx=None); from ridgeline_workers.cli import main; main()"
    line = [sys.executable, "-c", code, "train", tmp_path / "model", "--parts", "calibration", "--effort", "0.001"]
    subprocess.run(line, check=True)
    scores = [
        ridgeline.verify(labelled / "001_1.png", labelled / each, model=tmp_path / "model").score
        for each in ("001_2.png", "002_2.png")
    ]
    assert scores[0] > 100 > 25 > scores[1]
