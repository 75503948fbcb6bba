"""Extraction: from a print as it was given to its features."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np

from ridgeline.errors import BadPrintError, UnusableError
from ridgeline.extraction.reader import Reading, RidgeReader
from ridgeline.extraction.resolution import ScaledReading, read_to_scale
from ridgeline.inputs.images import Decoded, decode_some
from ridgeline.inputs.prints import PrintInput, rejection
from ridgeline.matching.comparison import Matcher
from ridgeline.prints.features import Features
from ridgeline.prints.template import Template
from ridgeline.runtime.timing import Stopwatch
from ridgeline_schemas.results import Rejection

Before = TypeVar("Before")
After = TypeVar("After")


class Encoded(NamedTuple):
    scales: list[ScaledReading]
    template: Template


class Examined(NamedTuple):
    readings: list[Reading]  # one for each scale of the template
    features: Features


@dataclass(frozen=True)
class Extractor:
    reader: RidgeReader
    matcher: Matcher
    classifier: Callable[[Reading], np.ndarray]  # gives probabilities, in the order of PATTERNS

    def examine_all(self, prints: Iterable[PrintInput], stopwatch: Stopwatch) -> Iterator[Examined | BadPrintError]:
        """Take prints through the stages, a few dozen at a time, so that each stage's weights stay in the cache."""
        for batch, images in stopwatch.timing("decode", decode_some(prints)):
            with stopwatch.stage("extract"):
                readings = _each(self._read_ridges, batch, images)
                templates = _each(self._encode, batch, readings)
                examined = _each(self._describe, batch, templates)
            yield from examined

    def examine(self, given: PrintInput) -> Examined:
        """One print's features, with the readings that they come from. Raises BadPrintError."""
        if isinstance(found := next(self.examine_all([given], Stopwatch())), BadPrintError):
            raise found
        return found

    def extract_all(
        self, prints: Sequence[PrintInput], stopwatch: Stopwatch | None = None
    ) -> Iterator[Features | Rejection]:
        for given, found in zip(prints, self.examine_all(prints, stopwatch or Stopwatch()), strict=True):
            yield rejection(given, found) if isinstance(found, BadPrintError) else found.features

    def extract(self, given: PrintInput, stopwatch: Stopwatch | None = None) -> Features | Rejection:
        return next(self.extract_all([given], stopwatch))

    def template(self, reading: Reading) -> Template:
        reading.require_print()
        return self.matcher.template(reading)

    def _read_ridges(self, given: PrintInput, image: Decoded) -> list[ScaledReading]:
        return read_to_scale(self.reader, image, given)

    def _encode(self, given: PrintInput, scales: list[ScaledReading]) -> Encoded:
        """Make a template of the scales at which there is a print. If there is none, the likeliest gives the reason."""
        kept, templates, refusals = [], [], []
        for each in scales:
            try:
                templates.append(self.template(each.reading))
                kept.append(each)
            except UnusableError as error:
                refusals.append(error)
        if not kept:
            raise refusals[0]
        return Encoded(kept, Template.join(templates))

    def _describe(self, given: PrintInput, encoded: Encoded) -> Examined:
        """Add the pattern class and the quality."""
        scales, template = encoded
        probabilities, quality = self.classifier(scales[0].reading), self.matcher.quality(template)
        features = Features(given.source, given.finger, template, probabilities, quality, *scales[0].resolution)
        return Examined([each.reading for each in scales], features)


def _each(
    stage: Callable[[PrintInput, Before], After], prints: list[PrintInput], states: Sequence[Before | BadPrintError]
) -> list[After | BadPrintError]:
    """Apply a stage to each print that has not failed yet."""
    results: list[After | BadPrintError] = []
    for given, state in zip(prints, states, strict=True):
        try:
            results.append(state if isinstance(state, BadPrintError) else stage(given, state))
        except BadPrintError as error:
            results.append(error)
    return results
