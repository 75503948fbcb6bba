"""Pattern classifiers. Each is built from its files, and gives a reading's probabilities in the order of PATTERNS."""

from collections.abc import Callable

import numpy as np

from ridgeline.classifiers.centred import CentredClassifier
from ridgeline.classifiers.directions import DirectionFuzzy, DirectionNetwork, DirectionNeuroFuzzy
from ridgeline.classifiers.flow import FlowClassifier
from ridgeline.classifiers.spectra import SpectraNeighbours, SpectraNetwork
from ridgeline.extraction.reader import Reading

Classifier = Callable[[Reading], np.ndarray]

CENTRED: dict[str, type[CentredClassifier]] = {
    "spectra-network": SpectraNetwork,
    "spectra-neighbours": SpectraNeighbours,
    "direction-network": DirectionNetwork,
    "direction-fuzzy": DirectionFuzzy,
    "direction-neuro-fuzzy": DirectionNeuroFuzzy,
}
KINDS: dict[str, Callable[..., Classifier]] = {"flow": FlowClassifier, **CENTRED}
