"""A divided gallery, in one process."""

import shutil
import subprocess
from pathlib import Path

import pytest

from ridgeline import Gallery, GalleryError, RidgelineError
from ridgeline.gallery import dividing, merging
from ridgeline.gallery.commits import commit
from ridgeline.gallery.folder import GalleryFolder
from ridgeline.gallery.partition_folder import PartitionFolder
from ridgeline.gallery.view import GalleryView
from ridgeline.inputs.sources import Sources
from ridgeline.operations import enrolling, migrating
from ridgeline.operations.preparing import prepare

FIXTURES = Path(__file__).parents[1] / "fixtures"
EVERYONE = [f"{n:03d}" for n in range(50)]


@pytest.fixture
def divided(copied):
    assert Gallery(copied).divide(4).partitions == 4
    return copied


def matches(gallery, image, **options):
    found = gallery.identify(image, **options)
    return found.status, found.threshold, [each for each in found.candidates if each.match]


def counts(gallery):
    info = gallery.info()
    return info.subjects, info.fingers, info.prints, info.filler


def test_dividing_and_dividing_again_change_no_match_record_or_count(copied, gallery, fingers):
    parts = Gallery(copied)
    for partitions in (2, 16, 16):
        assert parts.divide(partitions).partitions == partitions
        assert counts(parts) == counts(gallery) and not parts.check().damage
        assert all(matches(parts, image) == matches(gallery, image) for _, image in fingers[44:56])
    assert all((parts.prints(e), parts.images(e)) == (gallery.prints(e), gallery.images(e)) for e in EVERYONE)
    assert (
        parts.identify(fingers[3][1], exhaustive=True).candidates
        == gallery.identify(fingers[3][1], exhaustive=True).candidates
    )
    assert len(list((copied / "segments").iterdir())) == 16


@pytest.mark.parametrize(
    ("partitions", "cause"), [(0, "power"), (6, "power"), (1024, "power"), (2, "cannot be joined")]
)
def test_a_number_that_will_not_do_is_refused(divided, partitions, cause):
    with pytest.raises(RidgelineError, match=cause):
        Gallery(divided).divide(partitions)


def test_verifying_correcting_and_deleting_touch_one_partition(divided, fingers, monkeypatch):
    read, reading = set(), PartitionFolder.reading
    monkeypatch.setattr(PartitionFolder, "reading", lambda self: (read.add(self.path), reading(self))[1])
    gallery = Gallery(divided)
    assert gallery.verify("007", fingers[7][1]).match
    assert gallery.change_position("007", gallery.prints("007")[0].print_id, 2) and gallery.delete("007") == 1
    assert len(read - {divided}) == 1


def test_a_commit_waits_only_for_its_own_partition(divided, fingers):
    with GalleryView(folder := GalleryFolder(divided)).latest() as state:
        first, *_, last = state.snapshots()
        with folder.partition(first.name).lock():
            assert Gallery(divided).delete(next(last.prints()).subject) == 1


def test_a_bulk_ingest_gives_each_partition_few_segments_and_can_be_repeated(labelled, fingers, watched, tmp_path):
    GalleryFolder(path := tmp_path / "gallery").create(None)
    Gallery(path).divide(4)
    reports = [enrolling.ingest(watched(path), Sources.open([labelled / "all.csv"]), 25) for _ in range(2)]
    assert [(each.enrolled, each.already_enrolled, each.subjects) for each in reports] == [(100, 0, 50), (0, 100, 50)]
    assert (Gallery(path).info().segments, Gallery(path).identify(fingers[9][1]).subject) == (4, "009")
    assert not list(path.glob("incoming/*"))


@pytest.mark.parametrize("start", [1, 2])
def test_what_is_written_during_a_division_is_kept(copied, labelled, fingers, on_disk, monkeypatch, start):
    gallery, view, copy = Gallery(copied), GalleryView(GalleryFolder(copied)), dividing._Parts.copy_new
    gallery.divide(start)

    def copy_then_write(*given):
        monkeypatch.undo()
        rows = copy(*given)
        for n in range(10):
            assert gallery.identify(fingers[n][1]).subject == f"{n:03d}" and gallery.delete(f"{n:03d}")
            gallery.enrol(f"new {n}", fingers[50 + n][0])
        return rows

    monkeypatch.setattr(dividing._Parts, "copy_new", copy_then_write)
    gallery.divide(8)
    gallery.compact()
    found = [gallery.identify(image).subject for _, image in fingers]
    assert found == [None] * 10 + EVERYONE[10:] + [f"new {n}" for n in range(10)]
    assert counts(gallery) == (50, 50, 50, 0) and view.folder.totals().rows == 50
    assert not any(on_disk(copied, (labelled / f"{n:03d}_1.png").read_bytes()) for n in range(10))


