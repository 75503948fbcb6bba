"""How often the ridges set a wrong resolution right, and how often they overrule a right one."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import cv2

from ridgeline.errors import UnusableError
from ridgeline.extraction.resolution import read_to_scale, to_500_dpi
from ridgeline.geometry import DPI
from ridgeline.inputs.images import Decoded, decode
from ridgeline.inputs.prints import PrintInput
from ridgeline.logs import Row
from ridgeline.model import Model
from ridgeline.pipeline import pipeline_for
from ridgeline_bench import sets

# The real resolution, the header's, the stated one, and the right outcome: a resolution, or None for a refusal.
CASES = {
    "500 dpi, no header": (500, None, None, 500),
    "500 dpi, header 300": (500, 300, None, 500),
    "500 dpi, header 1000": (500, 1000, None, 500),
    "500 dpi, stated 1000": (500, None, 1000, None),
    "1000 dpi, no header": (1000, None, None, 1000),
    "1000 dpi, stated 500": (1000, None, 500, None),
    "300 dpi, header 300": (300, 300, None, 300),
}


def resolutions(data: Path, model: Model) -> Iterator[Row]:
    """Every print of the measure sets, resampled to each resolution."""
    reader = pipeline_for(model).reader
    prints = [
        to_500_dpi(decode(each.read()).pixels, each.dpi or DPI)
        for name in sets.MEASURE
        for each in sets.open_set(data, name)
    ]
    for case, (real, header, stated, right) in CASES.items():
        outcomes = Counter[str]()
        for pixels in prints:
            image = Decoded(
                cv2.resize(pixels, None, fx=real / DPI, fy=real / DPI, interpolation=cv2.INTER_CUBIC), header
            )
            try:
                used = read_to_scale(reader, image, PrintInput("", b"", "", dpi=stated))[1].dpi
            except UnusableError:
                used = None
            outcomes["right" if used == right else "refused" if used is None else "wrong"] += 1
        yield {"case": case} | {name: outcomes[name] for name in ("right", "refused", "wrong")}
