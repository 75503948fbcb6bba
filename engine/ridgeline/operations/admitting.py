"""The check before an enrolment: are these fingers someone else's, and do they agree with the subject's own?"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import xor
from pathlib import Path

from ridgeline.gallery import arrivals
from ridgeline.gallery.commits import PreparedSegment
from ridgeline.gallery.records import StoredPrint, all_prints, by_capture
from ridgeline.gallery.segment_writer import FinishedSegment
from ridgeline.gallery.view import GalleryState
from ridgeline.ledger import cases
from ridgeline.ledger.entries import Opening
from ridgeline.model.loaded import LoadedModel
from ridgeline.operations.galleries import OpenGallery, load
from ridgeline.prints.features import Features
from ridgeline.runtime.timing import Stopwatch
from ridgeline.search import own_prints
from ridgeline.search.consistency import check_person
from ridgeline.search.person import as_probe
from ridgeline.search.router import Router
from ridgeline_schemas.registry import CaseKind, Objection, Refusal
from ridgeline_schemas.requests import SearchOptions
from ridgeline_schemas.results import Candidate, Duplicate, Identification, Inconsistency, Mistake

RULES_OUT = 20  # A search rules out a duplicate only if some print has this quality.


@dataclass(frozen=True)
class Findings:
    refusal: Refusal | None = None
    openings: tuple[Opening, ...] = ()  # if it is enrolled
    inconsistencies: tuple[Inconsistency, ...] = ()


def rivals_of(gallery: OpenGallery, workspace: Path, prepared: PreparedSegment) -> list[Path]:
    """Announce an enrolment. Returns the earlier ones that must end before it is checked: those that may clash."""
    if not (new := _prints(prepared)):
        return []
    own = arrivals.Arrival(workspace, new[0].subject, prepared.model, [each.template() for each in new])
    return [
        each.workspace
        for each in arrivals.announce(gallery.folder, own)
        if each.subject == own.subject
        or (
            each.model == own.model == gallery.model().digest
            and own_prints.may_share_a_finger(load(gallery.model()), own.templates, each.templates)
        )
    ]


def check(gallery: OpenGallery, subject: str, prepared: PreparedSegment, options: SearchOptions) -> Findings:
    """Check a subject's prepared prints. Those that are enrolled already, as they are, are not searched for again."""
    with gallery.view.latest() as state:
        if state.catalogue.model != prepared.model:  # The commit will say so.
            return Findings()
        [subject] = state.stored_ids([subject]).values()
        held = by_capture(state.prints_of([subject])[subject])
        new = [each for each in _prints(prepared) if each.dpi not in (e.dpi for e in held.get(each.capture_id, ()))]
        replaced = {each.capture_id for each in new}
        own = [each for identity, prints in held.items() if identity not in replaced for each in prints]
        if not new:
            return Findings(inconsistencies=tuple(check_person(load(state.model), subject, _placed(own))))
        return _check(gallery, state, new, own, options)


def own_prints_case(loaded: LoadedModel, prints: Collection[StoredPrint]) -> Iterator[Opening]:
    """A case, if these prints of one subject disagree with each other."""
    positions = [each.finger for each in prints if each.finger]
    if len(set(positions)) < len(positions) and (count := own_prints.disagreeing(loaded, as_probe(prints))):
        yield _about(prints, CaseKind.OWN_PRINTS, _disagree(count))


def _check(
    gallery: OpenGallery, state: GalleryState, new: list[StoredPrint], own: list[StoredPrint], options: SearchOptions
) -> Findings:
    loaded, subject, probe, earlier = load(state.model), new[0].subject, as_probe(new), as_probe(own)
    found = Router(state, gallery.holders).identify(subject, probe, options, Stopwatch(), new[0].subject_key)
    others = _others(gallery, found)
    inconsistencies = tuple(check_person(loaded, subject, _placed(new + own))) if own else found.inconsistencies
    repeated = _newly_repeated(loaded, subject, inconsistencies, own)
    agree, disagree = own_prints.compare_with_own(loaded, probe, earlier)

    matches, refusal = tuple(each for each in others if each.match), None
    if matches:
        refusal = Objection.DUPLICATE, f"these fingers are enrolled already, as {matches[0].subject!r}"
    elif disagree > (agree > 1):  # One bad image among several that agree gets only a case.
        refusal = Objection.CONTRADICTION, f"these are not the fingers of {subject!r}: {_disagree(disagree)}"
    elif repeated:
        refusal = Objection.REPEATED_FINGER, repeated[0].reason

    openings = [Opening(CaseKind.DUPLICATE, (subject, e.subject), shared_fingers(e), e.score) for e in others]
    if disagree or repeated:
        openings.append(_about(new + own, CaseKind.OWN_PRINTS, _disagree(disagree) if disagree else repeated[0].reason))
    elif among_new := next(own_prints_case(loaded, new), None):
        openings.append(_about(new + own, CaseKind.OWN_PRINTS, among_new.finding))
    if (best := max(each.quality for each in new + own)) < RULES_OUT and not others:
        finding = f"the best print has quality {best}, which is too poor to rule out a duplicate"
        openings.append(_about(new + own, CaseKind.POOR_PRINTS, finding))
    return Findings(refusal and Refusal(subject, *refusal, matches, inconsistencies), tuple(openings), inconsistencies)


def shared_fingers(found: Candidate | Duplicate) -> str:
    return f"fingers that agree: {found.agree}; that disagree: {found.disagree}"


def _others(gallery: OpenGallery, found: Identification) -> list[Candidate]:
    """The subjects who reach the threshold, but for those who have been decided to be other people."""
    if not (reached := [each for each in found.candidates if each.score >= (found.threshold or 0)]):
        return []
    with gallery.folder.ledger.reading() as database:
        apart = cases.told_apart(database, found.probe)
    return [each for each in reached if each.subject not in apart]


def _newly_repeated(
    loaded: LoadedModel, subject: str, found: Sequence[Inconsistency], own: list[StoredPrint]
) -> list[Inconsistency]:
    repeated = [each for each in found if each.kind is Mistake.REPEATED_FINGER]
    before = {each.fingers for each in check_person(loaded, subject, _placed(own))} if repeated else ()
    return [each for each in repeated if each.fingers not in before]


def _about(prints: Collection[StoredPrint], kind: CaseKind, finding: str) -> Opening:
    evidence = reduce(xor, (each.tie_breaker for each in prints))
    return Opening(kind, (next(iter(prints)).subject,), finding, evidence=f"{evidence:x}")


def _disagree(count: int) -> str:
    return f"clear prints plainly disagree in {count} finger{'s' * (count > 1)}"


def _placed(prints: list[StoredPrint]) -> list[Features]:
    return as_probe([each for each in prints if each.finger])


def _prints(prepared: PreparedSegment) -> list[StoredPrint]:
    assert isinstance(prepared.segment, FinishedSegment)
    return all_prints(prepared.segment.open())
