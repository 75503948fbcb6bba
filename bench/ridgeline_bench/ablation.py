"""What each input to the codes contributes: fit a small projection without it, and see how well codes find a mate."""

import itertools
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from ridgeline.errors import UnusableError
from ridgeline.extraction import vectors
from ridgeline.logs.writing import Row
from ridgeline.matching.minkowski import minkowski
from ridgeline.model.files import Model
from ridgeline.model.loaded import LoadedModel
from ridgeline.runtime.networks import Network
from ridgeline.training.corpus import build_corpus
from ridgeline.training.labelled import load_labelled
from ridgeline.training.projection import INPUTS, fit_projection
from ridgeline_bench import sets
from ridgeline_bench.fitting import fit_prints

VARIANTS = {
    "all inputs": INPUTS,
    "no signs": ("ranks", "flow", "neighbours"),
    "no ordinal DCT": ("flow", "neighbours"),
    "no flow": ("ranks", "signs", "neighbours"),
    "no neighbours": ("ranks", "signs", "flow"),
}
GENERATED_FINGERS = 1200


def ablation(data: Path, model: Model, steps: int) -> Iterator[Row]:
    """The percentage of minex's paired minutiae whose nearest code, of all that are enrolled, is their own."""
    loaded = LoadedModel(model)
    enrolled, probes, truth = _paired_minutiae(loaded, data)

    def found_by(projection: Path) -> float:
        network = Network(projection)
        gallery, asked = (
            np.concatenate([vectors.levels(network(*each)) for each in side]) for side in (enrolled, probes)
        )
        return round(100 * float(np.mean(minkowski(asked[truth[:, 0]], gallery, 1).argmin(1) == truth[:, 1])), 1)

    yield {"projection": "shipped", "found": found_by(model.folder / model.spec.matcher_files[0])}
    corpus = build_corpus(loaded.extractor.reader, fit_prints(data)[::3], GENERATED_FINGERS, 1, 0)
    with TemporaryDirectory() as scratch:
        for name, inputs in VARIANTS.items():
            fit_projection(corpus, steps, 0, Path(scratch) / "projection.onnx", inputs)
            yield {"projection": name, "found": found_by(Path(scratch) / "projection.onnx")}


def _paired_minutiae(loaded: LoadedModel, data: Path) -> tuple[list[tuple], list[tuple], np.ndarray]:
    """Local vectors of each side's prints, and (probe row, enrolled row) of the minutiae that the model pairs."""
    by_finger = defaultdict(list)
    for each in itertools.chain(
        *(load_labelled(sets.open_set(data, "minex", name), "")[0] for name in ("enrol.csv", "probe.csv"))
    ):
        by_finger[each.finger].append(each.image)
    enrolled: list[tuple] = []
    probes: list[tuple] = []
    truth, rows = [], np.zeros(2, int)
    for images in by_finger.values():
        try:
            readings = [loaded.extractor.reader(image) for image in reversed(images)]
            truth.append(loaded.extractor.matcher.compare(*map(loaded.extractor.template, readings)).pairs + rows)
        except UnusableError:
            continue
        for side, reading in zip((probes, enrolled), readings, strict=True):
            side.append(vectors.local_vectors(reading.field, reading.frequencies))
        rows += [len(reading.field.minutiae) for reading in readings]
    return enrolled, probes, np.concatenate(truth)
