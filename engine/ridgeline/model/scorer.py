"""The score of two prints: the best of the tries at laying one on the other, less a charge for having had them.

A try is one comparison by the model's matcher. Most pairs get exactly one, and no charge.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from ridgeline.extraction import texture, waves
from ridgeline.extraction.frequency import TYPICAL_PERIOD
from ridgeline.matching.comparison import Comparison, Matcher
from ridgeline.matching.minutiae import LEAST_MINUTIAE
from ridgeline.model.bare import BareModel
from ridgeline.model.calibration import Calibration
from ridgeline.prints.geometry import cells_under
from ridgeline.prints.template import Template

# A comparison bears a small difference in scale. If one print looks larger by more, it gets a second try, resized.
WORTH_RESIZING = 1.12
RESIZING_CHARGE = (
    10  # decibels: such tries add at most a tenth to the error rate, which the calibration's margin covers
)
# Strangers look more alike when both have ridges finer or wider than any that the model was fitted on. These are
# (mean period in pixels, decibels), from how much higher minex's strangers score when they are resampled.
UNUSUAL_PERIOD_CHARGES = ((6.5, 26), (7.25, 11), (8.1, 0), (10.8, 0), (12.25, 19), (13.5, 40))
WORTH_CHECKING = 20  # From this score up, a pair is checked for a shared background.
# If ridges cross in much of the overlap, what agrees is not one finger but something that lies beside two. Between
# these shares of it, a score loses all that it has over WORTH_CHECKING. Real mates have up to 0.26.
CROSSED = (0.28, 0.4)

_PERIODS, _CHARGES = np.array(UNUSUAL_PERIOD_CHARGES, float).T


class Scored(NamedTuple):
    score: float
    scales: tuple[int, int]  # which reading of each print gave it
    pairs: np.ndarray  # (k, 2) indexes of those readings' paired anchors


class Scorer:
    def __init__(
        self, matcher: Matcher, calibration: Calibration, find_texture: texture.TextureFinder, bare: BareModel
    ) -> None:
        self._matcher, self._calibration, self._find_texture, self._bare = matcher, calibration, find_texture, bare

    def __call__(self, first: Template, second: Template) -> Scored:
        """Score two prints. The score is the same whichever comes first."""
        scales, try_all = _scales(first, second), self._bare.tries if first.bare or second.bare else self._tries_on_skin
        tries = (
            (score, (i, j), pairs) for i, j in scales for score, pairs in try_all(first.scales[i], second.scales[j])
        )
        score, which, pairs = max(tries, key=itemgetter(0))
        return Scored(round(max(score - 10 * math.log10(len(scales)), 0.0), 2), which, pairs)

    def score(self, first: Template, second: Template) -> float:
        return self(first, second).score

    def look(self, first: Template, second: Template, any_scale: bool = True) -> float:
        """A first look: a quick measure of likeness. It is quicker if the prints are taken to be at one scale."""
        if not (first.others or second.others):
            return self._matcher.look(first, second, any_scale)
        return max(self._matcher.look(first.scales[i], second.scales[j], any_scale) for i, j in _scales(first, second))

    def _tries_on_skin(self, first: Template, second: Template) -> list[tuple[float, np.ndarray]]:
        """Score two readings. If they look alike, any background that is left in them is taken out first."""
        tries = list(self._tries(first, second))
        best, paired = max(tries, key=itemgetter(0))
        if best < WORTH_CHECKING:
            return tries
        (one, kept_of_one), (other, kept_of_other) = map(self._skin_only, (first, second), paired.T, strict=True)
        if one is first and other is second:
            return tries
        if min(len(kept_of_one), len(kept_of_other)) < LEAST_MINUTIAE:
            return [(0, np.empty((0, 2), int))]
        return [
            (score, np.c_[kept_of_one[pairs[:, 0]], kept_of_other[pairs[:, 1]]])
            for score, pairs in self._tries(one, other)
        ]

    def _tries(self, first: Template, second: Template) -> Iterator[tuple[float, np.ndarray]]:
        periods = waves.mean_period(first.waves), waves.mean_period(second.waves)
        comparison = self._matcher.compare(first, second)
        yield self._score(comparison, sum(periods) / 2), comparison.pairs
        if max(comparison.scale, 1 / comparison.scale) > WORTH_RESIZING:
            # The print with the less usual ridges is more likely the one at the wrong scale.
            unusual = [(abs(math.log(each / TYPICAL_PERIOD)), each) for each in periods]
            if (unusual[0], first.stored) > (unusual[1], second.stored):
                comparison = self._matcher.compare(_resized(first, comparison.scale), second)
            else:
                comparison = self._matcher.compare(first, _resized(second, 1 / comparison.scale))
            yield self._score(comparison, min(unusual)[1]) - RESIZING_CHARGE, comparison.pairs

    def _score(self, comparison: Comparison, period: float) -> float:
        charge = np.interp(period, _PERIODS, _CHARGES)
        score = self._calibration.score(comparison.raw, comparison.conditions) - charge
        return float(score - max(score - WORTH_CHECKING, 0) * np.interp(comparison.crossed, CROSSED, (0, 1)))

    def _skin_only(self, template: Template, paired: np.ndarray) -> tuple[Template, np.ndarray]:
        """The template without its background, and the indexes of the anchors that it keeps."""
        if (background := self._find_texture(template.waves, template.anchors[paired])) is None:
            return template, np.arange(len(template.anchors))
        skin = np.where(background, 0, template.waves)
        kept = np.flatnonzero(~cells_under(template.anchors, background, waves.STEP))
        return replace(template, anchors=template.anchors[kept], codes=template.codes[kept], waves=skin), kept


def _scales(first: Template, second: Template) -> list[tuple[int, int]]:
    """Which readings meet. A print's last is fitted to its ridges, so if both have several, their last ones do."""
    count = max(len(first.scales), len(second.scales))
    return [(min(n, len(first.others)), min(n, len(second.others))) for n in range(count)]


def _resized(template: Template, factor: float) -> Template:
    """Its geometry at another scale. The codes stay as they are, so they still look alike only within reason."""
    anchors = template.anchors.copy()
    anchors[:, :2] = (anchors[:, :2] + 0.5) * factor - 0.5
    return replace(template, anchors=anchors, waves=waves.rescaled(template.waves, factor))
