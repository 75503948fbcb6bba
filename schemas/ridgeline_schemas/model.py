"""model.json: what a model is made of. File names are relative to it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ModelSpec:
    name: str
    ridges: str  # the ridge network
    classifier: str  # a key of ridgeline.classifiers.KINDS
    classifier_files: list[str]
    matcher: str  # a key of ridgeline.matching.KINDS
    matcher_files: list[str]
    order: float  # of the Minkowski distance
    centroids: str  # of the inverted index
    calibration: list[list[float]]  # rising [raw score, score] knots; the last slope goes on for ever
