"""Finding the subjects who are enrolled twice: each is searched for among the others.

Progress is kept by signatures: numbers that stand for a subject with exactly these prints. So a stopped run can go on
in a gallery that has changed meanwhile, and what it keeps on disk names nobody.
"""

import io
import shutil
import uuid
from functools import partial
from pathlib import Path

import numpy as np

from ridgeline.errors import RidgelineError
from ridgeline.gallery.snapshot import GalleryView, Snapshot
from ridgeline.operations.galleries import OpenGallery
from ridgeline.runtime.files import replace_file
from ridgeline.runtime.parallel import slices
from ridgeline.search import fusion
from ridgeline.search.effort import require_level
from ridgeline.search.links import LINK, LinkFinder, list_duplicates
from ridgeline_schemas.requests import Effort, SearchOptions
from ridgeline_schemas.results import Duplicate

DUPLICATES_LOCK = "dedup.lock"
SHARE = 200  # subjects


def find_duplicates(gallery: OpenGallery, false_pairs: float, effort: Effort | str) -> list[Duplicate]:
    """List the subjects who share fingers, best first. The run may be expected to list `false_pairs` wrongly."""
    if not 0 < false_pairs < np.inf:
        raise RidgelineError(f"the number of false pairs must be above 0, not {false_pairs}")
    require_level(effort)
    view, runner = gallery.view, gallery.runner
    with gallery.folder.exclusive(DUPLICATES_LOCK, "search for duplicates"):
        with view.latest() as snapshot:
            catalogue, (keys, signatures) = snapshot.catalogue, _subjects(snapshot)
        options = SearchOptions(fpir=min(false_pairs / max(catalogue.subjects, 1), 0.5), effort=effort)
        kept = view.folder.path / "dedup" / f"links-{catalogue.model}-{effort}-{false_pairs:g}"
        for folder in (kept.parent, kept):
            folder.mkdir(exist_ok=True)
        done, links = _progress(kept)
        waiting, shared = keys[~np.isin(signatures, done)], _shared_prints(links)
        with runner.pool(catalogue.prints // 2) as pool, runner.progress(len(keys), "searching") as advance:
            advance(len(keys) - len(waiting))
            # Each share is told of the shared prints that are known by the time that it is handed out.
            shares = ((some, list(shared)) for some in slices(waiting, pool.share_size(len(waiting), SHARE)))
            for searched, links in pool.map(partial(_search, view, options), shares):
                np.savez(content := io.BytesIO(), searched=searched, links=links)
                replace_file(kept / f"{uuid.uuid4().hex}.npz", content.getvalue())
                shared |= _shared_prints(links)
                advance(len(searched))
        with view.latest() as snapshot:
            found = list_duplicates(snapshot, _progress(kept)[1], fusion.threshold(options.fpir, catalogue.fingers))
        shutil.rmtree(kept)
    return found


def _subjects(snapshot: Snapshot) -> tuple[np.ndarray, np.ndarray]:
    """Each subject's key and signature."""
    none = np.empty(0, np.uint64)
    keys = np.concatenate([none, *(each.subject_keys[each.live] for each in snapshot.segments)])
    ids = np.concatenate([none, *(each.tie_breakers[each.live] for each in snapshot.segments)])
    distinct, owners = np.unique(keys, return_inverse=True)
    signatures = np.zeros(len(distinct), np.uint64)
    np.bitwise_xor.at(signatures, owners, ids)
    return distinct, signatures


def _search(
    view: GalleryView, options: SearchOptions, share: tuple[np.ndarray, list[int]]
) -> tuple[np.ndarray, np.ndarray]:
    """Returns the signatures of the subjects searched, and their links."""
    keys, shared = share
    with view.latest() as snapshot:
        subjects, finder = snapshot.prints_by_key(keys).values(), LinkFinder(snapshot, options, shared)
        signatures = [np.bitwise_xor.reduce([np.uint64(each.tie_breaker) for each in own]) for own in subjects]
        return np.array(signatures, np.uint64), np.array(
            [link for own in subjects for link in finder.links_of(own)], LINK
        )


def _shared_prints(links: np.ndarray) -> set[int]:
    return set(links["second"][links["shared"] > 0].tolist())


def _progress(folder: Path) -> tuple[np.ndarray, np.ndarray]:
    searched, links = [np.empty(0, np.uint64)], [np.empty(0, LINK)]
    for path in folder.glob("*.npz"):
        with np.load(path) as stored:
            searched.append(stored["searched"])
            links.append(stored["links"])
    return np.concatenate(searched), np.concatenate(links)
