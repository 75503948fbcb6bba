"""Changing enrolled captures in one step, also between subjects of different partitions."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING

from ridgeline.gallery import journal
from ridgeline.gallery.commits import Change
from ridgeline.gallery.draft import Draft, identity_of
from ridgeline.gallery.partitions import split
from ridgeline.gallery.records import StoredPrint, all_prints, as_given, by_capture
from ridgeline.gallery.segment import keys_of
from ridgeline.gallery.view import GalleryState, GalleryView
from ridgeline.inputs.captures import Capture
from ridgeline.ledger.entries import Entry
from ridgeline.prints.features import Features

if TYPE_CHECKING:
    from ridgeline.index.quantiser import Quantiser


@contextmanager
def locked_together(view: GalleryView, subjects: Iterable[str]) -> Iterator[GalleryState]:
    """Hold the commit locks of these subjects' partitions, and the gallery's alone. The ledger is then up to date."""
    keys = keys_of(subjects)
    while True:
        with view.latest() as before, ExitStack() as locks:
            for name in (*filter(None, split(before.partitions, keys)), ""):
                locks.enter_context(view.folder.partition(name).lock())
            with view.latest() as state:
                if state.partitions == before.partitions:
                    journal.settle_all(view.folder)
                    yield state
                    return


class Amendment:
    """Captures that leave their subjects, and captures that go to one. Use it inside `locked_together`."""

    def __init__(self, state: GalleryState, subjects: Sequence[str], workspace: Path, quantiser: Quantiser) -> None:
        self._state, self._draft = state, Draft(workspace, quantiser)
        owners = split(state.partitions, keys_of(subjects))
        self._changes = {name: Change(state.snapshot(name), compress(subjects, own)) for name, own in owners.items()}
        self._held = {subject: held for each in self._changes.values() for subject, held in each.held.items()}
        self._gainer: str | None = None

    def remove(self, capture: Sequence[StoredPrint]) -> None:
        del self._held[capture[0].subject][capture[0].capture_id]

    def replace(self, capture: Sequence[StoredPrint], given: Capture, prints: Sequence[Features]) -> None:
        """Store a capture anew, with its date. If the subject has its twin, that stays, and gains attributes."""
        self.remove(capture)
        self._gainer = given.subject
        identity = identity_of(given, capture[0].capture_id)
        if twin := self._held[given.subject].get(identity):
            given = replace(as_given(twin), fault=None, attributes=given.attributes | twin[0].attributes)
            prints = [each.features() for each in twin]
        self._draft.add(identity, given, prints)

    def finish(self) -> list[StoredPrint]:
        """Write the captures that were replaced. Returns all prints that their subject is to have."""
        self._new = self._draft.finish().open()
        if self._gainer is None:
            return []
        self._held[self._gainer] |= by_capture(all_prints(self._new))
        return [each for capture in self._held[self._gainer].values() for each in capture if not each.is_dormant]

    def publish(self, entry: Entry) -> tuple[int, ...]:
        """Commit what has been finished. Returns the cases that the entry opens."""
        entry = replace(entry, gone=tuple(subject for subject, held in self._held.items() if not held))
        changed = {
            name: change.catalogue(self._new if self._gainer in change.held else None)
            for name, change in self._changes.items()
        }
        return journal.publish(self._state.view.folder, "", changed.pop("", self._state.catalogue), entry, changed)
