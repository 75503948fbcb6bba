"""Searches with several fingers, and galleries in which several subjects match."""

import shutil

import numpy as np
import pytest

from ridgeline import Gallery, RidgelineError
from ridgeline.index.filing import class_odds
from ridgeline.search import effort, queries
from ridgeline.search.fusion import Pair, fuse

POSITIONS = range(1, 11)


def hands(fingers, person, impression, **replaced):
    """Person n has the ten fingers from 10n on."""
    prints = {position: fingers[10 * person + position - 1][impression] for position in POSITIONS}
    return prints | {int(name[1:]): image for name, image in replaced.items()}


def swapped(prints):
    return {(position + 4) % 10 + 1: image for position, image in prints.items()}


@pytest.fixture(scope="module")
def people(fingers, enrol_all, tmp_path_factory):
    rows = [(f"p{n}", position, image) for n in range(4) for position, image in hands(fingers, n, 0).items()]
    rows += [("unlabelled", 0, image) for image in hands(fingers, 4, 0).values()]
    return enrol_all(tmp_path_factory.mktemp("people") / "gallery", rows)


def test_a_stranger_who_shares_one_finger_is_a_conflict(people, fingers):
    found = people.identify(hands(fingers, 5, 1, _3=fingers[12][1]))
    best = found.candidates[0]
    assert (found.status, found.subject) == ("conflict", None)
    assert (best.subject, best.match, best.agree, best.disagree) == ("p1", False, 1, 9) and best.score > found.threshold


@pytest.mark.parametrize("owner", ["p1", "unlabelled"])
def test_a_conflict_is_seen_without_positions_when_the_fingers_are_too_many_to_be_others(people, fingers, owner):
    shared = fingers[12 if owner == "p1" else 42][1]
    prints = list(hands(fingers, 5, 1, _1=shared).values())
    assert people.identify(prints).status == "conflict"
    assert people.identify(prints[:2]).subject == owner


def test_the_true_match_comes_before_a_conflict(people, fingers):
    found = people.identify(hands(fingers, 0, 1, _3=fingers[12][1]))
    assert found.subject == "p0"
    assert [(each.match, each.agree, each.disagree) for each in found.candidates[:2]] == [(True, 9, 1), (False, 1, 9)]


def test_swapped_missing_and_unclear_fingers_are_no_conflict(people, fingers):
    own = hands(fingers, 1, 1)
    scraps = {position: image[170:290, 110:230] for position, image in hands(fingers, 5, 1).items()}
    for probe in (swapped(own), {2: own[2]}, {2: own[2], 7: fingers[55][1]}, scraps | {2: own[2]}):
        assert people.identify(probe).subject == "p1"


def test_swapped_hands_are_no_conflict_when_few_fingers_are_in_common(fingers, enrol_all, tmp_path):
    enrolled, again = hands(fingers, 0, 0), hands(fingers, 0, 1)
    gallery = enrol_all(tmp_path / "gallery", [("a", position, enrolled[position]) for position in (2, 3, 4, 7)])
    assert gallery.identify(swapped({position: again[position] for position in (7, 8, 9)})).subject == "a"


def test_dedup_marks_a_conflict(fingers, enrol_all, tmp_path):
    everyone = {"a": hands(fingers, 0, 0), "again": hands(fingers, 0, 1), "b": hands(fingers, 1, 0, _2=fingers[1][1])}
    enrol_all(tmp_path / "g", [(name, *each) for name, prints in everyone.items() for each in prints.items()])
    found = Gallery(tmp_path / "g").dedup(0.1)
    assert sorted((each.subjects, each.status, each.agree) for each in found) == [
        (("a", "again"), "match", 10),
        (("a", "b"), "conflict", 1),
        (("again", "b"), "conflict", 1),
    ]


@pytest.fixture(scope="module")
def as_if_large(people, fingers, enrol_all, tmp_path_factory):
    """The same people, and one with a single finger."""
    path = shutil.copytree(people._gallery.path, tmp_path_factory.mktemp("large") / "gallery")
    return enrol_all(path, [("little finger only", 10, fingers[59][0])])


@pytest.fixture
def large(as_if_large, monkeypatch):
    """That gallery, searched under a budget of codes as one of a million is."""
    monkeypatch.setattr(effort, "CODES", ((1, 60), (2, 60)))
    return as_if_large


def test_ten_fingers_scan_and_compare_far_less_than_ten_searches(large, fingers):
    stranger = {position: image[:, ::-1] for position, image in hands(fingers, 5, 1).items()}
    whole, single = (
        large.identify(stranger).searched,
        [large.identify(*each[::-1]).searched for each in stranger.items()],
    )
    assert whole.codes < 0.4 * sum(each.codes for each in single)
    assert whole.compared < 0.4 * sum(each.compared for each in single)


