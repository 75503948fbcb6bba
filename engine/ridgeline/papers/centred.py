"""What the papers' classifiers share: they read the raw grey square about the core, and are fitted without torch."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Self

import numpy as np

from ridgeline.errors import RidgelineError
from ridgeline.extraction.reader import Reading
from ridgeline.papers.core import around_core
from ridgeline_schemas.patterns import PATTERNS, Pattern

SIDE = 256

Arrays = Mapping[str, np.ndarray]


@dataclass(frozen=True)
class Settings:
    """The 1998 paper's variants."""

    directions: int = 4
    values: int = 256
    neighbours: int = 1
    seed: int = 0

    def __post_init__(self) -> None:
        for name, allowed in (("directions", (4, 8)), ("values", (256, 64, 32)), ("neighbours", (1, 3, 5))):
            if getattr(self, name) not in allowed:
                raise RidgelineError(f"{name} must be one of {allowed}, not {getattr(self, name)}")


class CentredClassifier(ABC):
    classes: ClassVar[tuple[Pattern, ...]]
    aliases: ClassVar[Mapping[Pattern, Pattern]]  # what the paper would call the classes that it lacks

    def __init__(self, stored: Path | Arrays) -> None:
        self.arrays = dict(np.load(stored)) if isinstance(stored, Path) else stored

    @classmethod
    def fit(cls, squares: Sequence[np.ndarray], patterns: Sequence[Pattern], settings: Settings) -> Self:
        named = [cls.aliases.get(pattern, pattern) for pattern in patterns]
        if missing := [pattern for pattern in cls.classes if pattern not in named and pattern is not Pattern.OTHER]:
            raise RidgelineError(f"this classifier needs prints of every class, and has none of {missing[0]}")
        known = [i for i, pattern in enumerate(named) if pattern in cls.classes]
        return cls(
            cls._fit([squares[i] for i in known], np.array([cls.classes.index(named[i]) for i in known]), settings)
        )

    def __call__(self, reading: Reading) -> np.ndarray:
        return self.probabilities(around_core(reading, SIDE))

    def probabilities(self, square: np.ndarray) -> np.ndarray:
        """The papers name one class. Its outputs, scaled to add up to 1, stand in for probabilities."""
        spread = np.zeros(len(PATTERNS), np.float32)
        spread[[PATTERNS.index(pattern) for pattern in self.classes]] = self._outputs(square) + 1e-9
        return spread / spread.sum()

    @classmethod
    @abstractmethod
    def _fit(cls, squares: Sequence[np.ndarray], labels: np.ndarray, settings: Settings) -> Arrays:
        """`labels` index `classes`."""

    @abstractmethod
    def _outputs(self, square: np.ndarray) -> np.ndarray:
        """How strongly each of `classes` responds."""
