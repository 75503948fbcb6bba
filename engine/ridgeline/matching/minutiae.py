"""The default matcher: a code at every minutia, pairing, the overlap check, and a second look if in doubt."""

from pathlib import Path

import numpy as np

from ridgeline.errors import UnusableError
from ridgeline.extraction import vectors, waves
from ridgeline.extraction.reader import Reading
from ridgeline.matching import second_look
from ridgeline.matching.comparison import Comparison
from ridgeline.matching.evidence import gather, seed_likeness
from ridgeline.prints.template import Template
from ridgeline.runtime.networks import Network

LEAST_MINUTIAE = 3


def minutiae_template(minutiae: np.ndarray, projected: np.ndarray, wave_map: np.ndarray) -> Template:
    return Template.build(minutiae, vectors.levels(projected), vectors.CODE_BITS, wave_map)


def quality_measures(template: Template) -> np.ndarray:
    """What a print alone says of how well it will match."""
    sure, strength = template.anchors[:, 3], waves.strengths(template.waves)
    sums = (len(sure), sure.sum(), (sure**3).sum(), np.count_nonzero(strength), strength.sum(), (strength**4).sum())
    return np.array(sums, np.float32)


class MinutiaeMatcher:
    levels = 1 << vectors.CODE_BITS

    def __init__(self, order: float, projection: Path, scorer: Path, quality: Path, second: Path | None = None) -> None:
        self._order, self._second_look = order, second and Network(second)
        self._projection, self._scorer, self._quality = map(Network, (projection, scorer, quality))

    def template(self, reading: Reading) -> Template:
        field = reading.field
        if len(field.minutiae) < LEAST_MINUTIAE:
            raise UnusableError(f"the ridges have only {len(field.minutiae)} minutiae; a print needs {LEAST_MINUTIAE}")
        projected = self._projection(*vectors.local_vectors(field, reading.frequencies))
        return minutiae_template(field.minutiae, projected, reading.waves)

    def quality(self, template: Template) -> int:
        return round(100 * self._quality(quality_measures(template)[None]).item())

    def look(self, first: Template, second: Template, any_scale: bool) -> float:
        return seed_likeness(first, second, self._order, any_scale)

    def compare(self, first: Template, second: Template) -> Comparison:
        evidence = gather(first, second, self._order)
        raw = self._scorer(evidence.measures[None]).item()
        if self._second_look and second_look.is_doubtful(raw):
            second_raw = self._second_look(second_look.planes(evidence.overlay)[None], evidence.measures[None]).item()
            raw = second_look.revised(raw, second_raw)
        return Comparison(raw, evidence.conditions, evidence.pairs, evidence.scale, evidence.crossed)
