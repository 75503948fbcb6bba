"""model.json: what a model is made of. File names are relative to it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class CalibrationSpec:
    start: list[float]  # of the strangers' tail: a constant, then a weight for each of a pair's conditions
    widening: list[float]  # of that tail, as a logarithm; likewise
    knots: list[list[float]]  # rising [level, score]; the last slope goes on for ever
    least_start: float | None = None  # Past the last knot but one, no pair's tail is taken to start lower than this.


@dataclass(frozen=True)
class BareSpec:
    """The part for minutiae templates. Its scorers and calibrations are by the kind of pair, `mixed` or `both`."""

    projection: str
    scorers: dict[str, str]
    calibrations: dict[str, CalibrationSpec]


@dataclass(frozen=True)
class ModelSpec:
    name: str
    ridges: str  # the ridge network
    classifier: str  # a key of ridgeline.model.loaded.CLASSIFIERS
    classifier_files: list[str]
    matcher: str  # a key of ridgeline.model.loaded.MATCHERS
    matcher_files: list[str]
    order: float  # of the Minkowski distance
    centroids: str  # of the inverted index
    calibration: CalibrationSpec
    large_ridges: str | None = None  # a larger ridge network, for the prints that the first is unsure of
    bare: BareSpec | None = None
    algorithm: int = 1  # see ridgeline.model.files.ALGORITHM
