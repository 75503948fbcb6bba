"""Fitting the parts of a model in order. Each step replaces one part of the model in a folder."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from ridgeline.extraction.reader import RidgeReader
from ridgeline.matching.minutiae import MinutiaeMatcher
from ridgeline.papers.centred import Settings
from ridgeline.papers.classifiers import CENTRED
from ridgeline.papers.examples import generated_images, squares_of
from ridgeline.training.centroids import fit_centroids
from ridgeline.training.corpus import View, build_corpus
from ridgeline.training.flow_classifier import fit_flow_classifier
from ridgeline.training.labelled import LabelledPrint
from ridgeline.training.projection import fit_projection
from ridgeline.training.ridge_network import fit_ridge_network
from ridgeline.training.scorer import fit_scorer
from ridgeline_schemas.patterns import PATTERNS

log = logging.getLogger(__name__)

RIDGES, CLASSIFIER, CENTROIDS = "ridges.onnx", "flow.onnx", "centroids.npz"
MATCHER = ("projection.onnx", "scorer.onnx", "quality.onnx")

# The amounts of work at effort 1, which the shipped model had.
RIDGE_STEPS = 18_000
GENERATED_FINGERS = 16_000
REAL_VIEWS = 10_000
PROJECTION_STEPS = 9_000
IMPOSTOR_PAIRS = 1_500_000
CLASSIFIER_STEPS = 3_000
CENTRED_EACH = 200  # prints of each class


@dataclass(frozen=True)
class Recipe:
    folder: Path
    real: Sequence[LabelledPrint]
    effort: float
    seed: int

    @cached_property
    def corpus(self) -> list[View]:
        generated = self._scaled(GENERATED_FINGERS, 40)
        views = min(round(self._scaled(REAL_VIEWS, 0) / 2 / max(len(self.real), 1)), 8)
        log.info("extracting views of %d generated fingers and %d real prints", generated, len(self.real))
        return build_corpus(RidgeReader(self.folder / RIDGES), self.real, generated, views, self.seed)

    def fit_ridges(self) -> None:
        images = [each.image for each in self.real]
        fit_ridge_network(images, self._scaled(RIDGE_STEPS, 5), self.seed, self.folder / RIDGES)

    def fit_classifier(self, kind: str, settings: Settings) -> str:
        """Fit a classifier, and return its file. The papers' use the real prints with a pattern, or generated ones."""
        if kind not in CENTRED:
            steps = round(CLASSIFIER_STEPS * self.effort**0.5)  # These are cheap, so they shrink less.
            fit_flow_classifier(self.corpus, steps, self.seed, self.folder / CLASSIFIER)
            return CLASSIFIER
        prints = [(each.image, each.pattern) for each in self.real if each.pattern]
        given = iter(prints) if prints else generated_images(PATTERNS[:-1], self._scaled(CENTRED_EACH, 30), self.seed)
        classifier = CENTRED[kind].fit(*squares_of(RidgeReader(self.folder / RIDGES), given), settings)
        np.savez_compressed(self.folder / f"{kind}.npz", allow_pickle=False, **classifier.arrays)
        return f"{kind}.npz"

    def fit_codes(self, order: float) -> None:
        """The projection, and all that depends on it: the index's centroids, the score and the quality."""
        projection, scorer, quality = (self.folder / name for name in MATCHER)
        templates = fit_projection(self.corpus, self._scaled(PROJECTION_STEPS, 15), self.seed, projection)
        codes = np.concatenate([each.codes for each in templates])
        fit_centroids(codes, MinutiaeMatcher.levels, self.seed).save(self.folder / CENTROIDS)
        fit_scorer(self.corpus, templates, order, self._scaled(IMPOSTOR_PAIRS, 10_000), self.seed, scorer, quality)

    def _scaled(self, amount: int, least: int) -> int:
        return max(round(amount * self.effort), least)