def test_a_person_is_found_whatever_the_positions_and_by_any_one_finger(large, fingers):
    own, rng = hands(fingers, 1, 1), np.random.default_rng(0)
    shuffled = [dict(zip(rng.permutation(POSITIONS).tolist(), own.values(), strict=True)) for _ in range(3)]
    for probe in (own, swapped(own), list(own.values()), *shuffled):
        best = large.identify(probe).candidates[0]
        assert (best.subject, best.match, best.agree, best.disagree) == ("p1", True, 10, 0)
    scraps = {position: image[170:290, 110:230] for position, image in hands(fingers, 5, 1).items()}
    assert [large.identify(scraps | {position: own[position]}).subject for position in POSITIONS] == ["p1"] * 10
    assert large.identify(hands(fingers, 5, 1)).subject == "little finger only"
    assert large.identify(swapped(hands(fingers, 5, 1))).subject == "little finger only"


def matches(found):
    return {each.subject for each in found.candidates if each.match}


def test_a_second_id_with_swapped_hands_is_listed(fingers, enrol_all, tmp_path):
    rows = [(f"{n // 2}", 2 + n % 2 * 5, fingers[n][0]) for n in range(40)]
    rows += [(f"{n // 2} again", 7 - n % 2 * 5, fingers[n][0] ^ 1) for n in range(10)]
    gallery = enrol_all(tmp_path / "gallery", rows)
    for n in range(5):
        assert matches(gallery.identify({2: fingers[2 * n][1], 7: fingers[2 * n + 1][1]})) == {f"{n}", f"{n} again"}


def test_a_second_id_filed_under_an_unlikely_class_is_listed(copied, fingers, monkeypatch):
    gallery = Gallery(copied)
    monkeypatch.setattr("ridgeline.gallery.draft.filed_under", lambda _: 0)
    gallery.enrol("an arch", fingers[4][0] ^ 1, on_duplicate="allow")
    monkeypatch.setattr(queries, "class_odds", lambda found: class_odds([0, *found[1:]]))
    assert matches(gallery.identify(fingers[4][1])) == {"004", "an arch"}


def test_top_says_when_it_cuts_off_a_match(copied, fingers, enrol_copies):
    gallery = enrol_copies(copied, fingers[4][0], [f"alias {n}" for n in range(149)])
    found = [gallery.identify(fingers[4][1], top=top) for top in (1, 10, 149, 150, 160)]
    assert [len(matches(each)) for each in found] == [1, 10, 149, 150, 150]
    assert [each.more_matches for each in found] == [True, True, True, False, False]
    assert not gallery.identify(fingers[5][1], top=1).more_matches


def test_a_subjects_many_scans_do_not_crowd_out_another_id(copied, fingers, enrol_copies):
    gallery = enrol_copies(copied, fingers[4][1], ["many"] * 300)
    assert matches(gallery.identify(fingers[4][1], top=2)) == {"many", "004"}


def test_a_hundred_strong_pairs_fuse():
    score, used = fuse([Pair(900.0, n, 0, n) for n in range(100)], 100, [0] * 100)
    assert np.isfinite(score) and 80_000 < score < 90_000 and len(used) == 100


def test_a_claim_gets_the_score_that_a_search_gives_and_a_threshold_for_the_subjects_fingers(people, fingers):
    own = hands(fingers, 1, 1)
    for probe in (own, swapped(own), list(own.values())[:3], own[4], {7: own[2]}):
        claim, best = people.verify("p1", probe), people.identify(probe).candidates[0]
        assert (claim.status, claim.score, claim.agree, claim.threshold) == ("match", best.score, best.agree, 60)
        assert (people.verify("p2", probe).status, people.verify("p2", probe).match) == ("no_match", False)


def test_a_claim_that_rests_on_one_borrowed_finger_is_a_conflict(people, fingers):
    claim = people.verify("p1", hands(fingers, 5, 1, _2=fingers[11][1]))
    assert (claim.status, claim.match, claim.agree) == ("conflict", False, 1) and claim.score > claim.threshold


def test_a_claim_that_cannot_be_checked_is_never_a_no_match(people, fingers):
    assert people.verify("p1", np.zeros((300, 300), np.uint8)).status == "unusable"
    partly = people.verify("p1", [b"no image", fingers[11][1]])
    assert (partly.match, len(partly.rejections)) == (True, 1)
    for subject, images, fmr, cause in (
        ("nobody", [b""], 0.1, "not enrolled"),
        ("p1", [], 0.1, "one print"),
        ("p1", [b""], 2, "fmr"),
    ):
        with pytest.raises(RidgelineError, match=cause):
            people.verify(subject, images, fmr=fmr)
