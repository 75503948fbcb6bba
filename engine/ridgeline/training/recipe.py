"""Fitting the parts of a model in order. Each step replaces one part of the model in a folder."""

import logging
import pickle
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
from ridgeline.prints.template import Template
from ridgeline.runtime.files import replace_file
from ridgeline.training import bare, projection, scorer
from ridgeline.training.centroids import fit_centroids
from ridgeline.training.corpus import View, build_corpus
from ridgeline.training.flow_classifier import fit_flow_classifier
from ridgeline.training.labelled import LabelledPrint
from ridgeline.training.ridge_network import fit_large_network, fit_small_network
from ridgeline.training.second_look import fit_second_look
from ridgeline_schemas.patterns import PATTERNS

log = logging.getLogger(__name__)

RIDGES = SMALL_RIDGES, LARGE_RIDGES = "small-ridges.onnx", "ridges.onnx"
CLASSIFIER, CENTROIDS, LARGE_PROJECTION = "flow.onnx", "centroids.npz", "large-projection.onnx"
MATCHER = PROJECTION, SCORER, QUALITY, SECOND_LOOK = (
    "projection.onnx",
    "scorer.onnx",
    "quality.onnx",
    "second-look.onnx",
)

# The amounts of work at effort 1.
LARGE_RIDGE_STEPS, SMALL_RIDGE_STEPS = 27_000, 10_000
GENERATED_FINGERS = 9_600
REAL_VIEWS = 6_000
LARGE_PROJECTION_STEPS, PROJECTION_STEPS = 9_000, 7_200
IMPOSTOR_PAIRS = 1_500_000
SECOND_LOOK_STEPS = 3_000
BARE_STEPS, BARE_IMPOSTORS = 3_000, 300_000
CLASSIFIER_STEPS = 3_600
CENTRED_EACH = 200  # prints of each class


@dataclass(frozen=True)
class Recipe:
    folder: Path
    real: Sequence[LabelledPrint]
    effort: float
    seed: int
    ridges: Sequence[str] = RIDGES  # the files of the ridge networks
    kept_corpus: Path | None = None  # where a stopped run may have left it

    @cached_property
    def corpus(self) -> list[View]:
        if self.kept_corpus and self.kept_corpus.exists():
            return pickle.loads(self.kept_corpus.read_bytes())
        generated = self._scaled(GENERATED_FINGERS, 40)
        views = min(round(self._scaled(REAL_VIEWS, 0) / 2 / max(len(self.real), 1)), 8)
        log.info("extracting views of %d generated fingers and %d real prints", generated, len(self.real))
        readers = [RidgeReader([self.folder / name]) for name in self.ridges]
        corpus = build_corpus(readers, self.real, generated, views, self.seed)
        if self.kept_corpus:
            replace_file(self.kept_corpus, pickle.dumps(corpus))
        return corpus

    @cached_property
    def templates(self) -> list[Template]:
        return projection.templates_of(self.corpus, self.folder / PROJECTION)

    @cached_property
    def bare_views(self) -> list[bare.BareView]:
        return bare.bare_views(self.corpus, self.seed)

    def fit_large_ridges(self) -> None:
        images, steps = [each.image for each in self.real], self._scaled(LARGE_RIDGE_STEPS, 5)
        fit_large_network(images, steps, self.seed, self.folder / LARGE_RIDGES)

    def fit_small_ridges(self) -> None:
        images, steps = [each.image for each in self.real], self._scaled(SMALL_RIDGE_STEPS, 5)
        fit_small_network(self.folder / LARGE_RIDGES, images, steps, self.seed, self.folder / SMALL_RIDGES)

    def fit_classifier(self, kind: str, settings: Settings) -> str:
        """Fit a classifier, and return its file. The papers' use the real prints with a pattern, or generated ones."""
        if kind not in CENTRED:
            steps = round(CLASSIFIER_STEPS * self.effort**0.5)  # These are cheap, so they shrink less.
            fit_flow_classifier(self.corpus, steps, self.seed, self.folder / CLASSIFIER)
            return CLASSIFIER
        prints = [(each.image, each.pattern) for each in self.real if each.pattern]
        given = iter(prints) if prints else generated_images(PATTERNS[:-1], self._scaled(CENTRED_EACH, 30), self.seed)
        classifier = CENTRED[kind].fit(*squares_of(RidgeReader([self.folder / self.ridges[-1]]), given), settings)
        np.savez_compressed(self.folder / f"{kind}.npz", allow_pickle=False, **classifier.arrays)
        return f"{kind}.npz"

    def fit_large_projection(self) -> None:
        steps = self._scaled(LARGE_PROJECTION_STEPS, 15)
        projection.fit_large_projection(self.corpus, steps, self.seed, self.folder / LARGE_PROJECTION)

    def fit_projection(self, name: str = PROJECTION, inputs: Sequence[str] = projection.INPUTS) -> None:
        steps, large = self._scaled(PROJECTION_STEPS, 30), self.folder / LARGE_PROJECTION
        projection.fit_small_projection(self.corpus, large, steps, self.seed, self.folder / name, inputs)

    def fit_index(self) -> None:
        codes = np.concatenate([each.codes for each in self.templates])
        fit_centroids(codes, MinutiaeMatcher.levels, self.seed).save(self.folder / CENTROIDS)

    def fit_scores(self, order: float) -> None:
        """The first score, the quality and the second look."""
        rng, impostors = np.random.default_rng(self.seed), self._scaled(IMPOSTOR_PAIRS, 10_000)
        mated = scorer.measure(self.templates, scorer.mated_pairs(rng, self.corpus, impostors // 8), order)
        numbers, weights = scorer.impostor_pairs(rng, self.corpus, impostors)
        others = scorer.measure(self.templates, numbers, order, weights)
        score = scorer.fit_score(mated, others, self.seed, self.folder / SCORER)
        scorer.fit_quality(self.templates, mated, score, self.seed, self.folder / QUALITY)
        steps = self._scaled(SECOND_LOOK_STEPS, 3)
        fit_second_look(self.templates, mated, others, score, order, steps, self.seed, self.folder / SECOND_LOOK)

    def fit_bare_codes(self) -> None:
        bare.fit_codes(self.bare_views, self.templates, self._scaled(BARE_STEPS, 15), self.seed, self.folder)

    def fit_bare_scores(self, order: float) -> None:
        impostors = self._scaled(BARE_IMPOSTORS, 10_000)
        bare.fit_scores(self.bare_views, self.templates, order, impostors, self.seed, self.folder)

    def _scaled(self, amount: int, least: int) -> int:
        return max(round(amount * self.effort), least)
