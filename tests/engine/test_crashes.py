"""A forked process does the work, and is killed, or finds the disk full, at each of its steps in turn."""

import errno
import itertools
import os
import resource
import shutil
import signal
import sys
from operator import itemgetter

import pytest

from ridgeline import Gallery
from ridgeline.gallery import merging
from ridgeline.gallery.draft import Draft
from ridgeline.gallery.folder import GalleryFolder
from ridgeline.gallery.partitions import split
from ridgeline.gallery.segment import keys_of
from ridgeline.gallery.view import GalleryView
from ridgeline.inputs.sources import Sources
from ridgeline.logs.writing import RunLog
from ridgeline.operations.committing import commit_shares
from ridgeline.operations.preparing import prepare
from ridgeline.runtime.parallel import Pool

pytestmark = pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork:DeprecationWarning")


@pytest.fixture(autouse=True)
def unlogged(monkeypatch):
    """A log's thread would add steps at any moment, and write into folders that a test is removing."""
    monkeypatch.setattr(RunLog, "_write", lambda *_: None)


CHANGES = {"os.mkdir", "os.rename", "os.link", "os.remove", "os.rmdir", "sqlite3.connect"}


def kill():
    os.kill(os.getpid(), signal.SIGKILL)


def fill_the_disk():
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def forked(work):
    """Returns whether the work was finished."""
    if not (child := os.fork()):
        status = 2
        try:
            work()
            status = 0
        except OSError:
            status = 1
        finally:
            os._exit(status)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status in (0, 1, -signal.SIGKILL)
    return not status


def interrupted(work, mishap, start, stride=1):
    """Yields a copy of the folder `start` after each run of `work(copy)`, until a run meets no mishap."""
    met = start.with_name("met")
    for step in itertools.count(0, stride):
        path, steps = shutil.copytree(start, start.with_name("run"), copy_function=link_if_large), itertools.count()

        def watch(event, arguments, step=step, steps=steps):
            writes = event == "open" and arguments[2] & os.O_CREAT
            if (event in CHANGES or writes) and next(steps) == step:
                met.symlink_to("it")
                mishap()

        forked(lambda: (sys.addaudithook(watch), work(path)))  # noqa: B023
        if not met.is_symlink():
            assert step > 8
            return
        met.unlink()
        yield path
        shutil.rmtree(path)


def link_if_large(source, target):
    (os.link if source.endswith(".onnx") else shutil.copy)(source, target)


def holdings(path):
    gallery = Gallery(path)
    assert not gallery.check().damage
    held = {subject: gallery.images(subject) for subject in (f"{n:03d}" for n in range(6)) if gallery.prints(subject)}
    assert gallery.info().prints == gallery.info().subjects == sum(map(len, held.values()))
    return held


def leavings(path):
    held = GalleryFolder(path).totals()
    names, folders = {*held.partitions, *(e.name for e in held.segments)}, ("segments/*", "segments/*/segments/*")
    return [*path.glob("incoming/*"), *(each for some in folders for each in path.glob(some) if each.name not in names)]


@pytest.fixture
def six(labelled, tmp_path):
    lines = (f"{labelled}/{n:03d}_1.png,{n:03d}\n" for n in range(6))
    (tmp_path / "six.csv").write_text("path,subject\n" + "".join(lines))
    return tmp_path / "six.csv"


@pytest.fixture
def expected(labelled):
    return {f"{n:03d}": [(labelled / f"{n:03d}_1.png").read_bytes()] for n in range(6)}


@pytest.fixture
def extractions(monkeypatch):
    seen, add = [], Draft.add
    monkeypatch.setattr(Draft, "add", lambda *given, **more: (seen.append(1), add(*given, **more))[1])
    return seen


