"""Correcting mistakes. Each correction is one commit, and keeps the captures' sources and dates."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from itertools import count

from ridgeline.errors import ConflictError, RidgelineError
from ridgeline.gallery.correcting import Amendment, locked_together
from ridgeline.gallery.records import StoredPrint, as_given, by_capture
from ridgeline.gallery.segment import keys_of
from ridgeline.gallery.view import GalleryState
from ridgeline.inputs.captures import LONGEST_SUBJECT, Capture, parse_subject
from ridgeline.ledger.entries import Entry
from ridgeline.operations.admitting import own_prints_case
from ridgeline.operations.galleries import OpenGallery, load
from ridgeline.operations.subjects import enrolled, in_encounter
from ridgeline.operations.upkeep import tidy
from ridgeline.prints.hands import SlapHints
from ridgeline.prints.positions import SLAPS, parse_finger
from ridgeline_schemas.registry import Action, Correction

Edit = Callable[[GalleryState, Amendment, list[str]], list[StoredPrint]]
"""Fills in an amendment for the subjects with these stored ids. It returns the prints that it changes."""


def delete_prints(
    gallery: OpenGallery, subject: str, print_id: str | None, encounter: str | None, reason: str | None = None
) -> Correction:
    """Delete one print, or all of one encounter. A slap's image stays for as long as any of its fingers does."""
    if (print_id is None) == (encounter is None):
        raise RidgelineError("name either a print or an encounter")
    edit = partial(_delete_encounter, encounter) if encounter is not None else partial(_reposition, print_id, None)
    return amend(gallery, [subject], edit, gallery.entry(Action.DELETE_PRINTS, reason=reason))


def change_position(
    gallery: OpenGallery, subject: str, print_id: str, finger: int | str, reason: str | None = None
) -> Correction:
    """Say which finger a print really is. It gets a new id."""
    if (position := parse_finger(finger)) in SLAPS:
        raise RidgelineError("a print is of one finger, so its position must be 0 to 10")
    entry = gallery.entry(Action.CHANGE_POSITION, reason=reason, to=position)
    return amend(gallery, [subject], partial(_reposition, print_id, position), entry)


def move(
    gallery: OpenGallery, subject: str, encounter: str, to: str, reason: str | None = None, renaming: bool = True
) -> Correction:
    """Give an encounter to another subject, who may be new. Without `renaming`, a name that is taken is an error."""
    edit = partial(_move_encounter, encounter, renaming)
    return amend(gallery, [to, subject], edit, gallery.entry(Action.MOVE, reason=reason))


def merge(gallery: OpenGallery, keep: str, other: str, reason: str | None = None, renaming: bool = True) -> Correction:
    """Give all of one subject's encounters and cases to another, who is the same person."""
    edit = partial(merge_subjects, renaming=renaming)
    return amend(gallery, [keep, other], edit, gallery.entry(Action.MERGE, reason=reason))


def merge_subjects(
    state: GalleryState, amendment: Amendment, subjects: list[str], renaming: bool = True
) -> list[StoredPrint]:
    enrolled(state, subjects[0], dormant=True)
    return _give(state, amendment, enrolled(state, subjects[1], dormant=True), subjects[0], renaming)


def amend(gallery: OpenGallery, subjects: Iterable[str], edit: Edit, entry: Entry) -> Correction:
    """Make an edit under the locks. The first subject is the only one who may gain prints."""
    with gallery.view.latest() as state:
        typed = list(map(parse_subject, subjects))
        ids = list(dict.fromkeys(state.stored_ids(typed).values()))
    if len(ids) < len(typed):
        raise RidgelineError(f"the two subjects must differ, and both are {ids[0]!r}")
    done = gallery.runner.commit(_amend, gallery, ids, edit, entry)
    tidy(gallery, keys_of(ids))
    return done


def _amend(gallery: OpenGallery, subjects: list[str], edit: Edit, entry: Entry) -> Correction:
    load(gallery.model())  # so that other writers do not wait for that
    with gallery.folder.workspace() as workspace, locked_together(gallery.view, subjects) as state:
        loaded = load(state.model)
        amendment = Amendment(state, subjects, workspace, loaded.quantiser)
        changed, after = [e for e in edit(state, amendment, subjects) if not e.is_document], amendment.finish()
        entry = replace(
            entry,
            subjects=tuple(subjects),
            detail=entry.detail | {"fingers": sorted(each.finger for each in changed)},
            opens=tuple(own_prints_case(loaded, after)) if subjects[1:] else (),
            heir=subjects[0] if entry.action is Action.MERGE else None,
        )
        return Correction(subjects[0], len(changed), amendment.publish(entry))


def _reposition(
    print_id: str | None, finger: int | None, state: GalleryState, amendment: Amendment, subjects: list[str]
) -> list[StoredPrint]:
    """Give a print another position, or None to delete it. A slap remembers that, for when it is cut anew."""
    [wrong] = enrolled(state, subjects[0], print_id)
    capture = by_capture(enrolled(state, subjects[0], dormant=True))[wrong.capture_id]
    prints = [each.features() for each in capture if each != wrong]
    if finger is not None:
        prints.append(replace(wrong.features(), finger=finger))
    if not prints:
        amendment.remove(capture)
    elif box := wrong.box:
        hints = replace(wrong.hints or SlapHints(), corrections=(*wrong.corrections, (box, finger)))
        amendment.replace(capture, replace(_kept(capture), hints=hints), prints)
    else:
        amendment.replace(capture, replace(_kept(capture), finger=finger or 0), prints)
    return [wrong]


def _delete_encounter(name: str, state: GalleryState, amendment: Amendment, subjects: list[str]) -> list[StoredPrint]:
    for capture in by_capture(prints := in_encounter(state, subjects[0], name)).values():
        amendment.remove(capture)
    return prints


def _move_encounter(
    name: str, renaming: bool, state: GalleryState, amendment: Amendment, subjects: list[str]
) -> list[StoredPrint]:
    return _give(state, amendment, in_encounter(state, subjects[1], name), subjects[0], renaming)


def _give(
    state: GalleryState, amendment: Amendment, prints: list[StoredPrint], to: str, renaming: bool
) -> list[StoredPrint]:
    """An encounter whose name the subject has already gets a number, so that it can be moved back alone."""
    taken = {each.encounter for each in state.prints_of([to], dormant=True)[to]}
    if not taken and len(to) > LONGEST_SUBJECT:
        raise RidgelineError(f"the subject has over {LONGEST_SUBJECT} characters")
    names = {each.encounter: each.encounter for each in prints}
    for name in sorted(taken & names.keys()):
        if not renaming:
            raise ConflictError(f"the subject {to!r} has an encounter {name!r} already")
        numbered = (f"{name[: LONGEST_SUBJECT - 10]} ({number})" for number in count(2))
        names[name] = next(each for each in numbered if each not in {*taken, *names.values()})
    for capture in by_capture(prints).values():
        given = replace(_kept(capture), subject=to, encounter=names[capture[0].encounter], named_from=None)
        amendment.replace(capture, given, [each.features() for each in capture])
    return prints


def _kept(capture: list[StoredPrint]) -> Capture:
    return replace(as_given(capture), fault=None)  # Filler has no image, and needs none here.
