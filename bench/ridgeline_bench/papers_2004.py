"""The experiments of Ooi, Cheng, Abdul Salam and Sumari (2004), on generated prints."""

import time
from collections.abc import Iterator

import cv2
import numpy as np

from ridgeline.logs.writing import Row
from ridgeline.model.loaded import LoadedModel
from ridgeline.papers.centred import Settings
from ridgeline.papers.classifiers import CENTRED
from ridgeline.papers.directions import MAIN, DirectionNetwork
from ridgeline.papers.examples import generated_images, squares_of
from ridgeline_schemas.patterns import FOUR_CLASSES, PATTERNS, Pattern

CLASSES = DirectionNetwork.classes[:MAIN]
REPORTED = {"direction-network": 100, "direction-fuzzy": 95.83, "direction-neuro-fuzzy": 94.17}
GALLERY_SIZES = (30, 60, 90, 120, 150)
PROBES = 40


def tables(default: LoadedModel) -> Iterator[tuple[str, list[Row]]]:
    """As in the paper: fit on 120 prints, test on those and on 260 others, each turned 10 degrees either way."""
    prints = {"trained": _turned(30, 2), "unseen": _turned(65, 3)}
    squares = {name: squares_of(default.extractor.reader, iter(each)) for name, each in prints.items()}
    fitted = {name: CENTRED[name].fit(*squares["trained"], Settings()) for name in REPORTED}
    readings = {name: [default.extractor.reader(image) for image, _ in each] for name, each in prints.items()}
    rows = []
    for name, classify in (fitted | {"default": default.extractor.classifier}).items():
        row: Row = {"method": name, "paper, trained": REPORTED.get(name)}
        for test, each in prints.items():
            given = [PATTERNS[classify(reading).argmax()] for reading in readings[test]]
            right = [FOUR_CLASSES.get(a, a) == b for a, (_, b) in zip(given, each, strict=True)]
            row[test] = round(100 * float(np.mean(right)), 1)
        rows.append(row)
    yield "2004: % right (the paper gives its unseen figures only as a graph)", rows

    usable = [reading for reading in readings["unseen"] if len(reading.field.minutiae) > 5]
    templates = [default.extractor.template(reading) for reading in usable]
    clusters = np.array([fitted["direction-network"](reading).argmax() for reading in usable])

    def milliseconds(size: int, clustered: bool) -> float:
        started = time.perf_counter()
        for probe in range(-PROBES, 0):
            for enrolled in np.flatnonzero(clusters[:size] == clusters[probe]) if clustered else range(size):
                default.scorer.score(templates[probe], templates[enrolled])
        return round((time.perf_counter() - started) * 1000 / PROBES, 2)

    milliseconds(1, False)
    times = {size: (milliseconds(size, False), milliseconds(size, True)) for size in GALLERY_SIZES}
    yield (
        "2004: ms for an exhaustive minutiae search (the paper reports over 5 times faster at 150)",
        [
            {"gallery": size, "all": whole, "own cluster": part, "ratio": round(whole / part, 1)}
            for size, (whole, part) in times.items()
        ],
    )


def _turned(each: int, seed: int) -> list[tuple[np.ndarray, Pattern]]:
    turned = []
    for number, (image, pattern) in enumerate(generated_images(CLASSES, each, seed)):
        height, width = image.shape
        turn = cv2.getRotationMatrix2D((width / 2, height / 2), 10 * (-1) ** (number // MAIN), 1)
        turned.append((cv2.warpAffine(image, turn, (width, height), borderMode=cv2.BORDER_REPLICATE), pattern))
    return turned
