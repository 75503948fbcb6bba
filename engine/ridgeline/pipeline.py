"""Running a model: from a print as given to its features, and from two templates to a score."""

from dataclasses import dataclass

import numpy as np

from ridgeline import classifiers, matching
from ridgeline.calibration import Calibration, decibels
from ridgeline.errors import BadPrintError, UnusableError
from ridgeline.extraction.reader import LEAST_AREA, Reading, RidgeReader
from ridgeline.extraction.resolution import read_to_scale
from ridgeline.inputs.images import decode
from ridgeline.inputs.prints import PrintInput, rejection
from ridgeline.model import Model
from ridgeline.quantiser import Quantiser
from ridgeline.template import Template
from ridgeline.timing import Stopwatch
from ridgeline_schemas.patterns import PATTERNS, Pattern
from ridgeline_schemas.results import Classification, Rejection, Status, Verification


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


class Pipeline:
    def __init__(self, model: Model) -> None:
        spec, folder = model.spec, model.folder
        self.reader = RidgeReader(folder / spec.ridges)
        self.classifier = classifiers.KINDS[spec.classifier](*(folder / name for name in spec.classifier_files))
        self.matcher = matching.KINDS[spec.matcher](spec.order, *(folder / name for name in spec.matcher_files))
        self._calibration = Calibration(spec.calibration)
        self.quantiser = Quantiser(np.load(folder / spec.centroids))

    def extract(self, given: PrintInput, stopwatch: Stopwatch | None = None) -> Features | Rejection:
        try:
            return self.examine(given, stopwatch or Stopwatch())[1]
        except BadPrintError as error:
            return rejection(given, error)

    def examine(self, given: PrintInput, stopwatch: Stopwatch) -> tuple[Reading, Features]:
        with stopwatch.stage("decode"):
            image = decode(given.read())
        with stopwatch.stage("extract"):
            reading, resolution = read_to_scale(self.reader, image, given)
            template = self.template(reading)
            probabilities, quality = self.classifier(reading), self.matcher.quality(template)
        return reading, Features(
            given.source, given.finger, template, probabilities, quality, resolution.dpi, resolution.origin
        )

    def template(self, reading: Reading) -> Template:
        if not reading.usable:
            raise UnusableError(
                f"only {int(reading.clear_area)} mm² of ridges can be made out; a print needs {LEAST_AREA}"
            )
        return self.matcher.template(reading)

    def score(self, first: Template, second: Template) -> float:
        comparison = self.matcher.compare(first, second)
        return round(float(self._calibration.score(comparison.raw, comparison.conditions)), 2)

    def bits(self, template: Template) -> np.ndarray:
        """Each code as packed bits for the index: whether a value is in the upper half of its range."""
        return np.packbits(template.codes >= self.matcher.levels // 2, axis=1)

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
        found = self.extract(given)
        if isinstance(found, Rejection):
            return Classification(given.subject, given.source, None, {}, None, found.status, found.reason)
        probabilities = {pattern: round(float(p), 5) for pattern, p in zip(PATTERNS, found.probabilities, strict=True)}
        return Classification(given.subject, given.source, found.pattern, probabilities, found.quality)


_loaded: dict[str, Pipeline] = {}


def pipeline_for(model: Model) -> Pipeline:
    """Each model is loaded once in a process, whichever folders hold copies of it."""
    if model.digest not in _loaded:
        _loaded[model.digest] = Pipeline(model)
    return _loaded[model.digest]
