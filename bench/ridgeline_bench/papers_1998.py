"""The experiments of Sarbadhikari, Basak, Pal and Kundu (1998), on generated prints."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import cv2
import numpy as np

from ridgeline.logs.writing import Row
from ridgeline.model.loaded import LoadedModel
from ridgeline.papers.centred import SIDE, Settings
from ridgeline.papers.examples import generated_images, squares_of
from ridgeline.papers.spectra import SpectraNeighbours, SpectraNetwork, band_spectra
from ridgeline_schemas.patterns import PATTERNS, Pattern

CLASSES = SpectraNetwork.classes
SIGMA = 64
CUT_WIDTH, LOSS_SIDE = 8, 64

Damage = Callable[[np.random.Generator, np.ndarray], np.ndarray]


def noisy(share: float, rng: np.random.Generator, image: np.ndarray) -> np.ndarray:
    return np.clip(image + (rng.random(image.shape) < share) * rng.normal(0, SIGMA, image.shape), 0, 255)


def _cut(forward: bool, rng: np.random.Generator, image: np.ndarray) -> np.ndarray:
    shift = int(rng.integers(-60, 60))
    marked = cv2.line(image.copy(), (shift, SIDE), (SIDE + shift, 0), 255, CUT_WIDTH)
    return marked if forward else cv2.line(image.copy(), (shift, 0), (SIDE + shift, SIDE), 255, CUT_WIDTH)


def _loss(grey: int, rng: np.random.Generator, image: np.ndarray) -> np.ndarray:
    corner = rng.integers(SIDE - LOSS_SIDE, size=2)
    return cv2.rectangle(image.copy(), corner.tolist(), (corner + LOSS_SIDE).tolist(), grey, -1)


DAMAGES: dict[str, Damage] = {f"{percent}%": partial(noisy, percent / 100) for percent in (5, 10, 15, 20, 30, 40, 50)}
DAMAGES |= {
    "cut /": partial(_cut, True),
    "cut \\": partial(_cut, False),
    "black": partial(_loss, 0),
    "white": partial(_loss, 255),
}

# The paper's Tables 2 and 4, in the order of DAMAGES. The scan of Table 4 loses one row of its last four columns.
REPORTED: dict[str, tuple[int | None, ...]] = {
    "MLP 4x256": (100, 100, 100, 100, 70, 10, 20, 100, 100, 100, 85),
    "MLP 8x256": (100, 100, 100, 100, 60, 10, 10, 100, 100, 100, 80),
    "MLP 4x64": (100, 100, 90, 70, 50, 10, 10, 100, 100, 80, 80),
    "MLP 8x64": (100, 100, 100, 75, 50, 10, 10, 100, 100, 100, 80),
    "MLP 4x32": (100, 80, 70, 70, 50, 10, 10, 80, 75, 70, 65),
    "MLP 8x32": (100, 80, 80, 70, 50, 10, 10, 80, 70, 60, 60),
    "1-NN 4x64": (100, 100, 80, 60, 40, 10, 10, *[None] * 4),
    "3-NN 4x64": (65, 65, 60, 50, 30, 10, 10, *[None] * 4),
    "5-NN 4x64": (55, 50, 50, 50, 30, 10, 10, *[None] * 4),
}
REPORTED_BY_CLASS = (90.9, 77.3, 84.1, 84.1, 84.1)
REPORTED_CONFUSION = ((4, 0, 0, 0, 0), (1, 2, 0, 0, 1), (0, 0, 4, 0, 0), (1, 1, 0, 2, 0), (1, 0, 1, 0, 2))


def tables(default: LoadedModel) -> Iterator[tuple[str, list[Row]]]:
    """As in the paper: fit on 10 prints a class, test on 11 damaged copies of 4 of each. Then on 20 unseen a class."""
    squares, patterns = squares_of(default.extractor.reader, generated_images(CLASSES, 10, 0))
    unseen = squares_of(default.extractor.reader, generated_images(CLASSES, 20, 1))
    tests = {"copies": _damaged(squares[:20], patterns[:20]), "unseen": _damaged(*unseen)}
    methods: dict[str, Callable[[np.ndarray], np.ndarray]] = {}
    for name in REPORTED:
        kind, size = name.split()
        directions, values = map(int, size.split("x"))
        settings = Settings(directions, values, 1 if kind == "MLP" else int(kind[0]))
        methods[name] = (
            (SpectraNetwork if kind == "MLP" else SpectraNeighbours).fit(squares, patterns, settings).probabilities
        )
    methods["default"] = lambda square: default.extractor.classifier(default.extractor.reader(square.astype(np.uint8)))
    confusions = {(name, test): _confusions(method, *tests[test]) for name, method in methods.items() for test in tests}

    compared = [(name, test) for name in ("MLP 4x256", "default") for test in tests]
    by_class = {key: _percent(confusions[key].sum(0).diagonal() / confusions[key].sum((0, 2))) for key in compared}
    yield (
        "1998, Table 1: % right by class",
        [
            {"class": pattern, "paper": REPORTED_BY_CLASS[i]} | {", ".join(key): by_class[key][i] for key in compared}
            for i, pattern in enumerate(CLASSES)
        ],
    )
    rows: list[Row] = []
    for name in methods:
        figures = {"paper": REPORTED[name]} if name in REPORTED else {}
        figures |= {test: _percent(confusions[name, test].trace(0, 1, 2) / len(tests[test][1])) for test in tests}
        rows += [
            {"method": name, "on": test} | dict(zip(DAMAGES, values, strict=True)) for test, values in figures.items()
        ]
    yield "1998, Tables 2 and 4: % right by damage", rows
    at_30 = list(DAMAGES).index("30%")
    yield (
        "1998, Table 3: copies with 30% noise, called each class in this order",
        [
            {"class": pattern, "paper": list(REPORTED_CONFUSION[i])}
            | {name: confusions[name, "copies"][at_30, i, :-1].tolist() for name in ("MLP 4x256", "default")}
            for i, pattern in enumerate(CLASSES)
        ],
    )
    dimensions = np.array(
        [np.mean([box_dimension(each) for each in band_spectra(square, 4, 256)]) for square in squares]
    )
    of_class = [dimensions[np.array(patterns) == pattern] for pattern in CLASSES]
    yield (
        "1998: box-counting dimension of the spectra (the paper finds that it does not tell classes apart)",
        [
            {"class": pattern, "mean": round(float(own.mean()), 3), "deviation": round(float(own.std()), 3)}
            for pattern, own in zip(CLASSES, of_class, strict=True)
        ],
    )


def box_dimension(curve: np.ndarray) -> float:
    """The slope of log boxes against log 1 / side, for a curve scaled to fill a square."""
    height = (curve - curve.min()) / (np.ptp(curve) + 1e-9) * (len(curve) - 1e-6)
    sides = 2 ** np.arange(1, 6)
    joined = np.c_[height, np.r_[height[1:], height[-1]]]
    boxes = [(np.ptp(joined.reshape(-1, 2 * side) // side, axis=1) + 1).sum() for side in sides]
    return float(np.polyfit(-np.log(sides), np.log(boxes), 1)[0])


def _damaged(
    squares: Sequence[np.ndarray], patterns: Sequence[Pattern]
) -> tuple[list[list[np.ndarray]], Sequence[Pattern]]:
    rng = np.random.default_rng(0)
    return [[damage(rng, square) for square in squares] for damage in DAMAGES.values()], patterns


def _confusions(
    method: Callable[[np.ndarray], np.ndarray], damaged: list[list[np.ndarray]], patterns: Sequence[Pattern]
) -> np.ndarray:
    """(damage, true class, class given or, last, none of them)."""
    counts = np.zeros((len(damaged), len(CLASSES), len(CLASSES) + 1), int)
    for own, squares in zip(counts, damaged, strict=True):
        for square, pattern in zip(squares, patterns, strict=True):
            given = PATTERNS[method(square).argmax()]
            given = SpectraNetwork.aliases.get(given, given)
            own[CLASSES.index(pattern), CLASSES.index(given) if given in CLASSES else -1] += 1
    return counts


def _percent(shares: np.ndarray) -> tuple[int, ...]:
    return tuple(np.rint(100 * shares).astype(int).tolist())
