"""Real prints to fit on."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ridgeline.errors import BadPrintError
from ridgeline.extraction.resolution import claimed_resolution, to_500_dpi
from ridgeline.inputs.captures import Capture, rejection
from ridgeline.inputs.images import decode
from ridgeline_schemas.patterns import Pattern
from ridgeline_schemas.results import Rejection


@dataclass(frozen=True)
class LabelledPrint:
    image: np.ndarray  # at 500 dpi
    finger: str
    group: str  # Fingers of different names are known to be different only within a group.
    pattern: Pattern | None


def load_labelled(prints: Iterable[Capture], group: str) -> tuple[list[LabelledPrint], list[Rejection]]:
    loaded, rejections = [], []
    for given in prints:
        try:
            image = decode(given.read())
            pixels = to_500_dpi(image.pixels, claimed_resolution(image, given).dpi)
            loaded.append(LabelledPrint(pixels, given.finger_name, group, given.pattern))
        except BadPrintError as error:
            rejections.append(rejection(given, error))
    return loaded, rejections
