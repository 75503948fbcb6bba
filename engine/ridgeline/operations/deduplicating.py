"""Finding the subjects who are enrolled twice: each is searched for among the others, with all fingers at once.

Progress is kept by signatures: numbers that stand for a subject with exactly these prints. So a stopped run can go on
in a gallery that has changed meanwhile, a later run can tell who is new, and what is kept on disk names nobody.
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
from ridgeline.gallery import journal
from ridgeline.gallery.snapshot import Snapshot
from ridgeline.gallery.view import GalleryState, GalleryView
from ridgeline.ledger import recording
from ridgeline.ledger.entries import Opening
from ridgeline.operations.admitting import own_prints_case, shared_fingers
from ridgeline.operations.galleries import OpenGallery, load
from ridgeline.runtime.files import replace_file
from ridgeline.runtime.parallel import slices
from ridgeline.search import fusion
from ridgeline.search.effort import require_level
from ridgeline.search.holders import Holders
from ridgeline.search.links import LINK, LinkFinder, list_duplicates, subjects_of
from ridgeline.search.router import Router
from ridgeline_schemas.registry import Action, CaseKind
from ridgeline_schemas.requests import Effort, SearchOptions
from ridgeline_schemas.results import Duplicate

DUPLICATES_LOCK = "dedup.lock"
SEARCHED_FILE = "searched.npz"  # the signatures of everyone whom the last finished run covered
SHARE = 200  # subjects
CASES_AT_ONCE = 2000  # Commits wait while these are opened.

Share = tuple[np.ndarray, list[int], Holders]
"""Subjects' keys, the prints known to be shared, and who holds the partitions."""


def find_duplicates(
    gallery: OpenGallery, false_pairs: float, effort: Effort | str, only_new: bool = False
) -> list[Duplicate]:
    """List the subjects who share fingers, best first, and open their cases.

    A whole run may be expected to list `false_pairs` wrongly. With `only_new`, it searches only for those who have
    been enrolled or changed since the last finished run.
    """
    if not 0 < false_pairs < np.inf:
        raise RidgelineError(f"the number of false pairs must be above 0, not {false_pairs}")
    require_level(effort)
    view, runner, folder = gallery.view, gallery.runner, gallery.folder.path / "dedup"
    with gallery.folder.exclusive(DUPLICATES_LOCK, "search for duplicates"):
        held = gallery.folder.totals()
        options = SearchOptions(fpir=min(false_pairs / max(held.subjects, 1), 0.5), effort=effort)
        kept = folder / f"links-{held.model}-{effort}-{false_pairs:g}"
        for each in (folder, kept):
            each.mkdir(exist_ok=True)
        done, links = _read([*kept.glob("*.npz"), *(folder.glob(SEARCHED_FILE) if only_new else ())])
        with view.latest() as state:
            keys, signatures = np.hstack(list(map(_subjects, state.snapshots())))
        waiting, shared = keys[~np.isin(signatures, done)], _shared_prints(links)
        both_ways = not (only_new and (folder / SEARCHED_FILE).exists())
        work = len(waiting) * held.prints // max(2 * held.subjects, 1)
        with runner.pool(work) as pool, runner.holders(gallery) as holders:

            def shares() -> Iterator[Share]:
                """Each is told what is known by the time that it is handed out."""
                for some in slices(waiting, pool.share_size(len(waiting), SHARE)):
                    yield some, list(shared), holders()

            with runner.progress(len(keys), "searching") as advance:
                advance(len(keys) - len(waiting))
                for searched, links in pool.map(partial(_search, view, options, both_ways), shares()):
                    _write(kept / f"{uuid.uuid4().hex}.npz", searched, links)
                    shared |= _shared_prints(links)
                    advance(len(searched))
        searched, links = _read(list(kept.glob("*.npz")))
        with view.latest() as state:
            found = _with_cases(
                gallery, state, list_duplicates(state, links, fusion.threshold(options.fpir, held.fingers)), links
            )
        _write(folder / SEARCHED_FILE, np.union1d(signatures, searched), links[:0])
        shutil.rmtree(kept)
    return found


def _with_cases(
    gallery: OpenGallery, state: GalleryState, found: list[Duplicate], links: np.ndarray
) -> list[Duplicate]:
    """Open a case for each, and for each subject whose own prints disagree. Those already decided are left out."""
    doubtful = state.prints_of(subjects_of(state, links["first"][links["first"] == links["second"]]).values())
    openings = [Opening(CaseKind.DUPLICATE, each.subjects, shared_fingers(each), each.score) for each in found]
    openings += (each for prints in doubtful.values() for each in own_prints_case(load(state.model), prints))
    entry, numbers = gallery.entry(Action.DEDUP, found=len(found)), []
    journal.catch_up(gallery.folder)
    for some in slices(openings, CASES_AT_ONCE) if openings else [[]]:
        numbers += recording.record(gallery.folder.ledger, replace(entry, opens=tuple(some)))
    return [replace(each, case=number) for each, number in zip(found, numbers, strict=False) if number]


def _subjects(snapshot: Snapshot) -> np.ndarray:
    """A row of the subjects' keys, and one of their signatures."""
    keys, owners = np.unique(snapshot.live_values("subject_keys"), return_inverse=True)
    signatures = np.zeros(len(keys), np.uint64)
    np.bitwise_xor.at(signatures, owners, snapshot.live_values("tie_breakers") ^ snapshot.live_values("versions"))
    return np.stack((keys, signatures))


def _search(view: GalleryView, options: SearchOptions, both_ways: bool, share: Share) -> tuple[np.ndarray, np.ndarray]:
    """Returns the subjects' signatures and links. One whose own prints disagree is linked to itself."""
    keys, shared, holders = share
    with view.latest() as state:
        subjects = state.prints_by_key(keys).values()
        finder = LinkFinder(Router(state, holders, both_ways), options, shared)
        signatures = [np.bitwise_xor.reduce([np.uint64(e.tie_breaker ^ e.version) for e in own]) for own in subjects]
        links = [link for own in subjects for link in finder.links_of(own)]
        doubtful = (own[0].tie_breaker for own in subjects if any(own_prints_case(load(state.model), own)))
        links += [(each, each, 0, False, 0, 0, False) for each in doubtful]
    return np.array(signatures, np.uint64), np.array(links, LINK)


def _shared_prints(links: np.ndarray) -> set[int]:
    return set(links["second"][links["shared"] > 0].tolist())


def _write(path: Path, searched: np.ndarray, links: np.ndarray) -> None:
    np.savez(content := io.BytesIO(), searched=searched, links=links)
    replace_file(path, content.getvalue())


def _read(paths: list[Path]) -> tuple[np.ndarray, np.ndarray]:
    searched, links = [np.empty(0, np.uint64)], [np.empty(0, LINK)]
    for path in paths:
        with np.load(path) as stored:
            searched.append(stored["searched"])
            links.append(stored["links"])
    return np.concatenate(searched), np.concatenate(links)
