"""The first step of enrolment: extracting the captures that a gallery lacks into a new segment. It needs no lock."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from ridgeline.errors import UnreadableError, UnusableError
from ridgeline.gallery.commits import PreparedSegment
from ridgeline.gallery.draft import identity_of
from ridgeline.gallery.records import StoredPrint, as_given, by_capture
from ridgeline.gallery.segment import subject_key
from ridgeline.gallery.segment_writer import FinishedSegment
from ridgeline.gallery.sorting import new_draft, segment_of
from ridgeline.gallery.view import GalleryState, GalleryView
from ridgeline.inputs.captures import LONGEST_SUBJECT, Capture, rejection
from ridgeline.inputs.sources import Sources
from ridgeline.operations.galleries import load
from ridgeline.prints.features import Features
from ridgeline.runtime.parallel import batches
from ridgeline_schemas.results import Rejection

if TYPE_CHECKING:
    from ridgeline.model.loaded import LoadedModel

LOOK_UP_ROWS = 50


def prepare(view: GalleryView, workspace: Path, sources: Sources) -> PreparedSegment:
    """A capture that is enrolled is extracted again only for a new dpi. For new attributes, its prints are copied."""
    with view.latest() as state:
        model, digest = load(state.model), state.catalogue.model
        draft = new_draft(workspace, model.quantiser, state.partitions)
    already, rejections, named = 0, [], set[int]()
    for batch in batches(sources, LOOK_UP_ROWS):
        new = []
        with view.latest() as state:
            for identity, given, held in _looked_up(state, batch):
                named.update([subject_key(given.subject)] if given.subject else [])
                attributes = (held[0].attributes if held else {}) | given.attributes
                if not held or given.dpi not in (None, *(each.dpi for each in held)):
                    hints = held[0].hints if held and held[0].corrections else given.hints
                    new.append(
                        (
                            identity,
                            replace(
                                given,
                                attributes=attributes,
                                hints=hints,
                                active=held[0].active if held else given.active,
                            ),
                            len(held),
                        )
                    )
                elif attributes != held[0].attributes:
                    stored = replace(as_given(held), attributes=attributes)
                    draft.add(identity, stored, [each.features() for each in held])
                else:
                    already += len(held) * (not given.document)
        extracted = extract_captures(model, [given for _, given, _ in new])
        for (identity, given, before), found in zip(new, extracted, strict=True):
            rejections += [each for each in found if isinstance(each, Rejection)]
            prints = [each for each in found if isinstance(each, Features)]
            if len(prints) >= max(before, 1):
                draft.add(identity, given, prints)
            elif prints:
                reason = f"at that dpi only {len(prints)} of its {before} fingers are found, so it stays as enrolled"
                rejections.append(rejection(given, UnusableError(reason)))
    return PreparedSegment(draft.finish(), digest, already, tuple(rejections), frozenset(named), len(sources))


def extract_captures(loaded: LoadedModel, captures: list[Capture]) -> Iterator[list[Features | Rejection]]:
    """Each capture's prints. A document is not read."""
    found = loaded.extractor.extract_all(each for each in captures if each.fault or not each.document)
    return (next(found) if e.fault or not e.document else [Features.of_document(e.source)] for e in captures)


def in_one_segment(view: GalleryView, workspace: Path, prepared: PreparedSegment) -> PreparedSegment:
    """The same, ready to commit, if its prints had been sorted by partition."""
    if not isinstance(prepared.segment, dict):
        return prepared
    return replace(prepared, segment=gather(view, workspace, prepared.segment.values()))


def gather(view: GalleryView, workspace: Path, files: Iterable[Path]) -> FinishedSegment:
    """Make a segment of sorted prints."""
    with view.latest() as state:
        return segment_of(files, workspace, load(state.model).quantiser)


def _looked_up(state: GalleryState, captures: list[Capture]) -> list[tuple[bytes, Capture, list[StoredPrint]]]:
    """Each capture's id, the capture under its subject's stored id, and the prints that are enrolled from it."""
    ids, found = state.stored_ids(given.subject for given in captures), []
    held = state.prints_of(ids.values(), dormant=True)
    known = by_capture(each for prints in held.values() for each in prints)
    for given in (replace(each, subject=ids[each.subject]) for each in captures):
        if len(given.subject) > LONGEST_SUBJECT and not held[given.subject]:
            given = replace(given, fault=UnreadableError(f"the subject has over {LONGEST_SUBJECT} characters"))
        identity = b"" if given.fault else identity_of(given)
        found.append((identity, given, known.get(identity, [])))
    return found
