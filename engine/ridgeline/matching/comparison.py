"""What a matcher does, and what it says of two templates."""

from typing import NamedTuple, Protocol

import numpy as np

from ridgeline.extraction.reader import Reading
from ridgeline.prints.template import Template


class Comparison(NamedTuple):
    """The result of comparing two templates. But for `pairs` and `scale`, their order makes no difference."""

    raw: float  # higher for more alike
    conditions: np.ndarray  # what kind of pair it is, for the calibration
    pairs: np.ndarray  # (k, 2) indexes of paired anchors
    scale: float = 1  # how many times larger the second print looks than the first
    crossed: float = 0  # the share of their overlap in which the ridges run across each other


class Matcher(Protocol):
    """Makes templates and compares them. It is built from the Minkowski order and its files."""

    levels: int  # that a code's value can take

    def template(self, reading: Reading) -> Template: ...

    def quality(self, template: Template) -> int:
        """How well a print can be expected to match, from 0 to 100."""

    def look(self, first: Template, second: Template, any_scale: bool) -> float:
        """A quick measure of likeness, by which to choose the pairs that are worth comparing."""

    def compare(self, first: Template, second: Template) -> Comparison: ...
