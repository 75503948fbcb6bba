from datetime import UTC, datetime

import pytest

from ridgeline import Gallery, RidgelineError
from ridgeline.errors import NotFoundError
from ridgeline.gallery import draft
from ridgeline.gallery.folder import GalleryFolder
from ridgeline.gallery.partitions import split
from ridgeline.gallery.segment import keys_of
from ridgeline.gallery.view import GalleryState
from ridgeline.operations import migrating
from ridgeline.search import router


def kept(gallery, subject):
    """What a correction must not change."""
    held = zip(gallery.prints(subject), gallery.images(subject), strict=True)
    return sorted(
        (e.finger, e.source, e.enrolled_at, e.quality, e.dpi, tuple(e.attributes.items()), image) for e, image in held
    )


@pytest.fixture(params=[1, 4], ids=["whole", "divided"])
def gallery(request, labelled, tmp_path, monkeypatch):
    """Holds a and b, who are one person in two partitions, enrolled long ago."""

    class LongAgo(datetime):
        now = staticmethod(lambda zone: datetime(2020, 2, 2, tzinfo=UTC))

    (gallery := Gallery(tmp_path / "gallery")).divide(request.param)
    assert len(split(GalleryFolder(tmp_path / "gallery").catalogue().partition_names, keys_of("ab"))) == min(
        request.param, 2
    )
    with monkeypatch.context() as patch:
        patch.setattr(draft, "datetime", LongAgo)
        gallery.enrol("a", {2: labelled / "000_1.png", 7: labelled / "001_1.png"}, encounter="first")
        gallery.enrol("b", {2: labelled / "000_2.png"}, encounter="first", attributes={"x": 1}, on_duplicate="allow")
    return gallery


def test_a_merge_keeps_sources_and_dates_and_can_be_undone_by_a_move(gallery, labelled):
    first, second = kept(gallery, "a"), kept(gallery, "b")
    assert gallery.merge("a", "b").prints == 1
    assert (kept(gallery, "a"), gallery.prints("b")) == (sorted(first + second), [])
    assert [each.subject for each in gallery.identify(labelled / "000_2.png").candidates] == ["a"]
    assert (gallery.info().subjects, gallery.info().fingers, gallery.info().prints) == (1, 2, 3)
    assert gallery.enrol("a", {2: labelled / "000_2.png"}).already_enrolled == 1
    gallery.move("a", "first (2)", "b")
    assert (kept(gallery, "a"), kept(gallery, "b")) == (first, second) and gallery.check().sound


def test_a_merge_of_the_same_capture_keeps_one(gallery, labelled):
    gallery.enrol("c", {2: labelled / "000_2.png"}, attributes={"y": 2}, on_duplicate="allow")
    gallery.merge("b", "c")
    assert [(each.attributes, each.enrolled_at.year) for each in gallery.prints("b")] == [({"x": "1", "y": "2"}, 2020)]


def test_a_merge_of_two_people_opens_a_case(gallery, labelled):
    gallery.enrol("c", {2: labelled / "005_1.png"})
    [number] = gallery.merge("b", "c").cases
    assert gallery.case(number).kind == "own_prints"


def test_a_position_is_changed_and_prints_and_encounters_are_deleted(gallery, labelled):
    before, (first, second) = kept(gallery, "a"), gallery.prints("a")
    gallery.change_position("a", first.print_id, "left index")
    gallery.change_position("a", second.print_id, 2)
    assert kept(gallery, "a") == sorted((9 - each[0], *each[1:]) for each in before)
    assert gallery.identify(labelled / "001_2.png").candidates[0].pairs[0].finger == 2
    assert gallery.delete("a", print_id=gallery.prints("a")[0].print_id) == 1
    assert gallery.identify(labelled / "001_2.png").status == "no_match"
    assert gallery.delete("a", encounter="first") == 1
    assert (gallery.info().subjects, [each.state for each in gallery.cases()]) == (1, ["lapsed"])


def test_a_correction_that_cannot_be_made_changes_nothing(gallery):
    before, print_id = (kept(gallery, "a"), kept(gallery, "b")), gallery.prints("a")[0].print_id
    for call, error, cause in [
        (lambda: gallery.merge("a", "nobody"), NotFoundError, "not enrolled"),
        (lambda: gallery.merge("nobody", "a"), NotFoundError, "not enrolled"),
        (lambda: gallery.merge("a", " a"), RidgelineError, "must differ"),
        (lambda: gallery.move("a", "second", "b"), NotFoundError, "no encounter"),
        (lambda: gallery.move("a", "first", "x" * 300), RidgelineError, "256"),
        (lambda: gallery.delete("b", print_id=print_id), NotFoundError, "no print"),
        (lambda: gallery.delete("a", print_id=""), NotFoundError, "no print"),
        (lambda: gallery.delete("a", encounter=""), NotFoundError, "no encounter"),
        (lambda: gallery.change_position("a", print_id, "left slap"), RidgelineError, "0 to 10"),
    ]:
        with pytest.raises(error, match=cause):
            call()
    assert (kept(gallery, "a"), kept(gallery, "b")) == before


def test_a_slaps_corrections_outlast_enrolling_again_and_a_migration(kit, tmp_path):
    gallery = Gallery(tmp_path / "gallery")
    gallery.enrol("a", kit(0, 1)[13], finger=13)
    index, middle, ring, little = gallery.prints("a")
    gallery.change_position("a", index.print_id, 3)
    gallery.change_position("a", middle.print_id, 2)
    gallery.delete("a", print_id=ring.print_id)
    expected = [(2, middle.box), (3, index.box), (5, little.box)]
    for step in (
        lambda: gallery.enrol("a", kit(0, 1)[13], finger=13, attributes={"x": 1}),
        lambda: gallery.migrate(again=True),
    ):
        step()
        assert [(each.finger, each.box) for each in gallery.prints("a")] == expected
    assert gallery.enrol("a", kit(0, 1)[13], finger=13, dpi=510)
    assert [each.finger for each in gallery.prints("a")] == [2, 3, 5]


def test_corrections_during_a_migration_are_in_the_new_gallery(gallery, tmp_path, watched):
    def correct(done):
        if done and gallery.prints("b"):
            gallery.merge("a", "b")
            gallery.delete("a", print_id=gallery.prints("a")[-1].print_id)

    assert migrating.migrate(watched(tmp_path / "gallery", correct), None, True, False).migrated
    assert ([each.finger for each in gallery.prints("a")], gallery.info().subjects) == ([2, 2], 1)
    assert gallery.verify_audit().intact


def test_a_search_finds_a_person_who_is_merged_between_its_reads_of_two_partitions(labelled, tmp_path, monkeypatch):
    (gallery := Gallery(tmp_path / "gallery")).divide(4)
    names = GalleryFolder(tmp_path / "gallery").catalogue().partitions
    first, second = sorted("ab", key=lambda each: list(split(names, keys_of(each))))
    gallery.enrol(first, labelled / "001_1.png")
    gallery.enrol(second, labelled / "000_1.png")
    count, merges = router._count, []

    def merge_once(conditions, state: GalleryState, partition):
        counted = count(conditions, state, partition)
        if not merges and [partition] == list(split(names, keys_of(first))):
            merges.append(Gallery(tmp_path / "gallery").merge(first, second))
        return counted

    monkeypatch.setattr(router, "_count", merge_once)
    assert gallery.identify(labelled / "000_2.png").subject == first and merges
