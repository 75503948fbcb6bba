"""The papers' classifiers, by their names in model.json."""

from ridgeline.papers.centred import CentredClassifier
from ridgeline.papers.directions import DirectionFuzzy, DirectionNetwork, DirectionNeuroFuzzy
from ridgeline.papers.spectra import SpectraNeighbours, SpectraNetwork

CENTRED: dict[str, type[CentredClassifier]] = {
    "spectra-network": SpectraNetwork,
    "spectra-neighbours": SpectraNeighbours,
    "direction-network": DirectionNetwork,
    "direction-fuzzy": DirectionFuzzy,
    "direction-neuro-fuzzy": DirectionNeuroFuzzy,
}
