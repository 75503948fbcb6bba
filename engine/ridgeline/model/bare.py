"""The part of a model for bare prints: their codes, in the images' own space, and the scores of pairs that have one.

It is fitted to one projection, and serves every model that has that one.
"""

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
from pydantic import TypeAdapter

from ridgeline.errors import UnusableError
from ridgeline.extraction import bare, vectors, waves
from ridgeline.extraction.reader import Reading
from ridgeline.matching.comparison import Comparison
from ridgeline.matching.evidence import gather, seed_likeness
from ridgeline.model.calibration import Calibration
from ridgeline.model.files import BUILT_IN, Model
from ridgeline.prints.geometry import warped
from ridgeline.prints.template import Template
from ridgeline.runtime.files import checksum
from ridgeline.runtime.networks import Network
from ridgeline_schemas.model import CalibrationSpec

FOLDER = BUILT_IN / "bare"
SPEC_FILE, PROJECTION = "bare.json", "projection.onnx"
# Quality grows with the minutiae, but stays under that of a clear print, whose low score would speak against a match.
# Forty find their mates about as often as an image of quality 20 does.
QUALITY_A_MINUTIA, HIGHEST_QUALITY = 0.5, 24
# Templates often state a wrong resolution, as when an image was resized to suit an extractor, and nothing in them shows
# it. So unless a pair is convincing as it is, it gets a second try with the bare print stretched, across and down.
STRETCHES = [(across, down) for across in (0.8, 1, 1.25) for down in (0.8, 1, 1.25) if (across, down) != (1, 1)]
CONVINCING, RESHAPING_CHARGE = 150, 10
MOST_STRETCH = 1.3  # by which the pairs may then correct that
SHAPES_KEPT = 128  # templates


class Kind(StrEnum):
    """Of a pair. Each has a network of its name, which gives the raw score, and a calibration."""

    MIXED = "mixed"  # a bare print and an image's
    BOTH = "both"


@dataclass(frozen=True)
class BareSpec:
    fitted_to: str  # the checksum of the images' projection
    calibrations: dict[Kind, CalibrationSpec]


SPEC = TypeAdapter(BareSpec)


def bare_template(reading: Reading, projected: np.ndarray) -> Template:
    codes, flow = vectors.levels(projected), waves.flow_map(reading.field)
    return Template.build(reading.field.minutiae, codes, vectors.CODE_BITS, flow, bare=True)


def kind_of(first: Template, second: Template) -> Kind:
    return Kind.BOTH if first.bare and second.bare else Kind.MIXED


class BareModel:
    """Its files are read when the first bare print is met."""

    def __init__(self, model: Model, folder: Path) -> None:
        self._order, self._folder = model.spec.order, folder
        self._shapes = lru_cache(SHAPES_KEPT)(self._in_all_shapes)
        self._own_projection = [checksum(model.folder / each) for each in model.spec.matcher_files[:1]]

    def template(self, reading: Reading) -> Template:
        if [self._spec.fitted_to] != self._own_projection:
            raise UnusableError("it is a minutiae template, which only a model with the default's codes can match")
        return bare_template(reading, self._projection(bare.context_vectors(reading.field)))

    def quality(self, template: Template) -> int:
        return min(round(QUALITY_A_MINUTIA * len(template.anchors)), HIGHEST_QUALITY)

    def compare(self, first: Template, second: Template) -> Comparison:
        evidence = gather(first, second, self._order)
        raw = self._scorers[kind_of(first, second)](evidence.measures[None]).item()
        return Comparison(raw, evidence.conditions, evidence.pairs, evidence.scale)

    def tries(self, first: Template, second: Template) -> list[tuple[float, np.ndarray]]:
        """Scores, with their pairs: of the prints as they are, and with the bare one in the shape that fits best."""
        if second.comes_before(first):
            return [(score, pairs[:, ::-1]) for score, pairs in self.tries(second, first)]
        tries = [self._score(first, second)]
        if tries[0][0] < CONVINCING:
            shaped = max(self._shapes(first.stored), key=lambda each: seed_likeness(each, second, self._order, False))
            fitted = self._warped(shaped, _best_warp(shaped, second, gather(shaped, second, self._order).pairs))
            score, pairs = self._score(fitted, second)
            tries.append((score - RESHAPING_CHARGE, pairs))
        return tries

    def _score(self, first: Template, second: Template) -> tuple[float, np.ndarray]:
        raw, conditions, pairs, *_ = self.compare(first, second)
        return float(self._calibrations[kind_of(first, second)].score(raw, conditions)), pairs

    def _in_all_shapes(self, stored: bytes) -> list[Template]:
        template = Template.load(stored)
        return [template, *(self._warped(template, np.diag(each)) for each in STRETCHES)]

    def _warped(self, template: Template, matrix: np.ndarray) -> Template:
        return self.template(bare.fit_reading(warped(template.anchors, matrix)))

    @cached_property
    def _spec(self) -> BareSpec:
        return SPEC.validate_json((self._folder / SPEC_FILE).read_bytes())

    @cached_property
    def _projection(self) -> Network:
        return Network(self._folder / PROJECTION)

    @cached_property
    def _scorers(self) -> dict[Kind, Network]:
        return {kind: Network(self._folder / f"{kind}.onnx") for kind in Kind}

    @cached_property
    def _calibrations(self) -> dict[Kind, Calibration]:
        return {kind: Calibration(each) for kind, each in self._spec.calibrations.items()}


def _best_warp(first: Template, second: Template, pairs: np.ndarray) -> np.ndarray:
    """The stretch and shear, without a turn, that best lay the first's paired minutiae on the second's."""
    if len(pairs) < bare.LEAST_MINUTIAE:
        return np.eye(2)
    source, target = (each.anchors[own, :2] for each, own in zip((first, second), pairs.T, strict=True))
    matrix = np.linalg.lstsq(source - source.mean(0), target - target.mean(0))[0].T
    _, stretches, axes = np.linalg.svd(matrix)
    return axes.T @ np.diag(stretches.clip(1 / MOST_STRETCH, MOST_STRETCH)) @ axes
