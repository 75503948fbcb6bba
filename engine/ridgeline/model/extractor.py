"""Extraction: from a capture as it was given to the features of its prints."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ridgeline.errors import BadPrintError, UnusableError
from ridgeline.extraction.bare import bare_reading
from ridgeline.extraction.reader import Reading, RidgeReader
from ridgeline.extraction.resolution import Resolution, ScaledReading, read_to_scale
from ridgeline.index.filing import NO_CLASS
from ridgeline.inputs.captures import Capture, rejection
from ridgeline.inputs.images import Decoded, Piece, decode_some
from ridgeline.inputs.minutiae import MinutiaeView
from ridgeline.matching.comparison import Matcher
from ridgeline.model.bare import BareModel
from ridgeline.prints.features import Features
from ridgeline.prints.geometry import DPI
from ridgeline.prints.positions import NAMES, SLAPS
from ridgeline.prints.template import Template
from ridgeline.runtime.timing import Stopwatch
from ridgeline.segmentation.segmenter import Segmenter
from ridgeline_schemas.results import Rejection


class Encoded(NamedTuple):
    scales: list[ScaledReading]
    template: Template


class Examined(NamedTuple):
    readings: list[Reading]  # one for each scale of the template
    features: Features


@dataclass(frozen=True)
class Extractor:
    segmenter: Segmenter
    reader: RidgeReader
    matcher: Matcher
    classifier: Callable[[Reading], np.ndarray]  # gives probabilities, in the order of PATTERNS
    bare: BareModel

    def examine_all(
        self, captures: Iterable[Capture], stopwatch: Stopwatch | None = None
    ) -> Iterator[list[Examined | Rejection]]:
        """Each capture's prints, with the readings that they come from. One that has none gives its rejection."""
        stopwatch = stopwatch or Stopwatch()
        for batch in self.split_some(captures, stopwatch):
            with stopwatch.stage("extract"):
                examined = iter(self.examine_pieces([each for pieces in batch for each in pieces]))
            yield from ([next(examined) for _ in pieces] for pieces in batch)

    def split_some(self, captures: Iterable[Capture], stopwatch: Stopwatch) -> Iterator[list[list[Piece | Rejection]]]:
        """Decode captures and cut out their fingers, a few dozen at a time."""
        for batch, images in stopwatch.timing("decode", decode_some(captures)):
            with stopwatch.stage("extract"):
                pieces = list(map(self._split, batch, images, strict=True))
            yield pieces

    def examine_pieces(self, pieces: Sequence[Piece | Rejection]) -> list[Examined | Rejection]:
        """Take fingers through the stages together, so that each stage's weights stay in the cache."""
        readings = _each(self._read, pieces, pieces)
        templates = _each(self._encode, pieces, readings)
        return _each(self._describe, pieces, templates)

    def extract_pieces(self, pieces: Sequence[Piece | Rejection]) -> list[Features | Rejection]:
        return _features(self.examine_pieces(pieces))

    def extract_all(
        self, captures: Iterable[Capture], stopwatch: Stopwatch | None = None
    ) -> Iterator[list[Features | Rejection]]:
        """Each capture's prints."""
        return map(_features, self.examine_all(captures, stopwatch))

    def extract(self, given: Capture, stopwatch: Stopwatch | None = None) -> Features | Rejection:
        """The print of a capture of one finger. A slap is rejected."""
        first, *others = next(self.extract_all([given], stopwatch))
        several = UnusableError(f"it is a slap of {1 + len(others)} fingers, where one finger is expected")
        return rejection(given, several) if others else first

    def template(self, reading: Reading) -> Template:
        reading.require_print()
        return self.matcher.template(reading)

    def _split(self, given: Capture, image: Decoded | MinutiaeView | BadPrintError) -> list[Piece | Rejection]:
        try:
            if isinstance(image, MinutiaeView):
                return [Piece(replace(given, image=b""), image, 0 if given.finger in SLAPS else given.finger)]
            return [rejection(given, image)] if isinstance(image, BadPrintError) else [*self.segmenter(given, image)]
        except BadPrintError as error:
            return [rejection(given, error)]

    def _read(self, piece: Piece, _: object) -> list[ScaledReading]:
        if isinstance(piece.image, Decoded):
            return read_to_scale(self.reader, piece.image, piece.given)
        stated, dpi = piece.given.dpi, piece.given.dpi or piece.image.dpi or DPI
        reading = bare_reading(piece.image.minutiae * (DPI / dpi, DPI / dpi, 1, 1))
        return [ScaledReading(reading, Resolution(dpi, "stated" if stated else "header"))]

    def _encode(self, piece: Piece, scales: list[ScaledReading]) -> Encoded:
        """Make a template of the scales at which there is a print. If there is none, the likeliest gives the reason."""
        if isinstance(piece.image, MinutiaeView):
            return Encoded(scales, self.bare.template(scales[0].reading))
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

    def _describe(self, piece: Piece, encoded: Encoded) -> Examined:
        """Add the pattern class and the quality."""
        (scales, template), given = encoded, piece.given
        if template.bare:
            found = NO_CLASS, self.bare.quality(template), *scales[0].resolution
        else:
            found = self.classifier(scales[0].reading), self.matcher.quality(template), *scales[0].resolution
        features = Features(given.source, piece.finger, template, *found, piece.box, given.finger)
        return Examined([each.reading for each in scales], features)


def _features(examined: Iterable[Examined | Rejection]) -> list[Features | Rejection]:
    return [each if isinstance(each, Rejection) else each.features for each in examined]


def _each[After, Before](
    stage: Callable[[Piece, Before], After], pieces: Sequence[Piece | Rejection], states: Sequence[Before | Rejection]
) -> list[After | Rejection]:
    """Apply a stage to each finger that has not failed yet."""
    results: list[After | Rejection] = []
    for piece, state in zip(pieces, states, strict=True):
        if isinstance(state, Rejection):
            results.append(state)
            continue
        assert isinstance(piece, Piece)
        try:
            results.append(stage(piece, state))
        except BadPrintError as error:
            source = f"{piece.given.source}, {NAMES[piece.finger]}" if piece.box else piece.given.source
            results.append(replace(rejection(piece.given, error), source=source))
    return results
