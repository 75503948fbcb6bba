"""The matcher of Arnia, Hidayat, Roslidar and Munadi (2013): one ordinal-DCT vector for the square about the core."""

import numpy as np

from ridgeline.extraction.ordinal import RANKS, ordinal_dct
from ridgeline.extraction.reader import Reading
from ridgeline.matching.comparison import Comparison
from ridgeline.matching.minkowski import minkowski
from ridgeline.papers.core import find_core, square_about
from ridgeline.prints.template import Template

SIDE = 128
FLAT = 4  # grey levels: a block with no larger coefficient is blank, and its ranks would be noise


class WholePrintMatcher:
    levels = RANKS + 1

    def __init__(self, order: float) -> None:
        self._order = order

    def template(self, reading: Reading) -> Template:
        core = find_core(reading)
        ranks = np.abs(ordinal_dct(square_about(reading.image, core, SIDE)[None], FLAT)).astype(np.uint8).reshape(1, -1)
        return Template.build(np.array([[core.real, core.imag, 0, 1]]), ranks, 8, np.zeros((0, 0), np.uint16))

    def quality(self, template: Template) -> int:
        """The percentage of blocks that are not blank."""
        return round(100 * np.count_nonzero(template.codes) / template.codes.size)

    def look(self, first: Template, second: Template, any_scale: bool = False) -> float:
        return -minkowski(first.codes, second.codes, self._order).item()

    def compare(self, first: Template, second: Template) -> Comparison:
        return Comparison(self.look(first, second), np.empty(0), np.zeros((1, 2), int))
