"""Encounters as wholes, for an identity system that keeps its own record of each: its status, groups and other data."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from pathlib import Path

from ridgeline.errors import NotFoundError, RidgelineError, UnusableError
from ridgeline.gallery import commits, groups
from ridgeline.gallery.commits import PreparedSegment
from ridgeline.gallery.correcting import Amendment
from ridgeline.gallery.draft import Draft, identity_of
from ridgeline.gallery.records import StoredPrint, as_given, by_capture
from ridgeline.gallery.segment import keys_of
from ridgeline.gallery.view import GalleryState, GalleryView
from ridgeline.inputs.captures import LONGEST_SUBJECT, Capture, parse_encounter
from ridgeline.inputs.exchange import unpack
from ridgeline.inputs.probes import MOST_PRINTS, TOO_MANY
from ridgeline.operations import correcting
from ridgeline.operations.galleries import OpenGallery, load
from ridgeline.operations.preparing import extract_captures
from ridgeline.operations.subjects import enrolled, in_encounter, stored_id
from ridgeline.operations.upkeep import tidy
from ridgeline.prints.attributes import group_attributes, groups_of, parse_attributes, without_groups
from ridgeline.prints.features import Features
from ridgeline_schemas.registry import Action
from ridgeline_schemas.results import Rejection

Describe = Callable[[set[bytes]], bytes]
"""Gives an encounter's document, when it is told which images are stored as captures and so can be left out of it."""


@dataclass(frozen=True)
class Encounter:
    name: str
    active: bool  # whether its prints are searched
    attributes: dict[str, str]
    groups: list[str]
    enrolled_at: datetime
    captures: list[Capture]
    document: bytes | None  # which Ridgeline keeps and does not read


def put(
    gallery: OpenGallery, subject: str, whole: Encounter, describe: Describe, replacing: bool = False
) -> tuple[Rejection, ...]:
    """Store an encounter that is new, or in place of the one of its name. Nothing is searched.

    Returns the prints that were rejected. If it has captures and none can be used, it raises UnusableError.
    """
    if len(subject := stored_id(gallery, subject)) > LONGEST_SUBJECT:
        raise RidgelineError(f"the subject has over {LONGEST_SUBJECT} characters")
    if not (name := parse_encounter(whole.name)) or not whole.groups:
        raise RidgelineError("an encounter needs a name and a group")
    attributes = parse_attributes(whole.attributes | group_attributes(whole.groups))
    document = Capture("document", b"", subject, encounter=name, attributes=attributes, active=whole.active)
    entry = gallery.entry(Action.REPLACE if replacing else Action.ENROL, [subject], checked=False)
    with gallery.folder.workspace() as workspace:
        prepared = gallery.runner.compute(_prepare, gallery.view, workspace, document, whole.captures, describe)
        gallery.runner.commit(commits.put_encounter, gallery.view, prepared, entry, replacing)
    tidy(gallery, keys_of([subject]))
    gallery.log.append("rejections", map(vars, prepared.rejections))
    return prepared.rejections


def read(gallery: OpenGallery, subject: str, name: str | None = None) -> list[Encounter]:
    """One of a subject's encounters, or all, oldest first, with their images."""
    with gallery.view.latest() as state:
        rows, found = enrolled(state, subject, dormant=True) if name is None else in_encounter(state, subject, name), []
        gallery.record(Action.VIEW_IMAGE, [rows[0].subject], fingers=[e.finger for e in rows if not e.is_document])
        for _, encounter in sorted({each.encounter: (each.enrolled_at, each.encounter) for each in rows}.values()):
            captures = list(map(as_given, by_capture(each for each in rows if each.encounter == encounter).values()))
            held = {key: value for each in captures for key, value in each.attributes.items()}
            images = [each for each in captures if not (each.document or each.fault)]
            document = next((each.read() for each in captures if each.document), None)
            when, active = captures[0].enrolled_at, all(each.active for each in captures)
            assert when
            found.append(Encounter(encounter, active, without_groups(held), groups_of(held), when, images, document))
        return found


def change(
    gallery: OpenGallery, subject: str, name: str, active: bool | None = None, in_groups: Sequence[str] | None = None
) -> None:
    """Say whether an encounter is searched, or which groups it is in. Nothing is extracted."""
    entry = gallery.entry(
        Action.CHANGE_ENCOUNTER, **({"groups": len(in_groups or ())} if active is None else {"active": active})
    )
    correcting.amend(gallery, [subject], partial(_change, name, active, in_groups), entry)


def all_groups(gallery: OpenGallery) -> list[str]:
    with gallery.view.latest() as state:
        return sorted(set().union(*map(groups.names_in, state.snapshots())))


def members(gallery: OpenGallery, group: str | None, offset: int, limit: int) -> list[tuple[str, str]]:
    """So many of the encounters in a group, or of all, each as its subject and name."""
    found = list[tuple[str, str]]()
    with gallery.view.latest() as state:
        gallery.record(Action.LIST, of="encounters")
        for own in (groups.encounters_in(snapshot, group) for snapshot in state.snapshots() if len(found) < limit):
            found += zip(*own[min(offset, len(own)) :][: limit - len(found)].to_pydict().values(), strict=True)
            offset = max(offset - len(own), 0)
    return found


def require_member(gallery: OpenGallery, subject: str, group: str | None) -> None:
    """Raises NotFoundError unless the subject is known and, if a group is given, has an encounter in it."""
    with gallery.view.latest() as state:
        if not any(group in (None, *groups_of(each.attributes)) for each in enrolled(state, subject, dormant=True)):
            raise NotFoundError(f"the subject {subject!r} is not in {group!r}")


def _prepare(
    view: GalleryView, workspace: Path, document: Capture, rows: list[Capture], describe: Describe
) -> PreparedSegment:
    shared = {name: getattr(document, name) for name in ("subject", "encounter", "attributes", "active")}
    if len(captures := [each for row in rows for each in unpack(replace(row, **shared))]) > MOST_PRINTS:
        raise RidgelineError(TOO_MANY)
    with view.latest() as state:
        loaded, rejections, stored = load(state.model), list[Rejection](), dict[bytes, bytes]()
    draft = Draft(workspace, loaded.quantiser)
    for given, found in zip(captures, extract_captures(loaded, captures), strict=True):
        rejections += [each for each in found if isinstance(each, Rejection)]
        if (prints := [each for each in found if isinstance(each, Features)]) and identity_of(given) not in stored:
            draft.add(identity := identity_of(given), given, prints)
            stored[identity] = given.read()
    if rejections and not stored:
        raise UnusableError("; ".join(f"{each.source}: {each.reason}" for each in rejections))
    document = replace(document, image=describe(set(stored.values())), document=True)
    draft.add(identity_of(document), document, [Features.of_document(document.source)])
    return PreparedSegment(draft.finish(), state.catalogue.model, rejections=tuple(rejections))


def _change(
    name: str,
    active: bool | None,
    in_groups: Sequence[str] | None,
    state: GalleryState,
    amendment: Amendment,
    subjects: list[str],
) -> list[StoredPrint]:
    for capture in by_capture(rows := in_encounter(state, subjects[0], name)).values():
        given = replace(as_given(capture), fault=None, encounter=capture[0].encounter)
        if in_groups is not None:
            given = replace(
                given, attributes=parse_attributes(without_groups(given.attributes) | group_attributes(in_groups))
            )
        given = replace(given, active=given.active if active is None else active)
        amendment.replace(capture, given, [each.features() for each in capture])
    return rows
