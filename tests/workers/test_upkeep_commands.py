import csv
import shutil
from contextlib import suppress

import psutil
import pytest

from ridgeline import Gallery
from ridgeline.gallery.folder import GalleryFolder
from ridgeline.inputs.images import encode


def test_delete_compact_check_dedup_and_migrate(command, copied, labelled):
    assert [(each["dpi"], each["dpi_from"]) for each in command("info", copied, "007", "--json").lines] == [
        (500, "ridges")
    ]
    deleted = command("delete", copied, "007", "7", "--json")
    assert (deleted.status, deleted.lines) == (1, [{"subject": "007", "deleted": 1}, {"subject": "7", "deleted": 0}])
    assert command("compact", copied, "--json").lines == [
        {"segments_before": 1, "segments": 1, "prints": 49, "purged": 1}
    ]

    next(copied.rglob("whorl.faiss")).unlink()
    assert command("identify", copied, labelled / "004_2.png").status == 2
    checked = command("check", copied)
    assert checked.status == 0 and "whorl.faiss" in checked.out and "rebuilt" in checked.out
    next(copied.rglob("templates.arrow")).unlink()
    checked = command("check", copied, "--json")
    assert (checked.status, checked.lines[0]["sound"]) == (1, False)

    assert command("migrate", copied, "--json").lines[0]["migrated"] is False
    migrated = command("migrate", copied, "--again", "--workers", 2, "--json")
    assert (migrated.status, migrated.lines[0]["extracted"]) == (0, 49), migrated.err
    assert command("ingest", copied, labelled / "004_2.png").status == 0
    assert [each["subjects"] for each in command("dedup", copied, "--json").lines] == [["004", "004_2"]]


@pytest.mark.parametrize("name", ["delete", "compact", "check", "dedup", "migrate", "rejections"])
def test_a_folder_that_is_no_gallery_is_left_alone(command, tmp_path, name):
    ran = command(name, ".", *["someone"] * (name == "delete"))
    assert ran.status == 2 and "not a gallery" in ran.err and not any(tmp_path.iterdir())


def test_rejected_rows_are_listed_until_they_are_enrolled_and_exported_as_text(command, fingers, tmp_path):
    subjects = ["007", "=1+1", "1e3", "plain, 'quoted'"]
    with (tmp_path / "list.csv").open("w", newline="") as file:
        csv.writer(file).writerows(
            [("file", "who"), *((f"{n}.png", each) for n, each in enumerate(subjects)), ("late.png", "x")]
        )
    ingest = ("ingest", "gallery", "list.csv", "--column", "path=file", "--column", "subject=who")
    assert command(*ingest).status == 1
    (tmp_path / "late.png").write_bytes(encode(fingers[0][0]))
    assert command(*ingest).status == 1
    listed = command("rejections", "gallery", "--json").lines
    assert [each["subject"] for each in listed] == subjects and "line 2" in listed[0]["source"]
    assert command("rejections", "gallery", "--csv", "out.csv").status == 0
    with (tmp_path / "out.csv").open(encoding="utf-8-sig") as file:
        assert [row["subject"] for row in csv.DictReader(file)] == ["'007", "'=1+1", "'1e3", subjects[3]]
    assert command("rejections", "gallery", "--csv", "list.csv").status == 2


def test_a_batch_on_several_cores_gives_the_same_lines_in_order(command, gallery_path, labelled):
    arguments = ("identify", gallery_path, labelled, "--name-pattern", "{subject}_*", "--top", 2, "--json")
    alone, shared = ([each | {"milliseconds": 0} for each in command(*arguments, "--workers", n).lines] for n in (0, 2))
    assert alone == shared and [each["candidates"][0]["subject"] for each in alone] == [f"{n:03d}" for n in range(50)]


def test_an_ingest_outlives_a_worker_and_is_finished_after_its_driver_dies(running, labelled, tmp_path, eventually):
    for copy in "abcd":
        for path in labelled.glob("*.png"):
            shutil.copy(path, tmp_path / f"{copy}{path.name}")
    folder = GalleryFolder(tmp_path / "gallery")
    line = ("ingest", folder.path, tmp_path, "--segment-rows", 10)

    def enrolled():
        return folder.catalogue().prints if folder.exists() else 0

    with running(*line, "--workers", 2) as driver:
        eventually(enrolled)
        workers = [each for each in driver.descendants() if each.name().startswith("ray::_call")]
        for each in workers:
            with suppress(psutil.NoSuchProcess):
                each.kill()
        before = enrolled()
        eventually(lambda: enrolled() > before + 50)
        orphans = driver.descendants()
        driver.process.kill()
    held = enrolled()
    assert workers and held < 400
    with running(*line) as first, running(*line) as second:
        assert first.line()["enrolled"] + second.line()["enrolled"] == 400 - held
    assert (enrolled(), Gallery(folder.path).check().damage) == (400, ())
    eventually(lambda: not any(each.is_running() and each.status() != psutil.STATUS_ZOMBIE for each in orphans))


def test_a_search_that_cannot_be_logged_is_still_answered(command, copied, labelled):
    (copied / "logs").touch()
    ran = command("identify", copied, labelled / "004_2.png")
    assert ran.status == 0 and "004 " in ran.out and ran.err.count("not logged") == 1
