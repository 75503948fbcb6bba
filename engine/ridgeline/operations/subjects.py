"""Looking up and deleting subjects."""

from collections.abc import Iterable

import numpy as np

from ridgeline.errors import NotEnrolledError, NotFoundError
from ridgeline.gallery import commits
from ridgeline.gallery.records import StoredPrint, by_capture
from ridgeline.gallery.view import GalleryState
from ridgeline.inputs.captures import parse_encounter, parse_subject
from ridgeline.operations.galleries import OpenGallery
from ridgeline_schemas.patterns import PATTERNS
from ridgeline_schemas.registry import Action
from ridgeline_schemas.results import Deletion, EnrolledPrint, Subject


def describe(gallery: OpenGallery, subject: str) -> Subject:
    """A subject's prints, without their images."""
    with gallery.view.latest() as state:
        prints = enrolled(state, subject, dormant=True)
        gallery.record(Action.VIEW, [prints[0].subject])
        return Subject(parse_subject(subject), tuple(_described(each) for each in prints if not each.is_document))


def images(gallery: OpenGallery, subject: str, print_id: str | None = None) -> list[bytes]:
    """The capture of each of a subject's prints, as it was received, or only that of one print."""
    with gallery.view.latest() as state:
        rows = enrolled(state, subject, print_id, dormant=True)
        prints = [each for each in rows if not each.is_document]
        gallery.record(Action.VIEW_IMAGE, [rows[0].subject], fingers=[each.finger for each in prints])
        captures = {identity: own[0].image() or b"" for identity, own in by_capture(prints).items()}
        return [captures[each.capture_id] for each in prints]


def delete(gallery: OpenGallery, subjects: Iterable[str], reason: str | None = None) -> list[Deletion]:
    """Take subjects out of every later search. Their prints stay on the disk until they are purged."""
    with gallery.view.latest() as state:
        ids = state.stored_ids(map(parse_subject, subjects))
    entry = gallery.entry(Action.DELETE, reason=reason)
    deleted = gallery.runner.commit(commits.delete, gallery.view, list(ids.values()), entry)
    return [Deletion(subject, deleted.pop(stored, 0)) for subject, stored in ids.items()]


def stored_id(gallery: OpenGallery, subject: str) -> str:
    """An id in the form that it is stored in, or would be."""
    with gallery.view.latest() as state:
        return state.stored_ids([subject := parse_subject(subject)])[subject]


def prints_of(gallery: OpenGallery, subject: str) -> list[EnrolledPrint]:
    """The prints behind a search's result, which has its own entry in the audit."""
    with gallery.view.latest() as state:
        return list(map(_described, state.prints_of([subject])[subject]))


def enrolled(
    state: GalleryState, subject: str, print_id: str | None = None, dormant: bool = False
) -> list[StoredPrint]:
    """A subject's prints by position and then age, or only the one with this id. Raises NotEnrolledError for none.

    Inactive prints and documents are left out, unless the `dormant` rows are asked for, or a print by its id.
    """
    [stored] = state.stored_ids([subject := parse_subject(subject)]).values()
    if not (prints := state.prints_of([stored], dormant or print_id is not None)[stored]):
        raise NotEnrolledError(subject)
    if print_id is not None and not (
        prints := [e for e in prints if e.print_id.hex() == print_id and not e.is_document]
    ):
        raise NotEnrolledError(subject, print_id)
    return sorted(prints, key=lambda each: (each.finger, each.enrolled_at, each.tie_breaker))


def in_encounter(state: GalleryState, subject: str, name: str) -> list[StoredPrint]:
    """All rows of one of a subject's encounters."""
    if not (rows := [e for e in enrolled(state, subject, dormant=True) if e.encounter == parse_encounter(name)]):
        raise NotFoundError(f"the subject {subject!r} has no encounter {name!r}")
    return rows


def _described(stored: StoredPrint) -> EnrolledPrint:
    return EnrolledPrint(
        print_id=stored.print_id.hex(),
        finger=stored.finger,
        source=stored.source,
        pattern=PATTERNS[np.argmax(stored.probabilities)],
        quality=stored.quality,
        dpi=stored.dpi,
        dpi_from=stored.dpi_from,
        enrolled_at=stored.enrolled_at,
        box=stored.box,
        capture_id=stored.capture_id.hex(),
        encounter=stored.encounter,
        attributes=stored.attributes,
        active=stored.active,
    )