@pytest.mark.parametrize(("mishap", "stride"), [(kill, 1), (fill_the_disk, 3)])
def test_an_ingest_stopped_at_any_step_is_finished_by_the_same_call(
    six, expected, extractions, gallery, tmp_path, monkeypatch, mishap, stride
):
    monkeypatch.setattr(merging, "MANY", 2)

    def ingest(path):
        GalleryFolder(path / "gallery").create(None)
        view, shares = GalleryView(GalleryFolder(path / "gallery")), Sources.open([six]).split(3)
        for report, *_ in commit_shares(view, Pool(), prepare, shares):
            with (path / "acknowledged").open("a") as file:
                file.write("." * report.enrolled)

    (tmp_path / "start").mkdir()
    (tmp_path / "start" / "acknowledged").touch()
    states = set()
    for path in interrupted(ingest, mishap, tmp_path / "start", stride):
        held = holdings(path / "gallery") if GalleryFolder(path / "gallery").exists() else {}
        assert len(held) >= (path / "acknowledged").stat().st_size
        states.add(len(held))
        extractions.clear()
        ingest(path)
        assert (holdings(path / "gallery"), len(extractions)) == (expected, 6 - len(held))
        assert not leavings(path / "gallery")
    assert states == {0, 3, 6}


@pytest.mark.parametrize(("mishap", "stride"), [(kill, 1), (fill_the_disk, 3)])
def test_a_compaction_stopped_at_any_step_loses_and_revives_nothing(
    six, expected, unmerged, on_disk, tmp_path, mishap, stride
):
    unmerged(tmp_path / "start", six, 3).delete("004")
    [gone] = expected.pop("004")
    for path in interrupted(lambda path: Gallery(path).compact(), mishap, tmp_path / "start", stride):
        assert holdings(path) == expected
        Gallery(path).compact()
        assert holdings(path) == expected and not on_disk(path, gone) and not leavings(path)


@pytest.mark.parametrize(("mishap", "start", "stride"), [(kill, 1, 2), (kill, 2, 5), (fill_the_disk, 1, 5)])
def test_a_division_stopped_at_any_step_loses_nothing_and_is_finished_by_the_same_call(
    six, expected, unmerged, tmp_path, mishap, start, stride
):
    unmerged(tmp_path / "start", six, 3).divide(start)
    states = set()
    for path in interrupted(lambda path: Gallery(path).divide(2 * start), mishap, tmp_path / "start", stride):
        assert holdings(path) == expected
        states.add(Gallery(path).info().partitions)
        assert Gallery(path).divide(2 * start).partitions == 2 * start
        assert holdings(path) == expected and not leavings(path)
    assert states == set(range(start, 2 * start + 1))


def test_a_migration_killed_at_any_step_leaves_one_model_or_the_other(
    six, expected, unmerged, labelled, tmp_path, monkeypatch
):
    def migrate(path):
        Gallery(path).migrate("papers", again=True)

    monkeypatch.setattr("ridgeline.operations.enrolling.SEGMENT_ROWS", 3)
    unmerged(tmp_path / "start", six, 3)
    migrate(shutil.copytree(tmp_path / "start", tmp_path / "warm"))
    models = set()
    for path in interrupted(migrate, kill, tmp_path / "start", stride=5):
        models.add(Gallery(path).info().model)
        assert holdings(path) == expected
        assert Gallery(path).identify(labelled / "002_1.png").candidates[0].subject == "002"
        migrate(path)
        assert (holdings(path), Gallery(path).info().model) == (expected, "papers")
        assert len(list(path.glob("models/*"))) == 1 and not (path / "migration").exists()
    assert models == {"default", "papers"}


@pytest.fixture(params=[1, 2], ids=["whole", "divided"])
def registry(request, labelled, tmp_path, monkeypatch):
    """Holds two ids of one person, in two partitions if there are two, and their case."""
    monkeypatch.setattr("ridgeline.operations.erasing.DELAY_SECONDS", 0)
    (gallery := Gallery(tmp_path / "start")).divide(request.param)
    assert len(split(GalleryFolder(tmp_path / "start").catalogue().partition_names, keys_of(IDS[:2]))) == request.param
    gallery.enrol(IDS[0], {2: labelled / "000_1.png", 3: labelled / "001_1.png"}, encounter="e")
    gallery.enrol(IDS[1], {2: labelled / "000_2.png"}, on_duplicate="allow")
    return tmp_path / "start"


