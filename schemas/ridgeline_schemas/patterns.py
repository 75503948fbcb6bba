"""Pattern classes, named as NIST names them."""

from enum import StrEnum


class Pattern(StrEnum):
    ARCH = "arch"
    TENTED_ARCH = "tented_arch"
    LEFT_LOOP = "left_loop"
    RIGHT_LOOP = "right_loop"
    WHORL = "whorl"
    TWIN_LOOP = "twin_loop"
    OTHER = "other"


PATTERNS = tuple(Pattern)
"""The order of every array of class probabilities."""

# The classes of the literature, by what each merges.
FIVE_CLASSES = {Pattern.TWIN_LOOP: Pattern.WHORL}
FOUR_CLASSES = FIVE_CLASSES | {Pattern.TENTED_ARCH: Pattern.ARCH}
