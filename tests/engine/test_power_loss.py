"""A power cut keeps only what was flushed. A killed process loses none of the page cache, so it is modelled here."""

import itertools
import os
import shutil
import stat
from contextlib import contextmanager

import pytest

from ridgeline import Gallery, RidgelineError
from ridgeline.ledger.database import Ledger
from ridgeline.logs.writing import RunLog
from ridgeline.runtime.files import flush


class Disk:
    """For each inode under `root`, what it held when it was last flushed: a file's bytes, or a folder's names."""

    def __init__(self, root):
        self.root, self.flushed, self.cuts, self._open = root, {}, [], []

    def fsync(self, handle):
        self.cut_power()
        self.flushed[os.fstat(handle).st_ino] = self._content(handle)

    def cut_power(self, acknowledged=None):
        """Notes what a cut would leave, and what it would if the newest manifest had reached the disk unasked."""
        self.cuts.append((dict(self.flushed), acknowledged))
        for manifest in self.root.rglob("manifest.json"):
            inode = manifest.parent.stat().st_ino
            early = self.flushed.get(inode, {}) | {manifest.name: (manifest.stat().st_ino, False)}
            self.cuts.append((self.flushed | {inode: early}, None))

    def restore(self, flushed, path, inode=None):
        path.mkdir()
        for name, (child, is_folder) in flushed.get(inode or self.root.stat().st_ino, {}).items():
            self.restore(flushed, path / name, child) if is_folder else (path / name).write_bytes(
                flushed.get(child, b"")
            )

    def close(self):
        for handle in self._open:
            os.close(handle)

    def _content(self, handle):
        self._open.append(os.dup(handle))  # so that its inode's number is not used again
        if not stat.S_ISDIR(os.fstat(handle).st_mode):
            return os.pread(handle, os.fstat(handle).st_size, 0)
        self._open += [os.open(each.name, os.O_RDONLY, dir_fd=handle) for each in os.scandir(handle)]
        return {each.name: (each.inode(), each.is_dir()) for each in os.scandir(handle)}


def flushed_by_sqlite(writing):
    """SQLite flushes each commit itself, where the model cannot see it."""

    @contextmanager
    def seen(ledger, *given):
        with writing(ledger, *given) as database:
            yield database
        flush(ledger.path)

    return seen


def holdings(path):
    """None if there is no gallery."""
    if not (path / "manifest.json").exists():
        return None
    gallery = Gallery(path)
    assert not gallery.check().damage
    held, told = {subject for subject in "abc" if gallery.images(subject)}, set()
    for entry in gallery.audit():
        told |= set(entry.subjects if entry.action == "enrol" else ())
        told -= set(entry.subjects[-1:] if entry.action in ("delete", "merge") else ())
    assert told == held and gallery.verify_audit().intact
    return gallery.info().model, held


def survives(root, labelled, monkeypatch, skipped=None):
    """Cuts the power before each flush of a gallery's life, and after each step. Returns the number of flushes."""
    root.mkdir()
    disk, flushes = Disk(root / "disk"), itertools.count()
    disk.root.mkdir()
    gallery = Gallery(disk.root / "new" / "gallery")
    steps = [
        (lambda: gallery.enrol("a", labelled / "000_1.png"), ("default", {"a"})),
        (lambda: gallery.enrol("b", labelled / "001_1.png"), ("default", {"a", "b"})),
        (lambda: gallery.delete("a"), ("default", {"b"})),
        (gallery.compact, ("default", {"b"})),
        (lambda: gallery.divide(2), ("default", {"b"})),
        (lambda: gallery.enrol("c", labelled / "002_1.png"), ("default", {"b", "c"})),
        (lambda: gallery.migrate("papers"), ("papers", {"b", "c"})),
        (lambda: gallery.merge("c", "b"), ("papers", {"c"})),
    ]
    states, before = [], [None, ("default", set())]
    with monkeypatch.context() as patch:
        patch.setattr(RunLog, "append", lambda *_: None)  # Its thread would flush at any moment.
        patch.setattr(Ledger, "writing", flushed_by_sqlite(Ledger.writing))
        patch.setattr(os, "fsync", lambda handle: next(flushes) == skipped or disk.fsync(handle))
        for step, after in steps:
            step()
            disk.cut_power(acknowledged=after)
            states += [
                (flushed, [acknowledged] if acknowledged else [*before, after]) for flushed, acknowledged in disk.cuts
            ]
            before, disk.cuts = [after], []
    disk.close()
    for number, (flushed, allowed) in enumerate(states):
        if number == 0 or (flushed, allowed) != states[number - 1]:
            disk.restore(flushed, root / f"{number}")
            assert holdings(root / f"{number}" / "new" / "gallery") in allowed
            shutil.rmtree(root / f"{number}")
    return next(flushes)


def test_what_was_acknowledged_survives_a_power_cut_at_any_moment(labelled, tmp_path, monkeypatch):
    assert survives(tmp_path / "all", labelled, monkeypatch) > 40


@pytest.mark.parametrize("skipped", [0, 3, 14, 19])
def test_the_model_notices_a_flush_that_is_left_out(labelled, tmp_path, monkeypatch, skipped):
    with pytest.raises((AssertionError, RidgelineError)):
        survives(tmp_path / "skipping", labelled, monkeypatch, skipped)
