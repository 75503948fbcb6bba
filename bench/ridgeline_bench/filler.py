"""Filler: made-up people of ten templates and no images, which pad a gallery for timing.

Each print has the minutiae, ridges and class of a donor. Each of its codes is that of some donor of the same class,
with a little of another mixed in. So filler falls in the index's cells as its donors do. A donor's own finger can
now and then match it, by its ridges.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path

import numpy as np

from ridgeline.errors import RidgelineError
from ridgeline.extraction import vectors
from ridgeline.gallery.commits import PreparedSegment
from ridgeline.gallery.draft import capture_id
from ridgeline.gallery.folder import GalleryFolder
from ridgeline.gallery.sorting import new_draft
from ridgeline.gallery.view import GalleryView
from ridgeline.generator.output import PrintSet
from ridgeline.index.filing import filed_under
from ridgeline.inputs.captures import Capture
from ridgeline.model.loaded import load_model
from ridgeline.operations.committing import commit_shares
from ridgeline.prints.features import Features
from ridgeline.prints.template import Template
from ridgeline.runtime.parallel import Runner, slices
from ridgeline_bench import crowd

SEED = 1_000_003
GENERATED_DONORS = 400
MINUTIAE = 54  # the mean of minex's inked fingers; where the donors have fewer, only the largest lend their shape
SHARE = 25_000
MIXED = 0.35  # of a code's values, which changes about 11 of its 256 bits
_VALUES = np.array((-1.27, -0.32, 0.32, 1.27))  # the mean projected value at each level
_UNMIXED = len(_VALUES)
_BLEND = vectors.levels(np.c_[0.88 * _VALUES[:, None] + 0.55 * _VALUES, _VALUES]).ravel()


def fill(
    folder: GalleryFolder, prints: int, runner: Runner, donors: Sequence[crowd.Member] = (), minutiae: float = MINUTIAE
) -> None:
    """Add this many made-up prints, with so many minutiae on average. Without `donors`, generated prints are used."""
    info, model = folder.info(), folder.model(folder.catalogue())
    if model.spec.matcher != "minutiae":
        raise RidgelineError(f"filler is made of minutiae, which the model {info.model} does not use")
    generated = PrintSet(SEED, range(min(GENERATED_DONORS, prints + 20) // 2), 2, range(1, 2))
    with folder.workspace() as workspace:
        crowd.write(path := workspace / "donors.parquet", donors or crowd.extract(generated.prints(), model))
        with runner.pool(prints // 40) as pool, runner.progress(prints, "filling") as advance:
            shares = slices(range(info.filler, info.filler + prints), pool.share_size(prints, SHARE))
            for done in commit_shares(GalleryView(folder), pool, partial(_prepare, path, minutiae), shares):
                advance(done.report.enrolled)


def _prepare(donors: Path, minutiae: float, view: GalleryView, workspace: Path, numbers: range) -> PreparedSegment:
    with view.latest() as state:
        draft = new_draft(workspace, load_model(state.model).quantiser, state.partitions)
    (shapes, codes, others), rng = _donors(donors, minutiae), np.random.default_rng((SEED, numbers.start))
    for number in numbers:
        donor, subject = shapes[rng.integers(len(shapes))], f"filler-{number // 10:08d}"
        own, count = codes[filed_under(donor.probabilities)], len(donor.template.anchors)
        first, second = (pool.take(rng.integers(len(pool), size=count), 0) for pool in (own, others))
        blend = _BLEND.take((_UNMIXED + 1) * first + second)
        template = Template.build(donor.template.anchors, blend, vectors.CODE_BITS, donor.template.waves)
        given = Capture("filler", b"", subject, number % 10 + 1)
        features = replace(donor, source=given.source, finger=given.finger, template=template, box=None)
        draft.add(capture_id(subject, given.finger, b""), given, [features])
    return PreparedSegment(draft.finish(), state.catalogue.model)


@lru_cache(1)
def _donors(path: Path, minutiae: float) -> tuple[list[Features], dict[int, np.ndarray], np.ndarray]:
    """The prints that lend their shape, each class's codes, and codes to mix in."""
    prints = sorted((each for _, each in crowd.read(path)), key=lambda each: -len(each.template.anchors))
    means = np.cumsum([len(each.template.anchors) for each in prints]) / np.arange(1, len(prints) + 1)
    by_class = defaultdict(list)
    for each in prints:
        by_class[filed_under(each.probabilities)].append(each.template.codes)
    others = np.concatenate([each.template.codes for each in prints[:: len(prints) // 500 + 1]])
    others[np.random.default_rng(SEED).random(others.shape) > MIXED] = _UNMIXED
    shapes = prints[: int(np.count_nonzero(means >= minutiae)) or 1]
    return shapes, {number: np.concatenate(codes) for number, codes in by_class.items()}, others
