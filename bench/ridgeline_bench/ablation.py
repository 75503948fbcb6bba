"""What each input to the codes contributes: fit a projection without it, and see how well codes find their mates."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from ridgeline.errors import UnusableError
from ridgeline.extraction import vectors
from ridgeline.logs.writing import Row
from ridgeline.matching.minkowski import minkowski
from ridgeline.model.files import Model
from ridgeline.model.loaded import load_model
from ridgeline.runtime.networks import Network
from ridgeline.training import recipe
from ridgeline.training.labelled import load_labelled
from ridgeline.training.views import fragment
from ridgeline_bench import sets
from ridgeline_bench.fitting import ABLATIONS, fit_ablations, fit_prints

FRAGMENTS = 3  # of each probe
SURELY_PAIRED = 60  # the score from which two prints' pairs are taken for true

Vectors = tuple[np.ndarray, np.ndarray]


class Probe(NamedTuple):
    kind: str  # "whole" or "fragments"
    paired: Vectors  # of its paired minutiae
    mates: np.ndarray  # their rows among all enrolled minutiae


def short_ablation(data: Path, steps: int) -> Iterator[Row]:
    """Have the shipped projection teach each one for so many steps, with a corpus to match, and measure them."""
    with TemporaryDirectory() as scratch:
        model = Model.find().copy_files(Path(scratch))
        (model.folder / recipe.PROJECTION).rename(model.folder / recipe.LARGE_PROJECTION)
        fitting = recipe.Recipe(model.folder, fit_prints(data), steps / recipe.PROJECTION_STEPS, 0)
        fitting.fit_projection()
        fit_ablations(fitting)
        yield from ablation(data, model.folder)


def ablation(data: Path, folder: Path) -> Iterator[Row]:
    """For each projection in a folder: the percentage of minex's paired minutiae whose nearest code is their mate's."""
    enrolled, probes = _paired_minutiae(data)
    files = {"teacher": recipe.LARGE_PROJECTION, "all inputs": recipe.PROJECTION}
    files |= {f"no {each}": name for each, name in ABLATIONS.items()}
    for title, name in files.items():
        if (folder / name).exists():
            project, found = Network(folder / name), {each.kind: list[bool]() for each in probes}
            gallery = np.concatenate([vectors.levels(project(*each)) for each in enrolled])
            for kind, paired, mates in probes:
                found[kind].extend(minkowski(vectors.levels(project(*paired)), gallery, 1).argmin(1) == mates)
            yield {"projection": title} | {kind: round(100 * float(np.mean(each)), 1) for kind, each in found.items()}


def _paired_minutiae(data: Path) -> tuple[list[Vectors], list[Probe]]:
    """The enrolled prints' local vectors, and the probes, whole and cut, as the shipped model pairs them."""
    loaded, rng = load_model(Model.find()), np.random.default_rng(0)
    firsts, seconds = (load_labelled(sets.open_set(data, "minex", name), "")[0] for name in ("enrol.csv", "probe.csv"))
    images, enrolled, probes, rows = {each.finger: each.image for each in seconds}, [], [], 0
    for first in firsts:
        reading, image = loaded.extractor.reader(first.image), images[first.finger]
        enrolled.append(vectors.local_vectors(reading.field, reading.frequencies))
        for kind, pixels in (("whole", image), *(("fragments", fragment(rng, image)) for _ in range(FRAGMENTS))):
            with suppress(UnusableError):
                seen = loaded.extractor.reader(pixels)
                score, _, pairs = loaded.scorer(*map(loaded.extractor.template, (seen, reading)))
                if score >= SURELY_PAIRED:
                    ranks, context = vectors.local_vectors(seen.field, seen.frequencies)
                    probes.append(Probe(kind, (ranks[pairs[:, 0]], context[pairs[:, 0]]), pairs[:, 1] + rows))
        rows += len(reading.field.minutiae)
    return enrolled, probes
