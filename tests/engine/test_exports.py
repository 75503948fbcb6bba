"""Listing, exporting and backing up."""

import csv
import io
import shutil
from dataclasses import replace

import pytest
from PIL import Image

from ridgeline import Gallery, GalleryError, RidgelineError
from ridgeline.gallery import snapshot
from ridgeline.gallery.folder import GalleryFolder
from ridgeline.gallery.view import GalleryView
from ridgeline.inputs.images import encode
from ridgeline.operations import listing
from ridgeline.operations.galleries import OpenGallery

IDS = ["007", "=1+1", "'quoted", "../Zoë / x", "A", "a"]


def saved(pixels, kind, mode="L", **options):
    Image.fromarray(pixels).convert(mode).save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


@pytest.fixture(scope="module")
def source(fingers, kit, tmp_path_factory):
    gallery = Gallery(path := tmp_path_factory.mktemp("exported") / "gallery")
    gallery.divide(2)
    gallery.enrol(IDS[0], kit(0, 1), attributes={"region": "North", "image": "=x"}, encounter="-1")
    gallery.delete(IDS[0], print_id=gallery.prints(IDS[0])[2].print_id)
    gallery.change_position(IDS[0], gallery.prints(IDS[0])[3].print_id, 0)
    gallery.enrol(IDS[1], fingers[0][0], finger=2, dpi=520)
    gallery.enrol(IDS[1], fingers[0][1], finger=2, attributes={"region": "South"})
    gallery.enrol(IDS[2], [saved(fingers[1][0], "JPEG", quality=95), saved(fingers[2][0], "JPEG2000")])
    gallery.enrol(IDS[3], b"P5 %d %d 255\n" % fingers[3][0].shape[::-1] + fingers[3][0].tobytes())
    gallery.enrol(IDS[4], saved(fingers[4][0], "TIFF", dpi=(480, 480)))
    gallery.enrol(IDS[5], saved(fingers[5][0], "PNG", "RGB"))
    return path


def contents(path, with_ids):
    gallery = Gallery(path)
    with GalleryView(GalleryFolder(path)).latest() as state:
        templates = {name: sorted(e.template().stored for e in own) for name, own in state.prints_of(IDS).items()}
    prints = {
        name: [each if name in with_ids else replace(each, print_id="", capture_id="") for each in gallery.prints(name)]
        for name in IDS
    }
    return prints, templates, list(gallery.subjects()), [gallery.images(name) for name in with_ids]


@pytest.mark.parametrize("kind", ["parquet", "an2", "iso-image"])
def test_ingesting_an_export_gives_the_same_gallery(source, tmp_path, kind):
    done = Gallery(source).export(tmp_path / "out", format=kind)
    assert (done.exported, done.subjects) == (Gallery(source).info().prints, len(IDS))
    assert all(each.is_file() for each in (tmp_path / "out").iterdir()) and len(list(tmp_path.iterdir())) == 1
    report = Gallery(tmp_path / "new").ingest(tmp_path / "out")
    assert (report.enrolled, report.rejections) == (done.exported, ())
    unconverted = IDS if kind == "parquet" else IDS[:4]
    assert contents(tmp_path / "new", unconverted) == contents(source, unconverted)


@pytest.mark.parametrize(("kind", "name"), [("an2", "007.an2"), ("iso-image", "007.fir")])
def test_an_exchange_file_stands_alone_and_the_manifest_is_safe_in_a_spreadsheet(source, kit, tmp_path, kind, name):
    assert Gallery(source).export(tmp_path / "out", "007", "=1+1", format=kind).files == 2
    Gallery(tmp_path / "new").ingest(tmp_path / "out" / name)
    assert [each.finger for each in Gallery(tmp_path / "new").prints("007")] == list(range(1, 11))
    assert set(Gallery(tmp_path / "new").images("007")) == set(kit(0, 1).values())
    with (tmp_path / "out" / "manifest.csv").open(encoding="utf-8-sig") as file:
        assert {row["subject"] for row in csv.DictReader(file)} == {"'007", "'=1+1"}


def test_an_export_refuses_an_unknown_subject_a_used_folder_and_a_damaged_image(source, tmp_path):
    with pytest.raises(RidgelineError, match="not enrolled"):
        Gallery(source).export(tmp_path / "out", "nobody")
    with pytest.raises(RidgelineError, match="not empty"):
        Gallery(source).export(source)
    next(shutil.copytree(source, tmp_path / "damaged").rglob("images-*")).write_bytes(b"")
    for call in (Gallery(tmp_path / "damaged").export, Gallery(tmp_path / "damaged").backup):
        with pytest.raises(GalleryError, match="damaged"):
            call(tmp_path / call.__name__)


def test_subjects_are_listed_with_their_fingers_quality_and_rejections(fingers, tmp_path):
    gallery = Gallery(tmp_path / "gallery")
    gallery.enrol("b", {7: fingers[0][0], 2: fingers[1][0], 3: b"text"}, attributes={"x": 1})
    gallery.enrol("b", {7: fingers[0][1]})
    gallery.enrol("a", fingers[2][0])
    first, second = gallery.subjects()
    assert (first.subject, first.fingers, first.rejections) == ("a", (0,), ())
    assert (second.fingers, second.prints, second.encounters, second.attributes) == ((2, 7), 3, 2, {"x": "1"})
    assert second.quality[1] == max(each.quality for each in gallery.prints("b") if each.finger == 7)
    assert [each.status for each in second.rejections] == ["unreadable"]


def test_pages_give_each_subject_once_while_the_gallery_changes(copied, fingers, monkeypatch):
    monkeypatch.setattr(snapshot, "KEYS_AT_ONCE", 3)
    gallery, seen, start = Gallery(copied), [], None
    steps = [lambda: gallery.divide(4), lambda: [gallery.delete(f"{n:03d}") for n in range(40, 50)], gallery.compact]
    while (page := listing.page_of_subjects(OpenGallery(copied), start, 7)).next:
        seen, start = seen + [each.subject for each in page.subjects], page.next
        steps and steps.pop(0)()
    seen += [each.subject for each in page.subjects]
    assert len(seen) == len(set(seen)) and set(seen) >= {f"{n:03d}" for n in range(40)}


@pytest.mark.parametrize("partitions", [1, 4])
def test_a_backup_is_the_whole_gallery_in_files_of_its_own(copied, fingers, tmp_path, partitions):
    (gallery := Gallery(copied)).divide(partitions)
    gallery.enrol("again", [fingers[5][1], encode(0 * fingers[0][0])], on_duplicate="allow")
    gallery.delete("004")
    gallery.add_token("desk", "search")
    done, copy = gallery.backup(tmp_path / "backup"), Gallery(tmp_path / "backup")
    assert copy.verify_audit().seal == done.seal and gallery.verify_audit(done.seal).intact
    assert all(each.stat().st_nlink == 1 for each in (tmp_path / "backup").rglob("*") if each.is_file())
    assert (copy.info(), copy.cases(), copy.tokens()) == (gallery.info(), gallery.cases(), gallery.tokens())
    assert list(copy.subjects()) == list(gallery.subjects()) and copy.identify(fingers[9][1]).subject == "009"
    assert not list((copied / "incoming").iterdir())
    with pytest.raises(RidgelineError, match="inside"):
        gallery.backup(copied / "backup")
