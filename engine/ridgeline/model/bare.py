"""The part of a model for bare prints: their codes, in the images' own space, and the scores of pairs that have one."""

from enum import StrEnum
from functools import cached_property, lru_cache

import numpy as np

from ridgeline.errors import UnusableError
from ridgeline.extraction import bare, vectors, waves
from ridgeline.extraction.reader import Reading
from ridgeline.matching.comparison import Comparison
from ridgeline.matching.evidence import gather, seed_likeness
from ridgeline.model.calibration import Calibration
from ridgeline.model.files import Model
from ridgeline.prints.geometry import warped
from ridgeline.prints.template import Template
from ridgeline.runtime.networks import Network
from ridgeline_schemas.model import BareSpec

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
    """Of a pair. Each has a network that gives the raw score, and a calibration."""

    MIXED = "mixed"  # a bare print and an image's
    BOTH = "both"


def bare_template(reading: Reading, projected: np.ndarray) -> Template:
    codes, flow = vectors.levels(projected), waves.flow_map(reading.field)
    return Template.build(reading.field.minutiae, codes, vectors.CODE_BITS, flow, bare=True)


def kind_of(first: Template, second: Template) -> Kind:
    return Kind.BOTH if first.bare and second.bare else Kind.MIXED


class BareModel:
    """Its networks are loaded when the first bare print is met."""

    def __init__(self, model: Model) -> None:
        self._model, self._order = model, model.spec.order
        self._shapes = lru_cache(SHAPES_KEPT)(self._in_all_shapes)

    def template(self, reading: Reading) -> Template:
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

    @property
    def _spec(self) -> BareSpec:
        if not self._model.spec.bare:
            raise UnusableError(
                "it is a minutiae template, and this model reads only images; "
                "`ridgeline migrate --model default` gives a gallery one that reads both"
            )
        return self._model.spec.bare

    @cached_property
    def _projection(self) -> Network:
        return Network(self._model.folder / self._spec.projection)

    @cached_property
    def _scorers(self) -> dict[str, Network]:
        return {kind: Network(self._model.folder / name) for kind, name in self._spec.scorers.items()}

    @cached_property
    def _calibrations(self) -> dict[str, Calibration]:
        return {kind: Calibration(each) for kind, each in self._spec.calibrations.items()}


def _best_warp(first: Template, second: Template, pairs: np.ndarray) -> np.ndarray:
    """The stretch and shear, without a turn, that best lay the first's paired minutiae on the second's."""
    if len(pairs) < bare.LEAST_MINUTIAE:
        return np.eye(2)
    source, target = (each.anchors[own, :2] for each, own in zip((first, second), pairs.T, strict=True))
    matrix = np.linalg.lstsq(source - source.mean(0), target - target.mean(0))[0].T
    _, stretches, axes = np.linalg.svd(matrix)
    return axes.T @ np.diag(stretches.clip(1 / MOST_STRETCH, MOST_STRETCH)) @ axes
