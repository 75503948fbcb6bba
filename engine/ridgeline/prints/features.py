"""Everything that extraction finds out about one print."""

from dataclasses import dataclass

import numpy as np

from ridgeline.prints.template import Template
from ridgeline_schemas.patterns import PATTERNS, Pattern


@dataclass(frozen=True)
class Features:
    source: str
    finger: int
    template: Template
    probabilities: np.ndarray  # of PATTERNS
    quality: int
    dpi: float
    dpi_from: str

    @property
    def pattern(self) -> Pattern:
        return PATTERNS[self.probabilities.argmax()]
