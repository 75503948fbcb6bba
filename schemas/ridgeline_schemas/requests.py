"""What a caller can ask of a search."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

DEFAULT_FMR = 0.00001
DEFAULT_FALSE_PAIRS = 0.1  # expected in a whole search for duplicates

Where = Mapping[str, object]
"""For each attribute's key, a value or a list of values. A subject must have one of them, for every key."""


class Effort(StrEnum):
    """How much of the index a search scans, and how many prints it re-ranks. Scores and thresholds stay the same."""

    FAST = "fast"
    NORMAL = "normal"
    THOROUGH = "thorough"


class OnDuplicate(StrEnum):
    """What an enrolment does if its check objects."""

    REFUSE = "refuse"
    ALLOW = "allow"  # enrol, and open a case


class ExportFormat(StrEnum):
    PARQUET = "parquet"
    AN2 = "an2"  # ANSI/NIST-ITL
    ISO_IMAGE = "iso-image"  # ISO 19794-4
    ISO_TEMPLATE = "iso-template"  # ISO 19794-2: the minutiae alone


@dataclass(frozen=True)
class Between:
    """In `where`: any value from `low` to `high`, as numbers if they are, and otherwise as text. None is no limit."""

    low: object = None
    high: object = None


@dataclass(frozen=True)
class SearchOptions:
    top: int = 10
    fpir: float = 0.001  # the share of strangers' searches that may end in a match
    all_classes: bool = False  # scan the unlikely classes as closely as the likely ones
    exhaustive: bool = False  # no index: the exact re-rank of every print
    effort: Effort | str = Effort.NORMAL
    where: Where = field(default_factory=dict, hash=False)  # search only the subjects with these attributes
    threshold: float | None = None  # a score to accept, in place of the one for `fpir`
