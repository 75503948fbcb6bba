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

    @property
    def pattern(self) -> Pattern:
        return PATTERNS[self.probabilities.argmax()]
