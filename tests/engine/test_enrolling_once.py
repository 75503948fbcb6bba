"""The check before an enrolment."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from ridgeline import Gallery, RefusedError, RidgelineError
from ridgeline.operations import admitting
from ridgeline.search.router import Router


def refusal(gallery, *given, **more):
    before = gallery.info().prints
    with pytest.raises(RefusedError) as caught:
        gallery.enrol(*given, **more)
    assert gallery.info().prints == before
    return caught.value.refusal


def questions(gallery, state=None):
    return [(each.kind, each.subjects) for each in gallery.cases(state)]


def test_a_duplicate_is_refused_with_its_candidates_and_allow_opens_a_case(copied, fingers):
    gallery = Gallery(copied)
    found = refusal(gallery, "again", fingers[5][1])
    assert (found.refused, [each.subject for each in found.candidates]) == ("duplicate", ["005"])
    assert found.candidates[0].score == gallery.identify(fingers[5][1]).candidates[0].score and not gallery.cases()
    report = gallery.enrol("again", [fingers[5][1]], on_duplicate="allow")
    assert (report.enrolled, report.cases, questions(gallery)) == (1, (1,), [("duplicate", ("005", "again"))])
    assert gallery.enrol("again", [fingers[5][1]]).already_enrolled == 1  # as after a lost answer
    with pytest.raises(RidgelineError, match="refuse or allow"):
        gallery.enrol("x", fingers[55][0], on_duplicate="yes")


def test_a_strangers_fingers_do_not_join_an_id(fingers, tmp_path):
    gallery = Gallery(tmp_path / "gallery")
    gallery.enrol("a", {2: fingers[0][0], 3: fingers[1][0], 4: fingers[2][0]})
    assert refusal(gallery, "a", fingers[9][0], finger=2).refused == "contradiction"
    assert refusal(gallery, "a", {2: fingers[0][1], 3: fingers[9][0]}).refused == "contradiction"
    assert gallery.enrol("a", {2: fingers[0][1], 7: fingers[9][0]}).cases == ()
    assert gallery.enrol("a", {2: fingers[0][1] ^ 1, 3: fingers[1][1], 4: fingers[8][0]}).cases == (1,)
    assert questions(gallery) == [("own_prints", ("a",))]


def test_a_strangers_slaps_are_refused_and_ones_own_are_not(kit, tmp_path):
    gallery = Gallery(tmp_path / "gallery")
    gallery.enrol("a", kit(0, 1))
    assert refusal(gallery, "a", kit(1, 1)).refused == "contradiction"
    assert refusal(gallery, "b", kit(0, 2)).refused == "duplicate"
    assert gallery.enrol("a", kit(0, 2)).enrolled == 10 and not gallery.cases()


def test_more_than_ten_fingers_contradict_each_other_at_any_positions(fingers, tmp_path):
    gallery = Gallery(tmp_path / "gallery")
    gallery.enrol("a", [each[0] for each in fingers[:10]])
    assert gallery.enrol("a", [each[1] for each in fingers[:10]]).enrolled == 10
    assert refusal(gallery, "a", fingers[20][0]).refused == "contradiction"


def test_one_finger_given_as_several_is_refused_once(fingers, tmp_path):
    gallery, twice = Gallery(tmp_path / "gallery"), {2: fingers[0][0], 3: fingers[0][1]}
    gallery.enrol("other", fingers[9][0])
    found = refusal(gallery, "a", twice)
    assert (found.refused, found.inconsistencies[0].fingers) == ("repeated_finger", (2, 3))
    assert gallery.enrol("a", twice, on_duplicate="allow").cases == (1,)
    assert gallery.enrol("a", {7: fingers[1][0]}).enrolled == 1
    assert refusal(gallery, "a", {8: fingers[1][1]}).refused == "repeated_finger"


def test_a_conflict_is_enrolled_with_a_case(fingers, tmp_path):
    gallery = Gallery(tmp_path / "gallery")
    gallery.enrol("a", {n + 1: fingers[n][0] for n in range(4)})
    assert gallery.enrol("b", {1: fingers[0][1]} | {n + 1: fingers[10 + n][0] for n in range(1, 4)}).cases == (1,)
    assert "disagree: 3" in gallery.cases()[0].finding


def test_prints_too_poor_to_rule_out_a_duplicate_open_a_case(copied, fingers):
    gallery, image = Gallery(copied), fingers[55][0]
    rows, columns = (slice(side // 2 - 60, side // 2 + 60) for side in image.shape)
    (fragment := np.full_like(image, 255))[rows, columns] = image[rows, columns]
    assert gallery.enrol("poor", [fragment]).cases == (1,) and gallery.prints("poor")[0].quality < admitting.RULES_OUT
    assert gallery.enrol("clear", [fingers[56][0]]).cases == ()
    assert questions(gallery) == [("poor_prints", ("poor",))]


def test_a_bulk_ingest_does_not_search(copied, labelled, tmp_path):
    (tmp_path / "a.csv").write_text(f"path,subject\n{labelled}/005_2.png,again\n")
    assert Gallery(copied).ingest(tmp_path / "a.csv").enrolled == 1 and not Gallery(copied).cases()


def racing(path, monkeypatch, enrolments):
    """Each enrolment has been extracted before any is announced. Gives each one's report or error."""
    together, announce = threading.Barrier(len(enrolments), timeout=60), admitting.rivals_of
    monkeypatch.setattr(admitting, "rivals_of", lambda *given: (together.wait(), announce(*given))[1])
    with ThreadPoolExecutor(len(enrolments)) as threads:
        done = [threads.submit(Gallery(path).enrol, *each) for each in enrolments]
    return [each.exception() or each.result() for each in done]


@pytest.mark.parametrize("partitions", [1, 4])
def test_of_ids_that_race_with_the_same_fingers_one_wins(copied, fingers, kit, monkeypatch, partitions):
    Gallery(copied).divide(partitions)
    for people in ([[fingers[55][n % 2]] for n in range(4)], [kit(0, 1), kit(0, 2)]):
        results = racing(copied, monkeypatch, [(f"{len(people)} {n}", each) for n, each in enumerate(people)])
        assert sum(isinstance(each, RefusedError) for each in results) == len(people) - 1
        monkeypatch.undo()
    assert Gallery(copied).info().subjects == 52


def test_of_two_people_who_race_for_one_id_one_wins(copied, fingers, monkeypatch):
    results = racing(copied, monkeypatch, [("new", {2: fingers[n][0]}) for n in (55, 56)])
    assert [each.refusal.refused for each in results if isinstance(each, RefusedError)] == ["contradiction"]


def test_strangers_do_not_wait_for_each_others_searches(copied, fingers, monkeypatch):
    """Neither search can end before the other has begun."""
    together, identify, searches = threading.Barrier(2, timeout=60), Router.identify, []
    monkeypatch.setattr(Router, "identify", lambda *given: (searches.append(together.wait()), identify(*given))[1])
    results = racing(copied, monkeypatch, [(f"new {n}", [fingers[n][0]]) for n in (55, 56)])
    assert [each.enrolled for each in results] == [1, 1] and len(searches) == 2