def test_a_segment_that_was_made_before_a_division_goes_to_the_right_partitions(copied, labelled):
    view = GalleryView(GalleryFolder(copied))
    with view.folder.workspace() as workspace:
        prepared = prepare(view, workspace, Sources.open([labelled / "probe.csv"]))
        Gallery(copied).divide(4)
        assert commit(view, prepared).enrolled == 50
    assert {len(Gallery(copied).prints(each)) for each in EVERYONE} == {2}


def test_a_search_that_began_before_a_division_keeps_its_files(divided, labelled):
    with GalleryView(GalleryFolder(divided)).latest() as state:
        Gallery(divided).divide(8)
        assert state.prints_of(["004"])["004"][0].image() == (labelled / "004_1.png").read_bytes()


def test_a_lost_partition_is_an_error_not_a_no_match(divided, fingers):
    shutil.rmtree(lost := next((divided / "segments").iterdir()))
    with pytest.raises(GalleryError, match="missing or damaged"):
        Gallery(divided).identify(fingers[55][1])
    assert [each.file for each in Gallery(divided).check().damage] == [str(lost)]


def test_attributes_duplicates_and_many_ids_are_found_across_partitions(divided, fingers, enrol_copies):
    gallery = Gallery(divided)
    gallery.enrol("again", fingers[5][1], attributes={"list": "a"}, on_duplicate="allow")
    assert gallery.identify(fingers[5][0], where={"list": "a"}).subject == "again"
    with pytest.raises(RidgelineError, match="no subject has an attribute 'lsit'"):
        gallery.identify(fingers[5][0], where={"lsit": "a"})
    assert [each.subjects for each in gallery.dedup()] == [("005", "again")]
    enrol_copies(divided, fingers[4][0], [f"alias {n}" for n in range(99)])
    found = [gallery.identify(fingers[4][1], top=top) for top in (99, 100)]
    assert [(sum(e.match for e in each.candidates), each.more_matches) for each in found] == [(99, True), (100, False)]


def test_a_divided_gallery_migrates_in_one_step_and_takes_in_what_is_written(divided, fingers, watched):
    gallery, steps = Gallery(divided), []

    def meanwhile(done):
        steps.append(done)
        if done and sum(steps) == done:
            with pytest.raises(GalleryError, match="another migration"):
                gallery.divide(8)
            gallery.delete("001")
            gallery.enrol("late", fingers[55][0])

    assert migrating.migrate(watched(divided, meanwhile), None, True, False).migrated
    assert [gallery.identify(fingers[n][1]).subject for n in (1, 2, 55)] == [None, "002", "late"]
    assert (gallery.info().partitions, gallery.info().prints, gallery.check().damage) == (4, 50, ())
    assert len(list((divided / "segments").iterdir())) == 4


def test_a_merge_that_a_migration_overtakes_changes_nothing(divided, fingers, monkeypatch):
    gallery, copy = Gallery(divided), merging.copy_rows

    def migrate_then_copy(*given):
        monkeypatch.undo()
        assert gallery.migrate(again=True).migrated
        return copy(*given)

    gallery.delete("001")
    monkeypatch.setattr(merging, "copy_rows", migrate_then_copy)
    gallery.compact()
    assert [gallery.identify(fingers[n][1]).subject for n in (1, 2)] == [None, "002"] and gallery.check().sound


def test_a_backup_holds_every_partition_also_by_the_first_releases_recipe(divided, gallery, tmp_path):
    Gallery(shutil.move(divided, tmp_path / "gallery")).backup(tmp_path / "backup")
    recipe = "mkdir -m 700 frozen && cp -al gallery/manifest.json gallery/models gallery/segments frozen"
    locks = "flock", "gallery/merge.lock", "flock", "gallery/commit.lock"
    subprocess.run([*locks, "sh", "-c", recipe], cwd=tmp_path, check=True)
    for copy in (Gallery(tmp_path / "backup"), Gallery(tmp_path / "frozen")):
        assert counts(copy) == counts(gallery) and copy.check().sound


def test_a_gallery_of_format_2_can_be_divided(tmp_path, monkeypatch):
    monkeypatch.setattr("ridgeline.search.router.WITHOUT_INDEX", 0)
    gallery = Gallery(shutil.copytree(FIXTURES / "format-2", tmp_path / "gallery"))
    before = gallery.prints("007"), counts(gallery)
    gallery.divide(4)
    assert (gallery.prints("007"), counts(gallery)) == before
    assert [gallery.identify(FIXTURES / f"probe-{n}.jpg").subject for n in range(3)] == ["007", "Zoë", "a b"]
