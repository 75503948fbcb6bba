"""Pattern classifiers. Each is built from its files, and gives a reading's probabilities in the order of PATTERNS."""

from collections.abc import Callable

import numpy as np

from ridgeline.classifiers.flow import FlowClassifier
from ridgeline.extraction.reader import Reading

Classifier = Callable[[Reading], np.ndarray]

KINDS: dict[str, Callable[..., Classifier]] = {"flow": FlowClassifier}
