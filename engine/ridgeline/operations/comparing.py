"""Looking at prints without searching: verifying a pair, classifying, and drawing what the matcher saw."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain

from ridgeline.errors import BadPrintError, RidgelineError
from ridgeline.inputs.exchange import lone_print, unpack
from ridgeline.inputs.prints import PrintInput, rejection
from ridgeline.inputs.probes import MOST_PRINTS
from ridgeline.inputs.sources import Sources
from ridgeline.model.calibration import decibels
from ridgeline.model.files import Model
from ridgeline.operations.galleries import OpenGallery, load
from ridgeline.operations.subjects import enrolled
from ridgeline.runtime.parallel import Runner
from ridgeline.runtime.timing import Stopwatch
from ridgeline_schemas.patterns import PATTERNS
from ridgeline_schemas.results import Classification, Inspection, Rejection, Status, Verification

PRINTS_A_SHARE = 50


def verify(model: Model, first: PrintInput, second: PrintInput, fmr: float) -> Verification:
    """Say whether two prints are of one finger."""
    loaded, threshold, templates = load(model), round(decibels(fmr, "fmr"), 2), []
    for found in (loaded.extractor.extract(lone_print(each)) for each in (first, second)):
        if isinstance(found, Rejection):
            return Verification(found.status, f"{found.source}: {found.reason}", None, False, threshold)
        templates.append(found.template)
    match = (score := loaded.scorer.score(*templates)) >= threshold
    return Verification(Status.MATCH if match else Status.NO_MATCH, None, score, match, threshold)


def classify(model: Model, prints: Sequence[PrintInput] | Sources) -> list[Classification]:
    """Give each print's pattern class and quality."""
    results, prints = [], list(prints)
    for given, found in zip(prints, load(model).extractor.extract_all(prints), strict=True):
        if isinstance(found, Rejection):
            results.append(Classification(given.subject, given.source, None, {}, None, found.status, found.reason))
        else:
            shares = {pattern: round(float(p), 5) for pattern, p in zip(PATTERNS, found.probabilities, strict=True)}
            results.append(Classification(given.subject, given.source, found.pattern, shares, found.quality))
    return results


def classify_all(model: Model, sources: Sources, runner: Runner) -> Iterator[Classification]:
    with runner.pool(len(sources)) as pool:
        found = chain.from_iterable(pool.map(partial(classify, model), sources.read_in_shares(PRINTS_A_SHARE)))
        yield from runner.track(found, len(sources), "classifying")


def inspect(model: Model, prints: Sequence[PrintInput]) -> Inspection | Rejection:
    """Draw one print's mask, flow and minutiae, or two prints' paired minutiae."""
    from ridgeline.operations import drawing

    loaded, seen = load(model), []
    for given in map(lone_print, prints):
        try:
            seen.append(loaded.extractor.examine(given))
        except BadPrintError as error:
            return rejection(given, error)
    if len(seen) == 1:
        return drawing.draw_print(seen[0])
    return drawing.draw_pair(seen[0], seen[1], loaded.scorer(*(each.features.template for each in seen)))


def compare(gallery: OpenGallery, subject: str, print_id: str, rows: list[PrintInput]) -> Inspection:
    """Draw an enrolled print beside the one of these that is most like it."""
    from ridgeline.operations import drawing

    if len(prints := [each for row in rows for each in unpack(row)]) > MOST_PRINTS:
        raise RidgelineError(f"a probe may have {MOST_PRINTS} prints, and this has more")
    with gallery.view.latest() as snapshot:
        loaded = load(snapshot.model)
        own = loaded.extractor.examine(enrolled(snapshot, subject, print_id)[0].as_given())
    examined = list(loaded.extractor.examine_all(prints, Stopwatch()))
    usable = [each for each in examined if not isinstance(each, BadPrintError)]
    if not usable:
        raise next(each for each in examined if isinstance(each, BadPrintError))
    compared = ((each, loaded.scorer(each.features.template, own.features.template)) for each in usable)
    best, scored = max(compared, key=lambda each: each[1].score)
    return drawing.draw_pair(best, own, scored)
