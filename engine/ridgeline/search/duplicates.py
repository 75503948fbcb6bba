"""Finding the subjects who are enrolled twice: each is searched for among the others.

Progress is kept by stamps: numbers that stand for a subject with exactly these prints. So a stopped run can go on in a
gallery that has changed meanwhile, and what it keeps on disk names nobody.
"""

import io
import shutil
import uuid
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from ridgeline.errors import RidgelineError
from ridgeline.gallery.files import replace_file
from ridgeline.gallery.snapshot import GalleryView, Snapshot
from ridgeline.search import fusion, router
from ridgeline.spreading import Spread, slices
from ridgeline.timing import Advance, unwatched
from ridgeline_schemas.requests import Effort, SearchOptions
from ridgeline_schemas.results import Duplicate

DUPLICATES_LOCK = "dedup.lock"
SHARE = 200  # subjects
_PAIR = np.dtype([("first", "u8"), ("second", "u8"), ("score", "f8")])


def find_duplicates(
    view: GalleryView,
    false_pairs: float,
    effort: Effort | str,
    spread: Spread = map,
    share_size: int = SHARE,
    advance: Advance = unwatched,
) -> list[Duplicate]:
    """`false_pairs` is how many pairs of different people the whole run may be expected to list. Best first."""
    if not 0 < false_pairs < np.inf:
        raise RidgelineError(f"the number of false pairs must be above 0, not {false_pairs}")
    with view.folder.alone(DUPLICATES_LOCK, "search for duplicates"):
        with view.latest() as snapshot:
            manifest, (keys, stamps) = snapshot.manifest, _subjects(snapshot)
        options = SearchOptions(fpir=min(false_pairs / max(manifest.subjects, 1), 0.5), effort=effort)
        kept = view.folder.path / "dedup" / f"{manifest.model}-{effort}-{false_pairs:g}"
        kept.mkdir(parents=True, exist_ok=True)
        waiting = keys[~np.isin(stamps, _progress(kept)[0])]
        advance(len(keys) - len(waiting))
        for searched, pairs in spread(partial(_search, view, options), slices(waiting, share_size)):
            np.savez(content := io.BytesIO(), searched=searched, pairs=pairs)
            replace_file(kept / f"{uuid.uuid4().hex}.npz", content.getvalue())
            advance(len(searched))
        with view.latest() as snapshot:
            found = list(_named(snapshot, _progress(kept)[1], fusion.threshold(options.fpir, manifest.fingers)))
        shutil.rmtree(kept)
    return sorted(found, key=lambda each: (-each.score, each.subjects))


def _subjects(snapshot: Snapshot) -> tuple[np.ndarray, np.ndarray]:
    """Each one's key and stamp."""
    none = np.empty(0, np.uint64)
    keys = np.concatenate([none, *(each.subject_keys[each.live] for each in snapshot.segments)])
    ids = np.concatenate([none, *(each.tie_breakers[each.live] for each in snapshot.segments)])
    distinct, owners = np.unique(keys, return_inverse=True)
    stamps = np.zeros(len(distinct), np.uint64)
    np.bitwise_xor.at(stamps, owners, ids)
    return distinct, stamps


def _stamp(snapshot: Snapshot, subject: str) -> int:
    return int(
        np.bitwise_xor.reduce([np.uint64(each.tie_breaker()) for each in snapshot.prints_of([subject])[subject]])
    )


def _search(view: GalleryView, options: SearchOptions, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    searched, pairs = [], []
    with view.latest() as snapshot:
        for subject in snapshot.prints_by_key(keys):
            top = options.top
            while True:
                found = router.search_enrolled(snapshot, subject, replace(options, top=top))
                matches = [each for each in found.candidates if each.match]
                if len(matches) < top:
                    break
                top *= 4  # One person may have many ids.
            searched.append(_stamp(snapshot, subject))
            pairs += [(searched[-1], _stamp(snapshot, each.subject), each.score) for each in matches]
    return np.array(searched, np.uint64), np.array(pairs, _PAIR)


def _progress(folder: Path) -> tuple[np.ndarray, np.ndarray]:
    searched, pairs = [np.empty(0, np.uint64)], [np.empty(0, _PAIR)]
    for path in folder.glob("*.npz"):
        with np.load(path) as stored:
            searched.append(stored["searched"])
            pairs.append(stored["pairs"])
    return np.concatenate(searched), np.concatenate(pairs)


def _named(snapshot: Snapshot, pairs: np.ndarray, threshold: float) -> Iterator[Duplicate]:
    """A pair is found from both sides; it is listed once, with the higher score."""
    keys, stamps = _subjects(snapshot)
    paired = keys[np.isin(stamps, np.concatenate((pairs["first"], pairs["second"])))]
    names = {_stamp(snapshot, subject): subject for subject in snapshot.prints_by_key(paired)}
    best = {
        (min(names[first], names[second]), max(names[first], names[second])): score
        for first, second, score in np.sort(pairs, order="score").tolist()
        if first in names and second in names and score >= threshold
    }
    return (Duplicate(subjects, score, threshold) for subjects, score in best.items())
