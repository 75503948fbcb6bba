import shutil
from dataclasses import replace
from pathlib import Path

import cv2
import pytest

from ridgeline import Gallery, GalleryError, UnreadableError
from ridgeline.gallery import merging
from ridgeline.gallery.folder import GalleryFolder
from ridgeline.gallery.view import GalleryView
from ridgeline.inputs.sources import Sources
from ridgeline.model.files import Model
from ridgeline.operations import enrolling, migrating
from ridgeline.operations.galleries import OpenGallery
from ridgeline_schemas.catalogue import FORMAT, OLDEST_FORMAT

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture(scope="module")
def other_model(tmp_path_factory):
    return Model.find().copy_files(tmp_path_factory.mktemp("model")).changed(name="other", order=2).saved()


@pytest.fixture
def migrate(watched, monkeypatch):
    monkeypatch.setattr("ridgeline.operations.enrolling.SEGMENT_ROWS", 20)
    return lambda path, model, drop_unusable=False, **watch: migrating.migrate(
        watched(path, **watch), model, True, drop_unusable
    )


@pytest.mark.parametrize("number", range(OLDEST_FORMAT, FORMAT + 1))
@pytest.mark.parametrize("step", ["as it is", "written to and compacted", "migrated"])
def test_the_gallery_of_every_format_opens_whole(migrate, number, step, fingers, on_disk, tmp_path, monkeypatch):
    monkeypatch.setattr("ridgeline.search.router.WITHOUT_INDEX", 0)
    path = shutil.copytree(FIXTURES / f"format-{number}", tmp_path / "gallery")
    gallery, subjects = Gallery(path), ["007", "Zoë", "a b"]
    assert (gallery.info().format, gallery.info().subjects, gallery.info().prints) == {2: (2, 3, 4), 3: (3, 4, 8)}[
        number
    ]
    if step == "written to and compacted":
        [image] = gallery.images(subjects[-1])
        gallery.delete(subjects.pop())
        gallery.enrol("new", fingers[0][0])
        gallery.compact()
        assert not on_disk(path, image)
    elif step == "migrated":
        assert migrate(path, Model.find()).migrated
    assert gallery.info().format == (number if step == "as it is" else FORMAT) and not gallery.check().damage
    assert [gallery.identify(FIXTURES / f"probe-{n}.jpg").subject for n in range(len(subjects))] == subjects
    assert [each.finger for each in gallery.prints("007")] == [2, 7]
    if number >= 3:
        kept = [(each.finger, each.encounter, each.attributes, bool(each.box)) for each in gallery.prints("slap")]
        assert kept == [(finger, "visit", {"region": "North"}, True) for finger in (2, 3, 4, 5)]
        assert gallery.identify(gallery.images("slap")[0], where={"region": "North"}).subject == "slap"
    assert all(image.startswith(b"\xff\xd8") for subject in subjects for image in gallery.images(subject))


def test_a_gallery_of_format_2_knows_its_captures_and_takes_attributes(tmp_path):
    gallery = Gallery(shutil.copytree(FIXTURES / "format-2", tmp_path / "gallery"))
    before = gallery.prints("007")
    report = gallery.enrol("007", dict(zip((2, 7), gallery.images("007"), strict=True)), attributes={"list": "a"})
    assert (report.enrolled, report.updated, gallery.info().prints) == (0, 2, 4)
    assert gallery.prints("007") == [replace(each, attributes={"list": "a"}) for each in before]
    assert [gallery.identify(FIXTURES / f"probe-{n}.jpg", where={"list": "a"}).subject for n in (0, 1)] == ["007", None]


def test_a_gallery_of_0_1_0_keeps_its_model_until_it_migrates_to_the_new_default(tmp_path, monkeypatch):
    monkeypatch.setattr("ridgeline.search.router.WITHOUT_INDEX", 0)
    gallery = Gallery(shutil.copytree(FIXTURES / "format-2", tmp_path / "gallery"), model="default")

    def answers():
        return [gallery.identify(FIXTURES / f"probe-{n}.jpg").candidates[0] for n in range(3)]

    before, digest, ids = answers(), gallery.info().model_digest, [each.print_id for each in gallery.prints("007")]
    report = gallery.migrate()
    assert (report.migrated, report.extracted, gallery.info().model_digest, answers()) == (True, 0, digest, before)
    report = gallery.migrate("default")
    assert (report.migrated, report.extracted, gallery.info().model_digest) == (True, 4, Model.find().digest)
    assert [(each.subject, each.match) for each in answers()] == [(each.subject, True) for each in before]
    assert [each.print_id for each in gallery.prints("007")] == ids and not gallery.migrate("default").migrated


def test_templates_that_a_stopped_migration_copied_do_not_pass_for_extracted(migrate, watched, tmp_path):
    def stop(done):
        if done:
            raise KeyboardInterrupt

    path = shutil.copytree(FIXTURES / "format-2", tmp_path / "gallery")
    with pytest.raises(KeyboardInterrupt):
        migrating.migrate(watched(path, stop), None, False, False)
    assert migrate(path, None).extracted == 4


