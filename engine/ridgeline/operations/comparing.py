"""Looking at prints without searching: verifying a pair, classifying, and drawing what the matcher saw."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain, product
from typing import TYPE_CHECKING, cast

from ridgeline.errors import RidgelineError
from ridgeline.gallery.records import as_given
from ridgeline.inputs.captures import Capture, error_of
from ridgeline.inputs.exchange import lone_capture, unpack
from ridgeline.inputs.images import decode
from ridgeline.inputs.probes import MOST_PRINTS, TOO_MANY
from ridgeline.inputs.sources import Sources
from ridgeline.model.calibration import decibels
from ridgeline.model.files import Model
from ridgeline.operations.galleries import OpenGallery, load
from ridgeline.operations.subjects import enrolled
from ridgeline.prints.features import Features
from ridgeline.runtime.parallel import Runner
from ridgeline_schemas.patterns import PATTERNS
from ridgeline_schemas.registry import Action
from ridgeline_schemas.results import Claim, Classification, Inspection, Rejection, Status, Verification

if TYPE_CHECKING:
    from ridgeline.model.extractor import Examined
    from ridgeline.model.loaded import LoadedModel
    from ridgeline.model.scorer import Scored

PRINTS_A_SHARE = 50


def verify(model: Model, first: Capture, second: Capture, fmr: float) -> Verification:
    """Say whether two images have a finger in common. With slaps, the score is the best pair's, less the tries."""
    loaded, threshold = load(model), round(decibels(fmr, "fmr"), 2)
    sides = []
    for given in (first, second):
        if isinstance(found := _usable(loaded, [lone_capture(given)]), Rejection):
            return Verification(found.status, f"{found.source}: {found.reason}", None, False, threshold)
        sides.append(found)
    match = (score := _best_pair(loaded, sides[0], sides[1])[2].score) >= threshold
    return Verification(Status.MATCH if match else Status.NO_MATCH, None, score, match, threshold)


def verify_people(
    model: Model, first: list[Capture], second: list[Capture], fmr: float, threshold: float | None = None
) -> Claim:
    """Say whether two sets of captures are of one person, by fusing their fingers."""
    from ridgeline.search.claims import compare_people

    sides = [[each for row in rows for each in unpack(row)] for rows in (first, second)]
    if max(map(len, sides)) > MOST_PRINTS:
        raise RidgelineError(TOO_MANY)
    one, other = (list(chain(*load(model).extractor.extract_all(each))) for each in sides)
    return compare_people(load(model), one, other, fmr, threshold)


def classify(model: Model, captures: Sequence[Capture] | Sources) -> list[Classification]:
    """Give each print's pattern class and quality."""
    captures = list(captures)
    extracted = zip(captures, load(model).extractor.extract_all(captures), strict=True)
    return [_classified(given, each) for given, found in extracted for each in found]


def classify_one(model: Model, given: Capture) -> Classification:
    """The same for an image of one finger. A slap is rejected."""
    return _classified(given, load(model).extractor.extract(lone_capture(given)))


def classify_all(model: Model, sources: Sources, runner: Runner) -> Iterator[Classification]:
    with runner.pool(len(sources)) as pool:
        found = chain.from_iterable(pool.map(partial(classify, model), sources.read_in_shares(PRINTS_A_SHARE)))
        yield from runner.track(found, len(sources), "classifying")


def inspect(model: Model, captures: Sequence[Capture]) -> Inspection | Rejection:
    """Draw one print's mask, flow and minutiae, a slap's boxes, or the paired minutiae of two images' likest prints."""
    from ridgeline.operations import drawing

    loaded, sides = load(model), []
    for given in map(lone_capture, captures):
        if isinstance(found := _usable(loaded, [given]), Rejection):
            return found
        sides.append(found)
    if len(sides) > 1:
        return drawing.draw_pair(*_best_pair(loaded, sides[0], sides[1]))
    if sides[0][0].features.box:
        return drawing.draw_slap(decode(given.read()).pixels, [each.features for each in sides[0]])
    return drawing.draw_print(sides[0][0])


def compare(gallery: OpenGallery, subject: str, print_id: str, rows: list[Capture]) -> Inspection:
    """Draw an enrolled print beside the one of these that is most like it."""
    from ridgeline.operations import drawing

    if len(captures := [each for row in rows for each in unpack(row)]) > MOST_PRINTS:
        raise RidgelineError(TOO_MANY)
    loaded, [shown] = _read_again(gallery, [(subject, print_id)])
    if isinstance(given := _usable(loaded, captures), Rejection):
        raise error_of(given)
    best, _, scored = _best_pair(loaded, given, [shown], charged=False)
    return drawing.draw_pair(best, shown, scored)


def picture(gallery: OpenGallery, *prints: tuple[str, str]) -> Inspection:
    """Draw an enrolled print, or two side by side. Each is named by its subject and its id."""
    from ridgeline.operations import drawing

    loaded, (first, *second) = _read_again(gallery, prints)
    return drawing.draw_pair(*_best_pair(loaded, [first], second)) if second else drawing.draw_print(first)


def _read_again(gallery: OpenGallery, prints: Sequence[tuple[str, str]]) -> tuple[LoadedModel, list[Examined]]:
    """Extract enrolled prints from their captures, for the readings that a template does not keep."""
    with gallery.view.latest() as state:
        loaded, stored, found = load(state.model), [enrolled(state, *each)[0] for each in prints], []
        gallery.record(Action.VIEW_IMAGE, (each.subject for each in stored), fingers=[each.finger for each in stored])
        for each in stored:
            if isinstance(own := _usable(loaded, [as_given([each])]), Rejection):
                raise error_of(own)
            likeness = partial(loaded.scorer.score, each.template())
            found.append(max(own, key=lambda seen: likeness(seen.features.template)) if own[1:] else own[0])
    return loaded, found


def _usable(loaded: LoadedModel, captures: list[Capture]) -> list[Examined] | Rejection:
    """The captures' usable prints or, if there is none, the first rejection."""
    found = list(chain(*loaded.extractor.examine_all(captures)))
    return [each for each in found if not isinstance(each, Rejection)] or cast(Rejection, found[0])


def _best_pair(
    loaded: LoadedModel, first: list[Examined], second: list[Examined], charged: bool = True
) -> tuple[Examined, Examined, Scored]:
    """The most alike of two sets of prints. Unless their score is not to be `charged`, it pays for the other tries."""
    pairs = [(a, b, loaded.scorer(a.features.template, b.features.template)) for a, b in product(first, second)]
    a, b, scored = max(pairs, key=lambda pair: pair[2].score)
    return a, b, scored._replace(score=round(max(scored.score - charged * 10 * math.log10(len(pairs)), 0), 2))


def _classified(given: Capture, found: Features | Rejection) -> Classification:
    if isinstance(found, Rejection):
        return Classification(given.subject, found.source, None, {}, None, found.status, found.reason)
    shares = {pattern: round(float(p), 5) for pattern, p in zip(PATTERNS, found.probabilities, strict=True)}
    return Classification(
        given.subject, given.source, found.pattern, shares, found.quality, finger=found.finger, box=found.box
    )
