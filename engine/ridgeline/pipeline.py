"""Running a model: from a print as given to its features, and from two templates to a score."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ridgeline import classifiers, matching
from ridgeline.calibration import Calibration, decibels
from ridgeline.errors import BadPrintError, UnusableError
from ridgeline.extraction.reader import Reading, RidgeReader
from ridgeline.extraction.resolution import ScaledReading, read_to_scale
from ridgeline.extraction.texture import TextureFinder
from ridgeline.inputs.images import Decoded, decode
from ridgeline.inputs.prints import PrintInput, rejection
from ridgeline.matching.scorer import Scorer
from ridgeline.model import Model
from ridgeline.quantiser import Quantiser
from ridgeline.template import Template
from ridgeline.timing import Stopwatch
from ridgeline_schemas.patterns import PATTERNS, Pattern
from ridgeline_schemas.results import Classification, Rejection, Status, Verification

PIXELS_TOGETHER = 5_000_000  # about 25 prints


@dataclass(frozen=True)
class Features:
    source: str
    finger: int
    template: Template
    probabilities: np.ndarray  # of PATTERNS
    quality: int
    dpi: float
    dpi_from: str

    @property
    def pattern(self) -> Pattern:
        return PATTERNS[self.probabilities.argmax()]


class Examined(NamedTuple):
    readings: list[Reading]  # one for each scale of the template
    features: Features


class Pipeline:
    def __init__(self, model: Model) -> None:
        spec, folder = model.spec, model.folder
        find_texture = TextureFinder()
        self.reader = RidgeReader(folder / spec.ridges, find_texture)
        self.classifier = classifiers.KINDS[spec.classifier](*(folder / name for name in spec.classifier_files))
        self.matcher = matching.KINDS[spec.matcher](spec.order, *(folder / name for name in spec.matcher_files))
        self.scorer = Scorer(self.matcher, Calibration(spec.calibration), find_texture)
        self.quantiser = Quantiser(np.load(folder / spec.centroids))

    def extract(self, given: PrintInput, stopwatch: Stopwatch | None = None) -> Features | Rejection:
        return next(self.extract_all([given], stopwatch))

    def extract_all(
        self, prints: Sequence[PrintInput], stopwatch: Stopwatch | None = None
    ) -> Iterator[Features | Rejection]:
        for given, found in zip(prints, self._examine_all(prints, stopwatch or Stopwatch()), strict=True):
            yield rejection(given, found) if isinstance(found, BadPrintError) else found.features

    def examine(self, given: PrintInput) -> Examined:
        found = next(self._examine_all([given], Stopwatch()))
        if isinstance(found, BadPrintError):
            raise found
        return found

    def _examine_all(self, prints: Iterable[PrintInput], stopwatch: Stopwatch) -> Iterator[Examined | BadPrintError]:
        """Prints pass each stage together, so that its weights stay in the processor's cache. That saves a tenth."""
        remaining = iter(prints)
        while True:
            with stopwatch.stage("decode"):
                states = _decode_some(remaining)
            if not states:
                return
            with stopwatch.stage("extract"):
                for stage in (self._read, self._add_template, self._describe):
                    states = [_attempt(stage, state) for state in states]
            yield from states

    def _read(self, given: PrintInput, image: Decoded) -> tuple[PrintInput, list[ScaledReading]]:
        return given, read_to_scale(self.reader, image, given)

    def _add_template(
        self, given: PrintInput, scales: list[ScaledReading]
    ) -> tuple[PrintInput, list[ScaledReading], Template]:
        """A scale at which there is no print is left out. If that is every scale, the likeliest gives the reason."""
        kept, templates, refusals = [], [], []
        for each in scales:
            try:
                templates.append(self.template(each.reading))
                kept.append(each)
            except UnusableError as error:
                refusals.append(error)
        if not kept:
            raise refusals[0]
        return given, kept, Template.join(templates)

    def _describe(self, given: PrintInput, scales: list[ScaledReading], template: Template) -> Examined:
        probabilities, quality = self.classifier(scales[0].reading), self.matcher.quality(template)
        dpi, origin = scales[0].resolution.dpi, scales[0].resolution.origin
        features = Features(given.source, given.finger, template, probabilities, quality, dpi, origin)
        return Examined([each.reading for each in scales], features)

    def template(self, reading: Reading) -> Template:
        reading.require_print()
        return self.matcher.template(reading)

    def score(self, first: Template, second: Template) -> float:
        return self.scorer(first, second).score

    def bits(self, template: Template) -> np.ndarray:
        """The codes of every scale as packed bits for the index: whether a value is in the upper half of its range."""
        codes = np.concatenate([each.codes for each in template.scales])
        return np.packbits(codes >= self.matcher.levels // 2, axis=1)

    def verify(self, first: PrintInput, second: PrintInput, fmr: float) -> Verification:
        threshold, templates = round(decibels(fmr, "fmr"), 2), []
        for found in map(self.extract, (first, second)):
            if isinstance(found, Rejection):
                return Verification(found.status, f"{found.source}: {found.reason}", None, False, threshold)
            templates.append(found.template)
        score = self.score(*templates)
        return Verification(
            Status.MATCH if score >= threshold else Status.NO_MATCH, None, score, score >= threshold, threshold
        )

    def classify(self, given: PrintInput) -> Classification:
        return self.classify_all([given])[0]

    def classify_all(self, prints: Sequence[PrintInput]) -> list[Classification]:
        return list(map(_classification, prints, self.extract_all(prints)))


def _classification(given: PrintInput, found: Features | Rejection) -> Classification:
    if isinstance(found, Rejection):
        return Classification(given.subject, given.source, None, {}, None, found.status, found.reason)
    probabilities = {pattern: round(float(p), 5) for pattern, p in zip(PATTERNS, found.probabilities, strict=True)}
    return Classification(given.subject, given.source, found.pattern, probabilities, found.quality)


def _decode_some(prints: Iterator[PrintInput]) -> list[Any]:
    states, pixels = [], 0
    while pixels < PIXELS_TOGETHER and (given := next(prints, None)):
        states.append(state := _attempt(lambda given: (given, decode(given.read())), (given,)))
        pixels += 0 if isinstance(state, BadPrintError) else state[1].pixels.size
    return states


def _attempt(stage: Callable[..., tuple], state: tuple | BadPrintError) -> Any:
    try:
        return state if isinstance(state, BadPrintError) else stage(*state)
    except BadPrintError as error:
        return error


_loaded: dict[str, Pipeline] = {}


def pipeline_for(model: Model) -> Pipeline:
    """Each model is loaded once in a process, whichever folders hold copies of it."""
    if model.digest not in _loaded:
        _loaded[model.digest] = Pipeline(model)
    return _loaded[model.digest]
