"""Erasing a person from all of a gallery, and doing so again in a restored backup.

The ledger is wiped last. So after a stop it still knows all of the person's ids, and the same call finishes the job.
"""

import json
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from unicodedata import normalize

from pydantic import ValidationError

from ridgeline.errors import ConflictError, RidgelineError
from ridgeline.gallery import commits, journal, merging
from ridgeline.gallery.view import GalleryState, GalleryView
from ridgeline.inputs.captures import composed, parse_subject
from ridgeline.ledger import erasures, recording, texts
from ridgeline.ledger.database import Database
from ridgeline.logs import scrubbing
from ridgeline.logs.writing import DELAY_SECONDS
from ridgeline.operations.galleries import OpenGallery
from ridgeline_schemas.registry import Action, Receipt


def erase(gallery: OpenGallery, subjects: Iterable[str]) -> list[Receipt]:
    """Erase each of these people, under the ids that were merged into theirs too. Gives a receipt for each."""
    journal.catch_up(gallery.folder)
    with gallery.view.latest() as state, gallery.folder.ledger.reading() as database:
        ids = list(dict.fromkeys(state.stored_ids(map(parse_subject, subjects)).values()))
        people = [_ids_of(state, database, each) for each in ids]
        for subject in ids:
            if not state.prints_of([subject], dormant=True)[subject] and (
                heir := _heir(state, database, subject)
            ) not in (
                None,
                *ids,
            ):
                raise ConflictError(f"{subject!r} was merged into {heir!r}; erase that id, which covers both")
    return _erase(gallery, [(each, None) for each in people])


def erase_again(gallery: OpenGallery, receipts: Iterable[Receipt]) -> list[Receipt]:
    """Apply the erasures that a restored backup has not had. Gives their new receipts."""
    gallery.folder.catalogue()
    journal.catch_up(gallery.folder)
    with gallery.folder.ledger.reading() as database:
        own_key, mark = erasures.key_name(database), texts.marker(database)
        done = {each.receipt for each in erasures.receipts(database)}
        waiting = list({each.receipt: each for each in receipts if each.receipt not in done}.values())
        marks = {each for receipt in waiting for each in receipt.marks}
        ids = erasures.subjects_marked(database, marks)
    if foreign := next((each for each in waiting if each.key != own_key), None):
        raise RidgelineError(
            f"the receipt {foreign.receipt} is of another gallery, or this backup is older than its ledger; "
            "erase those people by their ids"
        )
    with gallery.view.latest() as state:
        ids |= {each for each in _all_ids(state) if mark(each).hex() in marks} if waiting else set()
    by_mark = {mark(each).hex(): each for each in ids}
    return _erase(gallery, [({by_mark[e] for e in each.marks if e in by_mark}, each) for each in waiting])


def receipts(gallery: OpenGallery) -> list[Receipt]:
    gallery.folder.catalogue()
    with gallery.folder.ledger.reading() as database:
        return erasures.receipts(database)


def read_receipts(path: Path) -> list[Receipt]:
    """Those of another copy of the gallery, or those in a file of JSON lines."""
    if path.is_dir():
        return receipts(OpenGallery(path))
    try:
        return [erasures.RECEIPT.validate_json(line) for line in path.read_bytes().splitlines() if line.strip()]
    except ValidationError:
        raise RidgelineError(f"{path} does not hold receipts, one a line, as `erase --json` prints them") from None


def _erase(gallery: OpenGallery, people: list[tuple[set[str], Receipt | None]]) -> list[Receipt]:
    if not people:
        return []
    everyone = sorted(set().union(*(ids for ids, _ in people)))
    deleted = gallery.runner.commit(commits.delete, gallery.view, everyone, gallery.entry(Action.DELETE))
    gallery.flush_log()
    rows = gallery.runner.compute_apart(_purge_and_scrub, gallery.view, everyone)
    journal.catch_up(gallery.folder)
    with recording.transaction(gallery.folder.ledger) as database:
        return [
            erasures.wipe(
                database, gallery.actor, ids, sum(map(deleted.__getitem__, ids)), sum(rows[e] for e in ids), old
            )
            for ids, old in people
        ]


def _purge_and_scrub(view: GalleryView, ids: list[str]) -> Counter[str]:
    merging.remove_deleted(view)
    time.sleep(2 * DELAY_SECONDS)  # Searches that had found them have now ended, and their rows reach the logs.
    named = [json.dumps(each).encode() for each in ids]
    for path in view.folder.tasks.glob("*/*"):  # Requests and results that wait for a callback
        with suppress(FileNotFoundError):
            if any(map(path.read_bytes().__contains__, named)):
                path.unlink()
    return scrubbing.scrub(view.folder.logs, ids)


def _ids_of(state: GalleryState, database: Database, subject: str) -> set[str]:
    """A person's id, and those that were merged into it, in each Unicode form; but none that another now has."""
    found, waiting = set[str](), [subject]
    while waiting:
        if (each := waiting.pop()) not in found and (
            each == subject or not state.prints_of([each], dormant=True)[each]
        ):
            found.add(each)
            waiting += [other for kept, other in erasures.merges(database, each) if kept == each and other]
            waiting += [composed(each), normalize("NFD", each)]
    return found


def _heir(state: GalleryState, database: Database, subject: str) -> str | None:
    """The enrolled subject into whom this id was last merged, directly or not."""
    seen = {subject}
    while heirs := [kept for kept, other in erasures.merges(database, subject) if other == subject and kept]:
        if state.prints_of([subject := heirs[-1]], dormant=True)[subject]:
            return subject
        if subject in seen:
            break
        seen.add(subject)
    return None


def _all_ids(state: GalleryState) -> Iterator[str]:
    """Every id in the segments, deleted rows included, and in the logs."""
    for segment in (segment for snapshot in state.snapshots() for segment in snapshot.segments):
        yield from segment.column("subject").unique().to_pylist()
    yield from scrubbing.ids_in(state.view.folder.logs)
