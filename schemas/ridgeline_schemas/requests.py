"""What a caller can ask of a search."""

from dataclasses import dataclass

DEFAULT_FMR = 0.00001


@dataclass(frozen=True)
class SearchOptions:
    top: int = 10
    fpir: float = 0.001  # the share of strangers' searches that may end in a match
    all_classes: bool = False  # and all finger positions, from the start
    exhaustive: bool = False  # no index: the exact re-rank of every print