def test_a_migration_keeps_records_and_takes_in_what_is_written_meanwhile(
    migrate, copied, other_model, fingers, on_disk
):
    gallery, enlarged = Gallery(copied), cv2.resize(fingers[56][0], None, fx=1.3, fy=1.3)
    gallery.enrol("rescaled", enlarged, finger=3, dpi=500)
    record, [image], steps = gallery.prints("010"), gallery.images("001"), []

    def meanwhile(done):
        steps.append(done)
        assert sum(steps) > 51 or gallery.identify(fingers[10][1]).subject == "010"
        if sum(steps) == 51:
            gallery.delete("001")
            gallery.enrol("late", fingers[55][0])
            gallery.enrol("rescaled", enlarged, finger=3, dpi=650)
            gallery.compact()
            assert not on_disk(copied, image)

    report = migrate(copied, other_model, advance=meanwhile)
    assert (report.migrated, report.prints, gallery.info().model) == (True, 51, "other")
    assert gallery.prints("010") == record and gallery.prints("rescaled")[0].dpi == 650
    assert [gallery.identify(fingers[n][1]).subject for n in (1, 10, 55, 56)] == [None, "010", "late", "rescaled"]


def test_a_stopped_migration_goes_on_from_where_it_was(migrate, copied, other_model):
    def stop(done):
        if done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        migrate(copied, other_model, advance=stop)
    assert Gallery(copied).info().model == "default"
    assert migrate(copied, other_model).extracted == 33


def test_a_stopped_migration_is_reported_and_keeps_no_deleted_print(migrate, copied, other_model, on_disk):
    gallery, view = Gallery(copied), GalleryView(GalleryFolder(copied))
    images = gallery.images("001") + gallery.images("002")

    def delete_then_commit(work, shares):
        prepared = work(next(shares))
        gallery.delete("001")
        yield prepared
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        migrate(copied, other_model, spread=delete_then_commit)
    assert gallery.info().migrating and gallery.check().migrating
    gallery.delete("002")
    merging.purge(view)
    assert not any(on_disk(copied, image) for image in images)
    migrating.abandon(OpenGallery(copied))
    assert not gallery.info().migrating


def test_a_backlog_is_not_extracted_while_commits_wait(
    migrate, copied, other_model, fingers, enrol_copies, monkeypatch
):
    folder, prepare, under_lock, tidy = GalleryFolder(copied), migrating._prepare, [], merging.merge_if_due

    def enrol_a_backlog(view, partitions=None, more_to_come=False):
        if not more_to_come and not Gallery(copied).prints("late 0"):
            enrol_copies(copied, fingers[55][0], [f"late {n}" for n in range(30)])
        tidy(view, partitions, more_to_come)

    def watched(view, order, second, workspace, share):
        try:
            with folder.lock(wait=False):
                pass
        except BlockingIOError:
            under_lock.append(len(share))
        return prepare(view, order, second, workspace, share)

    monkeypatch.setattr(merging, "merge_if_due", enrol_a_backlog)
    monkeypatch.setattr(migrating, "_prepare", watched)
    assert (migrate(copied, other_model).prints, under_lock) == (80, [0])


def test_a_sound_image_that_this_machine_cannot_decode_is_not_dropped(migrate, copied, other_model, monkeypatch):
    def lacking(data):
        raise UnreadableError("a decoder is missing")

    monkeypatch.setattr("ridgeline.inputs.images.decode", lacking)
    with pytest.raises(GalleryError, match="cannot be decoded here"):
        migrate(copied, other_model, drop_unusable=True)
    assert Gallery(copied).info().prints == 50


def test_no_print_is_dropped_unless_the_user_says_so(migrate, copied, other_model):
    path = next(copied.rglob("images-*"))
    path.write_bytes(path.read_bytes()[:9000] + b"damage" + path.read_bytes()[9006:])
    report = migrate(copied, other_model)
    assert not report.migrated and (Gallery(copied).info().model, Gallery(copied).info().prints) == ("default", 50)
    assert [each.subject for each in report.rejections] == [f"{n:03d}" for n in range(16)]
    report = migrate(copied, other_model, drop_unusable=True)
    assert (report.migrated, report.extracted, len(report.rejections)) == (True, 0, 16)
    assert Gallery(copied).info().prints == 34


def test_prints_extracted_with_the_old_model_do_not_enter_the_new_gallery(
    migrate, copied, other_model, labelled, watched
):
    def migrate_between(work, shares):
        prepared = list(map(work, shares))
        migrate(copied, other_model)
        return prepared

    with pytest.raises(GalleryError, match="moved to another model"):
        enrolling.ingest(watched(copied, spread=migrate_between), Sources.open([labelled / "000_2.png"]))
    assert Gallery(copied).info().prints == 50


@pytest.mark.parametrize("relic", ["manifest.json", "images/old.parquet"])
def test_a_gallery_with_files_of_format_1_is_refused_with_the_step_to_take(copied, relic):
    (copied / relic).parent.mkdir(exist_ok=True)
    (copied / relic).write_text('{"format": 1}')
    with pytest.raises(GalleryError, match=r"migrate --again` on it with Ridgeline 0\.1\.0"):
        Gallery(copied)
