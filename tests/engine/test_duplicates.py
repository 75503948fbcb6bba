import pytest

from ridgeline import Gallery
from ridgeline.model.scorer import Scorer
from ridgeline.operations import deduplicating
from ridgeline.operations.galleries import OpenGallery
from ridgeline.search.fusion import threshold
from ridgeline.search.links import LinkFinder


def pairs(gallery):
    opened = gallery if isinstance(gallery, OpenGallery) else OpenGallery(gallery)
    return sorted(each.subjects for each in deduplicating.find_duplicates(opened, 0.1, "normal"))


def test_each_pair_is_listed_once_at_a_threshold_for_all_the_searches(copied, fingers):
    gallery = Gallery(copied)
    gallery.enrol("003", fingers[3][1], on_duplicate="allow")
    assert pairs(copied) == []
    for n in (5, 16):
        gallery.enrol(f"again {n}", fingers[n][1], finger=7, on_duplicate="allow")
    found = Gallery(copied).dedup(0.1)
    assert sorted(each.subjects for each in found) == [("005", "again 5"), ("016", "again 16")]
    assert found[0].score > found[1].score > found[1].threshold == threshold(0.1 / 52, 52)


def test_a_person_with_many_ids_has_every_pair_listed(copied, fingers):
    for n in range(12):
        Gallery(copied).enrol(f"alias {n}", fingers[5][1], on_duplicate="allow")
    assert len(pairs(copied)) == 13 * 12 // 2


def test_a_pair_is_kept_when_its_subjects_enrol_more_prints_during_the_run(copied, fingers, watched):
    gallery, steps = Gallery(copied), []
    gallery.enrol("again", fingers[5][1], on_duplicate="allow")

    def enrol_at_the_end(done):
        steps.append(done)
        if sum(steps) == 51:
            gallery.enrol("again", fingers[55][0], on_duplicate="allow")
            gallery.enrol("005", fingers[56][0], on_duplicate="allow")

    assert pairs(watched(copied, enrol_at_the_end)) == [("005", "again")]


def test_a_placeholder_under_many_ids_is_one_group_and_costs_linear_time(copied, fingers, enrol_copies, monkeypatch):
    """Two of the ids are also one person, by a real finger. One id has another impression of the placeholder."""
    names, scored, score = [f"id {n:03d}" for n in range(400)], [], Scorer.score
    gallery = enrol_copies(copied, fingers[55][0], names, finger=5)
    enrol_copies(copied, fingers[55][0], names[:50], finger=10)
    for name, image in ((names[0], fingers[56][0]), (names[1], fingers[56][1]), ("other", fingers[55][1])):
        gallery.enrol(name, image, finger=2, on_duplicate="allow")
    monkeypatch.setattr(Scorer, "score", lambda *given: (scored.append(1), score(*given))[1])
    monkeypatch.setattr(deduplicating, "SHARE", 50)
    assert pairs(copied) == [tuple(names[:2]), (*names, "other")]
    assert len(scored) < 10 * len(names) + 50 * 30


def test_a_stopped_run_goes_on_in_a_gallery_that_has_changed(copied, fingers, watched, monkeypatch):
    gallery, searched, search = Gallery(copied), [], LinkFinder.links_of
    monkeypatch.setattr(
        LinkFinder, "links_of", lambda self, own: (searched.append(own[0].subject), search(self, own))[1]
    )
    for n in (5, 16):
        gallery.enrol(f"again {n}", fingers[n][1], on_duplicate="allow")

    def stop(done):
        if len(searched) > 40:
            raise KeyboardInterrupt

    monkeypatch.setattr(deduplicating, "SHARE", 10)
    with pytest.raises(KeyboardInterrupt):
        pairs(watched(copied, stop))
    gallery.delete("again 5")
    gallery.enrol("again 20", fingers[20][1], on_duplicate="allow")
    gallery.compact()
    assert pairs(copied) == [("016", "again 16"), ("020", "again 20")]
    assert len(searched) == len(set(searched)) >= 52


def test_a_later_run_can_search_only_for_the_new_and_the_changed(copied, fingers, monkeypatch):
    gallery, searched, search = Gallery(copied), [], LinkFinder.links_of
    monkeypatch.setattr(
        LinkFinder, "links_of", lambda self, own: (searched.append(own[0].subject), search(self, own))[1]
    )

    def new_pairs():
        searched.clear()
        return sorted(each.subjects for each in gallery.dedup(new=True)), sorted(searched)

    gallery.enrol("again 5", fingers[5][1], on_duplicate="allow")
    assert new_pairs()[0] == [("005", "again 5")] and len(searched) == 51
    gallery.enrol("again 16", fingers[16][1], on_duplicate="allow")
    gallery.enrol("020", fingers[21][1], on_duplicate="allow")
    gallery.divide(2)
    assert new_pairs() == ([("016", "again 16"), ("020", "021")], ["020", "again 16"])
    assert new_pairs() == ([], []) and len(gallery.dedup()) == 3