IDS = "first id", "later id", "third id"
OPERATIONS = {
    "enrol": lambda gallery, scans: gallery.enrol(IDS[2], scans / "001_2.png", on_duplicate="allow"),
    "decide": lambda gallery, _: gallery.decide(1, same=True, keep=IDS[1]),
    "move": lambda gallery, _: gallery.move(IDS[0], "e", IDS[1]),
    "change_position": lambda gallery, _: gallery.change_position(IDS[1], gallery.prints(IDS[1])[0].print_id, 7),
    "delete": lambda gallery, _: gallery.delete(IDS[1]),
}


def accounts(path):
    """The prints, which are read before anything can finish a pending change, and then the cases and the audit."""
    gallery = Gallery(path)
    prints, info = {each: [e.finger for e in gallery.prints(each)] for each in IDS}, gallery.info()
    changes = [(each.action, each.subjects) for each in gallery.audit() if each.action not in ("view", "list")]
    assert gallery.verify_audit().intact and gallery.check().sound
    return prints, (info.subjects, info.prints), [(each.subjects, each.state) for each in gallery.cases()], changes


@pytest.mark.parametrize(("name", "mishap"), [*((each, kill) for each in OPERATIONS), ("decide", fill_the_disk)])
def test_a_change_stopped_at_any_step_is_whole_or_absent_with_its_case_and_its_entry(
    registry, labelled, tmp_path, name, mishap
):
    def change(path):
        OPERATIONS[name](Gallery(path), labelled)

    before = accounts(registry)
    change(shutil.copytree(registry, tmp_path / "whole"))
    after, outcomes = accounts(tmp_path / "whole"), set()
    for path in interrupted(change, mishap, registry, stride=1 if name == "decide" else 2):
        copy = Gallery(shutil.copytree(path, tmp_path / "written next", copy_function=link_if_large))
        outcomes.add(done := accounts(path) == after)
        if not done:
            assert accounts(path) == before
            change(path)
            assert accounts(path) == after
        # Here a writer meets what the crash has left, before any reader of the ledger does.
        copy.enrol("next", labelled / "005_1.png")
        copy.divide(2)
        copy.compact()
        *held, changes = accounts(tmp_path / "written next")
        changes.remove(("enrol", ("next",)))
        assert (held[0], held[2], changes) == itemgetter(0, 2, 3)(after if done else before)
        shutil.rmtree(tmp_path / "written next")
    assert outcomes == {False, True} and before != after


def test_an_erasure_stopped_at_any_step_is_finished_by_the_same_call(registry, labelled, on_disk):
    Gallery(registry).merge(*IDS[:2])
    Gallery(registry).enrol("stays", labelled / "005_1.png")
    for path in interrupted(lambda path: Gallery(path).erase(IDS[0]), kill, registry, stride=3):
        Gallery(path).erase(IDS[0])
        files = b"".join(each.read_bytes() for each in path.rglob("*") if each.is_file() and each.suffix != ".onnx")
        assert IDS[0].encode() not in files and IDS[1].encode() not in files
        assert not on_disk(path / "segments", (labelled / "000_2.png").read_bytes()) and accounts(path)[1] == (1, 1)


def test_a_stopped_backup_is_no_gallery(registry):
    expected = accounts(registry)[:3]
    for path in interrupted(lambda path: Gallery(path).backup(path.with_name("copy")), kill, registry, stride=4):
        assert accounts(path)[:3] == expected
        if GalleryFolder(copy := path.with_name("copy")).exists():
            assert accounts(copy)[:3] == expected
        shutil.rmtree(copy, ignore_errors=True)


@pytest.mark.parametrize("room", [0, 3000, 40_000, 150_000])
def test_a_write_that_is_cut_short_is_an_error_and_commits_nothing(six, expected, labelled, tmp_path, room):
    Gallery(tmp_path / "gallery").enrol("000", labelled / "000_1.png")

    def ingest():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
        Gallery(tmp_path / "gallery").ingest(six)

    assert not forked(ingest)
    assert list(holdings(tmp_path / "gallery")) == ["000"]
    assert Gallery(tmp_path / "gallery").ingest(six).enrolled == 5
    assert holdings(tmp_path / "gallery") == expected
