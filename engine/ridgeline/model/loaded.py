"""Loading a model's files into the things that run."""

from collections.abc import Callable
from typing import Any

from ridgeline.extraction.classifier import FlowClassifier
from ridgeline.extraction.reader import RidgeReader
from ridgeline.extraction.texture import NETWORK, TextureFinder
from ridgeline.index.centroids import Centroids
from ridgeline.index.quantiser import Quantiser
from ridgeline.matching.minutiae import MinutiaeMatcher
from ridgeline.model.bare import BareModel
from ridgeline.model.calibration import Calibration
from ridgeline.model.extractor import Extractor
from ridgeline.model.files import BUILT_IN, Model
from ridgeline.model.scorer import Scorer
from ridgeline.papers.classifiers import CENTRED
from ridgeline.papers.whole_print import WholePrintMatcher
from ridgeline.segmentation import fingertips
from ridgeline.segmentation.segmenter import Segmenter

# By their names in model.json. Each is built from its files, and a matcher first from the Minkowski order.
CLASSIFIERS: dict[str, Callable[..., Any]] = {"flow": FlowClassifier, **CENTRED}
MATCHERS: dict[str, Callable[..., Any]] = {"minutiae": MinutiaeMatcher, "whole-print": WholePrintMatcher}


class LoadedModel:
    def __init__(self, model: Model) -> None:
        spec, folder, find_texture = model.spec, model.folder, TextureFinder(BUILT_IN / NETWORK)
        classifier = CLASSIFIERS[spec.classifier](*(folder / name for name in spec.classifier_files))
        matcher = MATCHERS[spec.matcher](spec.order, *(folder / name for name in spec.matcher_files))
        reader = RidgeReader([folder / name for name in model.ridge_files], find_texture)
        segmenter = Segmenter(BUILT_IN / fingertips.NETWORK)
        self.model = model
        self.extractor = Extractor(segmenter, reader, matcher, classifier, bare := BareModel(model))
        self.scorer = Scorer(matcher, Calibration(spec.calibration), find_texture, bare)
        self.quantiser = Quantiser(Centroids.load(folder / spec.centroids), matcher.levels)


_loaded: dict[str, LoadedModel] = {}


def load_model(model: Model) -> LoadedModel:
    """Load a model, once in a process, whichever folders hold copies of it."""
    if model.digest not in _loaded:
        _loaded[model.digest] = LoadedModel(model)
    return _loaded[model.digest]
