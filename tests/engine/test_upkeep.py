import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from ridgeline import Gallery
from ridgeline.gallery import copying, merging, segment_writer
from ridgeline.gallery.folder import GalleryFolder
from ridgeline.gallery.view import GalleryView
from ridgeline.model.loaded import load_model


def stored_bytes(path, subject):
    with GalleryView(GalleryFolder(path)).latest() as state:
        [stored] = state.prints_of([subject])[subject]
        template = stored.template()
        return stored.image(), template.stored, load_model(state.model).quantiser.bits(template.codes)[0].tobytes()


def answers(gallery, fingers):
    return [gallery.identify(image, all_classes=True).candidates for _, image in fingers[::6]]


def test_a_deleted_subject_is_hidden_at_once_and_can_be_enrolled_anew(copied, fingers):
    reader = Gallery(copied)
    assert reader.identify(fingers[4][1]).subject == "004"
    assert (Gallery(copied).delete("004"), Gallery(copied).delete("004")) == (1, 0)
    for exhaustive in (False, True):
        assert "004" not in [each.subject for each in reader.identify(fingers[4][1], exhaustive=exhaustive).candidates]
    assert (reader.info().subjects, reader.images("004")) == (49, [])
    reader.enrol("004", fingers[55][0])
    assert (reader.identify(fingers[55][1]).subject, reader.identify(fingers[4][1]).subject) == ("004", None)


@pytest.mark.parametrize("few_images", [1, 200], ids=["images linked", "images copied"])
def test_compact_leaves_no_byte_of_the_deleted_and_changes_no_answer(
    unmerged, labelled, fingers, on_disk, tmp_path, monkeypatch, few_images
):
    monkeypatch.setattr(copying, "FEW_IMAGES", few_images)
    path = tmp_path / "gallery"
    gallery = unmerged(path, labelled / "enrol.csv", 7)
    secrets = [part for subject in ("004", "049") for part in stored_bytes(path, subject)]
    assert all(on_disk(path, each) for each in secrets)
    gallery.delete("004")
    gallery.delete("049")
    before = answers(gallery, fingers)
    gallery.compact()
    assert not any(on_disk(path, each) for each in secrets)
    assert (gallery.info().segments, gallery.info().prints, gallery.check().damage) == (1, 48, ())
    assert answers(gallery, fingers) == before
    assert all(gallery.images(f"{n:03d}") == [(labelled / f"{n:03d}_1.png").read_bytes()] for n in (0, 5, 20, 48))


def test_no_segment_grows_past_the_limit(unmerged, labelled, fingers, tmp_path, monkeypatch):
    monkeypatch.setattr(merging, "MOST_ROWS", 20)
    monkeypatch.setattr(segment_writer, "IMAGES_A_FILE", 6)
    monkeypatch.setattr(segment_writer, "TEMPLATES_A_BATCH", 6)
    gallery = unmerged(tmp_path / "gallery", labelled / "enrol.csv", 5)
    before = answers(gallery, fingers)
    gallery.compact()
    assert sorted(each.rows for each in GalleryFolder(tmp_path / "gallery").catalogue().segments) == [10, 20, 20]
    assert answers(gallery, fingers) == before
    assert gallery.images("018") == [(labelled / "018_1.png").read_bytes()]


def test_single_enrolments_are_merged_and_rewrite_no_large_segment(copied, fingers):
    large = {path: path.stat().st_mtime_ns for path in (copied / "segments").glob("*/*")}
    gallery = Gallery(copied)
    for n in range(15):
        gallery.enrol(f"new {n}", fingers[n][1], on_duplicate="allow")
    assert gallery.info().segments <= merging.MANY + 1
    assert {path: path.stat().st_mtime_ns for path in large} == large
    assert len(list((copied / "segments").iterdir())) == gallery.info().segments


def test_files_outlive_their_readers_and_compact_waits_for_them(copied, labelled, on_disk, eventually):
    image = (labelled / "004_1.png").read_bytes()
    with ThreadPoolExecutor(1) as threads, GalleryView(GalleryFolder(copied)).latest() as state:
        Gallery(copied).delete("004")
        entries = GalleryFolder(copied).catalogue().segments
        compaction = threads.submit(Gallery(copied).compact)
        eventually(lambda: compaction.done() or GalleryFolder(copied).catalogue().segments != entries)
        with pytest.raises(TimeoutError):
            compaction.result(0.3)
        assert state.prints_of(["004"])["004"][0].image() == image
    assert compaction.result().purged == 1
    assert not on_disk(copied, image)


def test_what_is_written_during_a_merge_is_kept(unmerged, labelled, fingers, tmp_path, monkeypatch):
    gallery, copy = unmerged(tmp_path / "gallery", labelled / "enrol.csv", 25), merging.copy_rows

    def copy_slowly(*arguments):
        monkeypatch.undo()
        gallery.delete("030")
        gallery.enrol("new", fingers[55][0])
        return copy(*arguments)

    gallery.delete("002")
    monkeypatch.setattr(merging, "copy_rows", copy_slowly)
    gallery.compact()
    found = [gallery.identify(fingers[n][1]).subject for n in (2, 29, 30, 31, 55)]
    assert (found, gallery.info().prints) == ([None, "029", None, "031", "new"], 49)


def test_a_search_during_writes_sees_whole_states(copied, labelled, fingers, tmp_path):
    """One commit enrols both fingers of a subject, so no search may see only one."""
    pair = tmp_path / "pair.csv"
    pair.write_text(f"path,subject,finger\n{labelled}/001_2.png,both,2\n{labelled}/002_2.png,both,7\n")

    seen, searched = [], threading.Semaphore(0)

    def write():
        """Goes on from each state only when a search that began in it has ended."""
        writer = Gallery(copied)
        for step in (lambda: writer.ingest(pair), writer.compact, lambda: writer.delete("both"), writer.compact) * 2:
            step()
            while searched.acquire(blocking=False):
                pass
            assert searched.acquire(timeout=60) and searched.acquire(timeout=60)

    with ThreadPoolExecutor(1) as threads:
        writing = threads.submit(write)
        while not writing.done():
            found = Gallery(copied).identify([fingers[1][0], fingers[2][0]])
            assert {"001", "002"} <= {each.subject for each in found.candidates if each.match}
            seen.append(sum(len(each.pairs) for each in found.candidates if each.subject == "both"))
            searched.release()
    writing.result()
    assert set(seen) == {0, 2}
