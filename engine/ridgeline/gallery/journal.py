"""Committing a change together with its entry in the ledger, in one partition or in several at once.

Replacing one catalogue is what commits both. The entry is first written beside that catalogue, with an id that the new
catalogue names, and is then moved to the ledger. If the writer dies, whoever comes next finishes or discards it.

A change to several partitions is first *proposed* in each one's catalogue, and is committed by the gallery's own.
"""

import secrets
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace

from pydantic import TypeAdapter, ValidationError

from ridgeline.errors import GalleryError
from ridgeline.gallery.folder import GalleryFolder
from ridgeline.ledger import recording
from ridgeline.ledger.entries import Entry
from ridgeline.runtime.files import replace_file
from ridgeline_schemas.catalogue import Catalogue

PENDING_FILE = "pending.json"


@dataclass(frozen=True)
class _Pending:
    change: str
    previous: str
    entry: Entry
    proposed_in: tuple[str, ...]


_PENDING = TypeAdapter(_Pending)


def publish(
    gallery: GalleryFolder,
    partition: str,
    catalogue: Catalogue,
    entry: Entry,
    proposals: Mapping[str, Catalogue] | None = None,
) -> tuple[int, ...]:
    """Replace a partition's catalogue or the gallery's own, and record the entry. Returns the cases that it opens.

    With the gallery's own go the `proposals`: new catalogues for partitions. The caller holds all their commit locks.
    """
    settle(gallery, partition)
    folder, change = gallery.partition(partition), f"{time.time_ns():016x}{secrets.token_hex(8)}"
    pending = _Pending(change, folder.catalogue().change, entry, tuple(proposals or ()))
    replace_file(folder.path / PENDING_FILE, _PENDING.dump_json(pending))
    for name, proposed in (proposals or {}).items():
        settle(gallery, name)
        own = gallery.partition(name)
        own.publish(replace(own.catalogue(), proposed=replace(proposed, change=change, proposed=None)))
    folder.publish(replace(catalogue, change=change, proposed=None))
    return tuple(filter(None, settle(gallery, partition)))


def settle(gallery: GalleryFolder, partition: str) -> list[int | None]:
    """Finish or discard the pending change of a partition, or the gallery's own. The caller holds that commit lock."""
    folder = gallery.partition(partition)
    if not (path := folder.path / PENDING_FILE).exists():
        path.with_name(f"{PENDING_FILE}.partial").unlink(missing_ok=True)
        return []
    try:
        pending, catalogue, opened = _PENDING.validate_json(path.read_bytes()), folder.catalogue(), []
    except ValidationError:
        raise GalleryError(f"{path} is damaged; remove it, and the audit will say if it lacks a change") from None
    for own in (gallery.partition(name) for name in pending.proposed_in if name in catalogue.partitions):
        if (held := own.catalogue()).proposed:
            own.publish(replace(held.under(catalogue), proposed=None))
    if catalogue.change == pending.change:
        opened = recording.record(gallery.ledger, pending.entry, pending.change, pending.previous)
    path.unlink()
    return opened


def settle_all(gallery: GalleryFolder) -> None:
    """The caller holds the gallery's commit lock alone, which keeps out the writers of every partition."""
    for name in ("", *gallery.catalogue().partitions):
        settle(gallery, name)


def catch_up(gallery: GalleryFolder) -> None:
    """Bring the ledger up to date with all that has been done, before it is read."""
    with gallery.reading() as catalogue:
        for name in ("", *catalogue.partitions):
            if (gallery.partition(name).path / PENDING_FILE).exists():
                with gallery.partition(name).lock(), gallery.lock_beside(name, shared=True):
                    settle(gallery, name)
    recording.seal_waiting(gallery.ledger, wait=True)
