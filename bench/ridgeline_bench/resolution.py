"""What becomes of minex's prints when they are resampled, and nothing says to what resolution."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import cv2

from ridgeline.inputs.captures import Capture
from ridgeline.inputs.images import decode, encode
from ridgeline.logs.writing import Row
from ridgeline.model.files import Model
from ridgeline.prints.geometry import DPI
from ridgeline_bench import sets
from ridgeline_bench.searches import gallery_of, search_all
from ridgeline_bench.strangers import observed_fpirs
from ridgeline_schemas.requests import SearchOptions
from ridgeline_schemas.results import Status

DPIS = (275, 300, 363, 420, 500, 580, 650, 750, 860, 1000, 1312, 1500)


def resolutions(data: Path, model: Model) -> Iterator[Row]:
    """Mates search a gallery at 500 dpi. Strangers search one at their own scale, and count other people's fingers."""
    enrolled, probes = (list(sets.open_set(data, "minex", name)) for name in ("enrol.csv", "probe.csv"))
    with gallery_of(model, enrolled) as at_500:
        for dpi in DPIS:
            scaled = [[_resampled(each, dpi)] for each in probes]
            mates = search_all(at_500, scaled, SearchOptions())
            with gallery_of(model, [_resampled(each, dpi) for each in enrolled]) as alike:
                strangers = search_all(alike, scaled, SearchOptions())
            yield {
                "dpi": dpi,
                "match": sum(each.subject == each.probe for each in mates),
                "refused": sum(not each.prints for each in mates),
                "no_match": sum(each.status is Status.NO_MATCH for each in mates),
                "wrong": sum(each.subject not in (None, each.probe) for each in mates),
            } | observed_fpirs(strangers, lambda probe, subject: _person(probe) == _person(subject))


def _person(finger: str) -> str:
    return finger.partition("-")[0]


def _resampled(given: Capture, dpi: int) -> Capture:
    pixels, factor = decode(given.read()).pixels, dpi / DPI
    scaled = cv2.resize(
        pixels, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA if factor < 1 else cv2.INTER_CUBIC
    )
    return replace(given, image=encode(scaled), dpi=None)
