"""Cases: listing them, showing what they turn on, and deciding them."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from operator import attrgetter
from typing import TYPE_CHECKING

from ridgeline.errors import ConflictError, RidgelineError
from ridgeline.gallery import journal
from ridgeline.gallery.correcting import Amendment, locked_together
from ridgeline.gallery.records import StoredPrint
from ridgeline.gallery.view import GalleryState
from ridgeline.ledger import cases, recording
from ridgeline.ledger.entries import Entry
from ridgeline.operations.galleries import OpenGallery, load
from ridgeline.operations.subjects import stored_id
from ridgeline_schemas.registry import Action, Case, CaseFile, CaseKind, CasePair, CaseState

if TYPE_CHECKING:
    from ridgeline.model.loaded import LoadedModel

MOST_SHOWN = 4  # subjects of a case, whose prints are compared

Pairs = Iterator[tuple[StoredPrint, StoredPrint, float]]


def list_cases(
    gallery: OpenGallery, state: CaseState | None = None, subject: str | None = None, after: int = 0
) -> Iterator[Case]:
    """The cases after that one, oldest first: all, or only those in a state or of a subject."""
    journal.catch_up(gallery.folder)
    subject = subject if subject is None else stored_id(gallery, subject)
    gallery.record(Action.LIST, of="cases")
    yield from gallery.folder.ledger.in_pages(
        partial(cases.read, state=state, subject=subject), attrgetter("case"), after
    )


def show_case(gallery: OpenGallery, number: int) -> CaseFile:
    """A case, with the pairs of its subjects' prints that a person should look at, the most telling first."""
    journal.catch_up(gallery.folder)
    with gallery.view.latest() as state:
        case = _case(gallery, number)
        held = list(state.prints_of(case.subjects[:MOST_SHOWN]).items())
        loaded, [first, *others] = load(state.model), [prints for _, prints in sorted(held)] or [[]]
        found = (each for other in others for each in _shared(loaded, first, other)) if others else _own(loaded, first)
        pairs = tuple(CasePair(*_named(a), *_named(b), score) for a, b, score in found)
        gallery.record(Action.VIEW, case.subjects, case=number)
    return CaseFile(**vars(case), pairs=pairs)


def decide(gallery: OpenGallery, number: int, same: bool, keep: str | None = None, reason: str | None = None) -> Case:
    """Close a case. Two subjects who are the `same` are merged, and `keep` says which id stays."""
    journal.catch_up(gallery.folder)
    case, decision = _case(gallery, number), CaseState.SAME if same else CaseState.DIFFERENT
    keep = keep if keep is None else stored_id(gallery, keep)
    entry = gallery.entry(Action.DECIDE, case.subjects, reason, case=number, state=decision)
    entry = replace(entry, decides=(number, decision))
    _require_open(case, case.subjects)
    if keep is not None and (not same or keep not in case.subjects):
        raise RidgelineError(f"the id to keep goes with 'same', and must be one of case {number}'s subjects")
    if not same or case.kind is not CaseKind.DUPLICATE:
        gallery.runner.commit(_close, gallery, case, entry)
    elif len(case.subjects) > 2:
        raise RidgelineError(f"case {number} has {len(case.subjects)} subjects; merge those who are one person by name")
    elif keep is None:
        raise RidgelineError(f"say which id to keep: {case.subjects[0]!r} or {case.subjects[1]!r}")
    else:
        from ridgeline.operations.correcting import amend

        subjects = sorted(case.subjects, key=keep.__ne__)
        amend(gallery, subjects, partial(_merge, gallery, case), replace(entry, action=Action.MERGE))
    return _case(gallery, number)


def _close(gallery: OpenGallery, case: Case, entry: Entry) -> None:
    with locked_together(gallery.view, case.subjects):
        _require_open(_case(gallery, case.case), case.subjects)
        recording.record(gallery.folder.ledger, entry)


def _merge(
    gallery: OpenGallery, case: Case, state: GalleryState, amendment: Amendment, subjects: list[str]
) -> list[StoredPrint]:
    from ridgeline.operations.correcting import merge_subjects

    _require_open(_case(gallery, case.case), case.subjects)
    return merge_subjects(state, amendment, subjects)


def _require_open(case: Case, subjects: tuple[str, ...]) -> None:
    if case.state is not CaseState.OPEN:
        raise ConflictError(f"case {case.case} was closed as '{case.state}' by {case.decided_by}")
    if case.subjects != subjects:
        raise ConflictError(f"the subjects of case {case.case} have changed meanwhile; look at it again")


def _case(gallery: OpenGallery, number: int) -> Case:
    with gallery.folder.ledger.reading() as database:
        return cases.get(database, number)


def _shared(loaded: LoadedModel, first: list[StoredPrint], second: list[StoredPrint]) -> Pairs:
    """Each of the first's prints with the second's that is most like it, best first."""
    import numpy as np

    from ridgeline.search import own_prints, person

    first, second = person.best_of(first), person.best_of(second)
    scores = own_prints.score_table(loaded, *([each.features() for each in side] for side in (first, second)))
    pairs = [(own, second[np.nanargmax(row)], float(np.nanmax(row))) for own, row in zip(first, scores, strict=True)]
    yield from sorted(pairs, key=lambda pair: -pair[2])


def _own(loaded: LoadedModel, prints: list[StoredPrint]) -> Pairs:
    """The prints of one finger at two positions, and then those at one position, least alike first."""
    from ridgeline.search import own_prints, person, repeats

    prints, features = person.best_of(prints), person.as_probe(prints)
    repeated = repeats.find_repeats(loaded, [each.template for each in features], [each.finger for each in features])
    yield from ((prints[j], prints[i], score) for (i, j), score in repeated.items())
    clearest, *others = own_prints.in_rounds(features)
    pairs = [(j, i) for some in others for i in some for j in clearest if prints[i].finger == prints[j].finger]
    scored = [(prints[j], prints[i], loaded.scorer.score(features[j].template, features[i].template)) for j, i in pairs]
    yield from sorted(scored, key=lambda pair: pair[2])


def _named(stored: StoredPrint) -> tuple[str, str, int]:
    return stored.subject, stored.print_id.hex(), stored.finger
