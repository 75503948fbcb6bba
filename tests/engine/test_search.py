import numpy as np
import pytest

import ridgeline
from ridgeline import Gallery, SearchOptions
from ridgeline.search.fusion import Pair, fuse, threshold


def test_every_probe_finds_its_mate_with_the_score_that_verify_gives(gallery, fingers):
    for n in range(50):
        found = gallery.identify(fingers[n][1], top=2)
        assert found.subject == f"{n:03d}"
        assert [each.match for each in found.candidates] == [True, False]
        for each in found.candidates:
            assert each.score == ridgeline.verify(fingers[n][1], fingers[int(each.subject)][0]).score


def test_a_stranger_is_turned_away_only_after_every_class_is_searched(gallery, fingers):
    for _, image in fingers[50:]:
        found = gallery.identify(image)
        assert (found.status, found.searched.share, len(found.candidates)) == ("no_match", 1, 10)


def test_routing_finds_the_same_mates_as_a_full_search_for_less(gallery, labelled):
    routed, wide, exhaustive = (
        list(gallery.identify_all(labelled / "probe.csv", options=SearchOptions(top=1, **options)))
        for options in ({}, {"all_classes": True}, {"exhaustive": True})
    )
    assert (
        [each.candidates for each in routed]
        == [each.candidates for each in wide]
        == [each.candidates for each in exhaustive]
    )
    assert 0 < sum(each.searched.codes for each in routed) < 0.8 * sum(each.searched.codes for each in wide)
    assert {each.searched.compared for each in exhaustive} == {50}


def test_answers_are_the_same_from_one_segment_and_from_fifty(gallery, fingers, labelled, unmerged, tmp_path):
    pieces = unmerged(tmp_path / "pieces", labelled / "enrol.csv", 1)
    assert (gallery.info().segments, pieces.info().segments) == (1, 50)
    for _, image in fingers[40:]:
        whole, cut = (each.identify(image, top=32) for each in (gallery, pieces))
        assert [(each.subject, each.score) for each in whole.candidates] == [
            (each.subject, each.score) for each in cut.candidates
        ]
        assert whole.searched == cut.searched


@pytest.fixture(scope="module")
def people(fingers, tmp_path_factory):
    """Person n has fingers 2n (right index) and 2n + 1 (left index)."""
    gallery = Gallery(tmp_path_factory.mktemp("people"))
    for n in range(40):
        gallery.enrol(f"p{n // 2}", fingers[n][0], finger=("right index", "left index")[n % 2])
    return gallery


def test_a_print_is_found_at_its_own_position_and_at_another(people, fingers):
    right, swapped = (people.identify(fingers[2][1], finger=position) for position in (2, 7))
    assert right.subject == swapped.subject == "p1"


def test_two_fingers_score_more_than_either(people, fingers):
    alone = [people.identify(fingers[n][1]).candidates[0].score for n in (2, 3)]
    both = people.identify({2: fingers[2][1], 7: fingers[3][1]}).candidates[0]
    assert both.subject == "p1" and [pair.finger for pair in both.pairs] in ([2, 7], [7, 2])
    assert max(alone) + 30 < both.score < sum(alone)


def test_one_bad_finger_does_not_sink_a_probe(people, fingers):
    for bad in (fingers[55][1], np.zeros((300, 300), np.uint8), b"not an image"):
        assert people.identify({2: fingers[2][1], 7: bad}).subject == "p1"
    assert len(people.identify({2: fingers[2][1], 7: b"not an image"}).rejections) == 1


def test_one_finger_given_twice_is_not_two_witnesses(fingers, tmp_path):
    """The subject has it at two positions, so only the probe can show that its prints are of one finger."""
    gallery = Gallery(tmp_path / "gallery")
    for position in (2, 3):
        gallery.enrol("a", fingers[2][0], finger=position, on_duplicate="allow")
    once, twice = (gallery.identify([fingers[2][1]] * times).candidates[0] for times in (1, 2))
    assert (len(twice.pairs), twice.agree) == (1, 1) and twice.score < once.score


@pytest.mark.parametrize(
    ("probe_fingers", "positions"), [(1, [0]), (1, [0] * 30), (1, [1, 2, 3]), (2, [0, 0]), (4, [1, 2, 3, 4])]
)
def test_strangers_pass_no_more_often_for_having_many_prints(probe_fingers, positions):
    rng = np.random.default_rng(0)
    passed = 0
    for _ in range(3000):
        pairs = [
            Pair(-10 * np.log10(rng.random()), i, position, j)
            for i in range(probe_fingers)
            for j, position in enumerate(positions)
        ]
        passed += fuse(pairs, probe_fingers, positions)[0] >= threshold(0.05, len(set(positions)))
    assert passed / 3000 < 0.065
    assert probe_fingers > 1 or passed / 3000 > 0.035


def test_the_threshold_follows_the_gallery_and_the_asked_rate(people, fingers):
    assert threshold(0.001, 1_000_000) == 90
    assert people.identify(fingers[0][1], fpir=0.01).threshold == pytest.approx(20 + 10 * np.log10(40), abs=0.01)


def test_more_effort_scans_more_and_changes_no_score(gallery, fingers):
    found = [
        gallery.identify(fingers[7][1], effort=effort, all_classes=True) for effort in ("fast", "normal", "thorough")
    ]
    assert found[0].candidates[0] == found[1].candidates[0] == found[2].candidates[0]
    assert found[0].searched.codes < found[1].searched.codes < found[2].searched.codes
    with pytest.raises(ridgeline.RidgelineError, match="fast, normal, thorough"):
        gallery.identify(fingers[7][1], effort="most")


def test_an_enrolled_subject_finds_another_id_but_not_itself(copied, fingers):
    gallery = Gallery(copied)
    gallery.enrol("again", fingers[9][1], finger=4, on_duplicate="allow")
    assert (gallery.identify_subject("009").subject, gallery.identify_subject("again").subject) == ("again", "009")
    alone = gallery.identify_subject("010")
    assert (alone.status, alone.searched.share) == ("no_match", 1)
    assert "010" not in [each.subject for each in alone.candidates]
