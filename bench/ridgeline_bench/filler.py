"""Filler: made-up templates without images, which pad a gallery for timing.

Each has the minutiae and wave map of a generated print. Each of its codes is a new blend of two that the extractor
made, so codes fill the index's lists as unevenly as extracted ones do.
"""

import hashlib
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from ridgeline.errors import RidgelineError
from ridgeline.extraction import vectors
from ridgeline.gallery import enrolment
from ridgeline.gallery.commits import Prepared
from ridgeline.gallery.draft import Draft
from ridgeline.gallery.folder import GalleryFolder
from ridgeline.gallery.snapshot import GalleryView
from ridgeline.generator.output import Order
from ridgeline.pipeline import Features, Pipeline
from ridgeline.spreading import slices
from ridgeline.template import Template
from ridgeline_workers import cluster

SEED = 1_000_003
DONORS = 400
MINUTIAE = 54  # the mean of minex's inked fingers; generated prints have fewer, so only the largest are used
SHARE = 10_000
_VALUES = np.array((-1.27, -0.32, 0.32, 1.27))  # the mean projected value at each level
_BLEND = vectors.levels(0.88 * _VALUES[:, None] + 0.55 * _VALUES).ravel()


def fill(folder: GalleryFolder, prints: int, workers: int | None) -> Iterator[int]:
    """Adds this many, and yields the number in each commit."""
    info = folder.info()
    if folder.model(folder.manifest()).spec.matcher != "minutiae":
        raise RidgelineError(f"filler is made of minutiae, which the model {info.model} does not use")
    with cluster.workers(workers, prints // 40) as pool:
        shares = slices(range(info.filler, info.filler + prints), pool.share_size(prints, SHARE))
        yield from (report.enrolled for report in enrolment.enrol(GalleryView(folder), shares, pool.map, _prepare))


def _prepare(view: GalleryView, workspace: Path, numbers: range) -> Prepared:
    with view.latest() as snapshot:
        pipeline = snapshot.pipeline
    donors, pool = _donors(pipeline, min(DONORS, len(numbers) + 20))
    draft, rng = Draft(workspace, pipeline), np.random.default_rng((SEED, numbers.start))
    for number in numbers:
        donor, subject = donors[rng.integers(len(donors))], f"filler-{number:09d}"
        first, second = pool[rng.integers(len(pool), size=(2, len(donor.template.anchors)))]
        codes = _BLEND.take(4 * first + second)
        template = Template.build(donor.template.anchors, codes, vectors.CODE_BITS, donor.template.waves)
        identity = hashlib.sha256(subject.encode()).digest()[:16]
        draft.add(identity, subject, replace(donor, source="filler", finger=0, template=template), None)
    return Prepared(draft.finish(), snapshot.manifest.model)


@cache
def _donors(pipeline: Pipeline, count: int) -> tuple[list[Features], np.ndarray]:
    """The prints that lend their shape, and all the codes to blend."""
    made = map(pipeline.extract, Order(SEED, range(count // 2), 2, range(1, 2)).prints())
    usable = sorted((each for each in made if isinstance(each, Features)), key=lambda each: -len(each.template.anchors))
    means = np.cumsum([len(each.template.anchors) for each in usable]) / np.arange(1, len(usable) + 1)
    return usable[: int(np.count_nonzero(means >= MINUTIAE)) or 1], np.concatenate([e.template.codes for e in usable])
