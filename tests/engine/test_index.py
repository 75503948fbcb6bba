"""The quantiser, the choice of cells and the scan, each against brute force."""

import numpy as np
import pytest

from ridgeline.gallery.folder import GalleryFolder
from ridgeline.gallery.selection import select
from ridgeline.gallery.view import GalleryView
from ridgeline.index.centroids import UNIT, Centroids
from ridgeline.index.entries import entry_field
from ridgeline.index.quantiser import Quantiser, directions
from ridgeline.inputs.captures import Capture
from ridgeline.inputs.images import encode
from ridgeline.search import effort
from ridgeline.search.queries import make_query
from ridgeline.search.scan import scan


@pytest.mark.parametrize(("coarse", "fine", "count"), [(1234, 256, 100), (300, 1, 40), (5, 7, 1000)])
def test_the_quantiser_agrees_with_brute_force(coarse, fine, count):
    rng = np.random.default_rng(count)
    made = (
        rng.normal(0, spread, shape).round() for spread, shape in ((10, (coarse, 64)), (5, (fine, 64)), (8, (64, 256)))
    )
    centroids, codes = Centroids(*(each.astype(np.int8) for each in made)), rng.integers(4, size=(30, 256), dtype="u1")
    first, second, basis = (each.astype(np.int64) for each in centroids)
    points, exact = directions(codes, 4, np.ascontiguousarray(basis.T, np.int16)), (codes - 1.5) @ basis.T
    assert np.abs(points - UNIT * exact / np.linalg.norm(exact, axis=1, keepdims=True)).max() < 0.6

    quantiser, nearest = Quantiser(centroids, 4), (points @ first.T).argmax(1)
    assert (quantiser.cells(codes) == nearest * fine + ((points - first[nearest]) @ second.T).argmax(1)).all()
    starts, distances = quantiser.around(codes, count)
    assert (starts // fine == np.argsort(-points @ first.T, kind="stable")[:, : starts.shape[1]]).all()
    centres = first[starts // fine][:, :, None] + second
    assert np.abs(distances - (centres * (centres / 2 - points[:, None, None])).sum(3)).max() <= 1


@pytest.fixture
def scanning(unmerged, labelled, loaded, fingers, tmp_path):
    """A snapshot of three segments, and a query with no cost on classes."""
    unmerged(tmp_path / "gallery", labelled / "enrol.csv", 20).delete("008")
    probe = loaded.extractor.extract(Capture("", encode(fingers[7][1]), ""))
    with GalleryView(GalleryFolder(tmp_path / "gallery")).latest() as state:
        yield state.snapshot(""), make_query(loaded.quantiser, [probe], effort.plan("thorough", 50))


def test_the_scan_finds_what_brute_force_does(scanning, loaded):
    (snapshot, query), quantiser, expected = scanning, loaded.quantiser, []
    hits = scan(snapshot, select(snapshot, frozenset()), query, np.inf, all_classes=True)
    scans = set(zip(query.codes.tolist(), query.cells.tolist(), strict=True))
    for stored in snapshot.prints():
        codes = stored.template().all_codes
        apart, cells = np.bitwise_count(query.bits[:, None] ^ quantiser.bits(codes)).sum(2), quantiser.cells(codes)
        near = np.argwhere(apart < query.radius).tolist()
        expected += [(i, apart[i, j], stored.subject) for i, j in near if (i, cells[j]) in scans]
    subjects = [each.subject for each in snapshot.prints_at(entry_field(hits.ids, "row"))]
    assert len(expected) > 200 and sorted(zip(hits.codes, hits.distances, subjects, strict=True)) == sorted(expected)


def test_a_budget_is_nearly_spent_and_never_passed_and_the_mate_comes_first(scanning):
    snapshot, query = scanning
    for budget in (30, 200):
        hits = scan(snapshot, select(snapshot, frozenset()), query, budget)
        assert 0.8 * budget < hits.scanned <= budget
        assert [each.subject for each in snapshot.prints_at(entry_field(hits.ids, "row"))].count("007") > 8


def test_the_shortlist_grows_with_a_nations_gallery_and_is_always_longer_than_the_answer():
    assert [effort.shortlist_length("normal", 10**power, 1) for power in (3, 6, 7, 8, 9)] == [4, 4, 13, 40, 40]
    assert effort.shortlist_length("fast", 10**8, 50) == 51
