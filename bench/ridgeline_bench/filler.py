"""Filler: made-up people of ten templates and no images, which pad a gallery for timing.

Each has the minutiae and wave map of a generated print. Each of its codes is a new blend of two that the extractor
made, so codes fill the index's lists as unevenly as extracted ones do.
"""

from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from ridgeline.errors import RidgelineError
from ridgeline.extraction import vectors
from ridgeline.gallery.commits import PreparedSegment
from ridgeline.gallery.draft import Draft, capture_id
from ridgeline.gallery.folder import GalleryFolder
from ridgeline.gallery.snapshot import GalleryView
from ridgeline.generator.output import PrintSet
from ridgeline.inputs.captures import Capture
from ridgeline.model.loaded import LoadedModel, load_model
from ridgeline.operations.enrolling import commit_shares
from ridgeline.prints.features import Features
from ridgeline.prints.template import Template
from ridgeline.runtime.parallel import Runner, slices

SEED = 1_000_003
DONORS = 400
MINUTIAE = 54  # the mean of minex's inked fingers; generated prints have fewer, so only the largest are used
SHARE = 10_000
_VALUES = np.array((-1.27, -0.32, 0.32, 1.27))  # the mean projected value at each level
_BLEND = vectors.levels(0.88 * _VALUES[:, None] + 0.55 * _VALUES).ravel()


def fill(folder: GalleryFolder, prints: int, runner: Runner) -> None:
    """Add this many made-up prints."""
    info = folder.info()
    if folder.model(folder.catalogue()).spec.matcher != "minutiae":
        raise RidgelineError(f"filler is made of minutiae, which the model {info.model} does not use")
    with runner.pool(prints // 40) as pool, runner.progress(prints, "filling") as advance:
        shares = slices(range(info.filler, info.filler + prints), pool.share_size(prints, SHARE))
        for _, report in commit_shares(GalleryView(folder), pool, _prepare, shares):
            advance(report.enrolled)


def _prepare(view: GalleryView, workspace: Path, numbers: range) -> PreparedSegment:
    with view.latest() as snapshot:
        loaded = load_model(snapshot.model)
    donors, pool = _donors(loaded, min(DONORS, len(numbers) + 20))
    draft, rng = Draft(workspace, loaded.quantiser), np.random.default_rng((SEED, numbers.start))
    for number in numbers:
        donor, subject = donors[rng.integers(len(donors))], f"filler-{number // 10:08d}"
        first, second = pool[rng.integers(len(pool), size=(2, len(donor.template.anchors)))]
        codes = _BLEND.take(4 * first + second)
        template = Template.build(donor.template.anchors, codes, vectors.CODE_BITS, donor.template.waves)
        given = Capture("filler", b"", subject, number % 10 + 1)
        features = replace(donor, source=given.source, finger=given.finger, template=template)
        draft.add(capture_id(subject, given.finger, b""), given, [features])
    return PreparedSegment(draft.finish(), snapshot.catalogue.model)


@cache
def _donors(loaded: LoadedModel, count: int) -> tuple[list[Features], np.ndarray]:
    """The prints that lend their shape, and all the codes to blend."""
    made = map(loaded.extractor.extract, PrintSet(SEED, range(count // 2), 2, range(1, 2)).prints())
    usable = sorted((each for each in made if isinstance(each, Features)), key=lambda each: -len(each.template.anchors))
    means = np.cumsum([len(each.template.anchors) for each in usable]) / np.arange(1, len(usable) + 1)
    return usable[: int(np.count_nonzero(means >= MINUTIAE)) or 1], np.concatenate([e.template.codes for e in usable])
