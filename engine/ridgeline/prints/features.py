"""Everything that extraction finds out about one print."""

from dataclasses import dataclass

import numpy as np

from ridgeline.prints.template import Template
from ridgeline_schemas.patterns import PATTERNS, Pattern
from ridgeline_schemas.results import Box


@dataclass(frozen=True)
class Features:
    source: str
    finger: int
    template: Template
    probabilities: np.ndarray  # of PATTERNS
    quality: int
    dpi: float
    dpi_from: str
    box: Box | None = None  # if it was cut from a capture of several fingers
    stated: int = 0  # the position that its capture was given with

    @classmethod
    def of_document(cls, source: str) -> Features:
        """What stands for a print in the row of an encounter's document."""
        nothing = Template.build(np.empty((0, 4)), np.empty((0, 4), np.uint8), 2, np.empty((0, 0), np.uint16))
        return cls(source, 0, nothing, np.zeros(len(PATTERNS)), 0, 0, "")

    @property
    def pattern(self) -> Pattern:
        return PATTERNS[self.probabilities.argmax()]
