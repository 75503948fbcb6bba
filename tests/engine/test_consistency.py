"""Checking a person's captures against each other."""

import numpy as np
import pytest

from ridgeline import Gallery
from ridgeline.generator.impression import touch
from ridgeline.generator.population import grow_fingers
from ridgeline.inputs.images import encode


@pytest.fixture(scope="module")
def singles():
    """A clear print of each finger of the first person in `kit`."""
    rng = np.random.default_rng(1)
    return {finger: encode(touch(rng, skin, 0.05).image) for finger, _, skin in grow_fingers(3, 0)}


@pytest.fixture
def mistakes(tmp_path):
    """What enrolling these images reports, which searching with them must report too."""

    def check(images):
        gallery = Gallery(tmp_path / "gallery")
        found = gallery.enrol("a", images, on_duplicate="allow").inconsistencies
        as_probe = gallery.identify(images).inconsistencies
        assert {(each.kind, each.fingers, each.reason) for each in as_probe} == {
            (each.kind, each.fingers, each.reason) for each in found
        }
        return found

    return check


def test_a_complete_card_has_none(mistakes, singles, kit):
    assert mistakes(singles | kit(0, 1)) == ()


def test_one_finger_for_two_positions(mistakes, fingers):
    [found] = mistakes({2: fingers[0][0], 3: fingers[1][0], 8: fingers[0][1]})
    assert (found.subject, found.kind, found.fingers) == ("a", "repeated_finger", (2, 8))
    assert "the right index of array 1 is the left middle of array 3" in found.reason


def test_one_hand_taken_twice_is_no_swap(mistakes, fingers):
    found = mistakes({2: fingers[0][0], 3: fingers[1][0], 7: fingers[0][1], 8: fingers[1][1]})
    assert [(each.kind, each.fingers) for each in found] == [("repeated_finger", (2, 7)), ("repeated_finger", (3, 8))]


def test_rolled_prints_out_of_sequence(mistakes, singles, kit):
    found = mistakes(singles | {3: singles[4], 4: singles[3]} | kit(0, 1))
    assert [(each.kind, each.fingers) for each in found] == [("out_of_sequence", (3, 4))]
    assert "the right middle of bytes 3 is the right ring of bytes 11" in found[0].reason


def test_a_rolled_print_of_someone_else(mistakes, singles, kit, fingers):
    [found] = mistakes(singles | {10: fingers[2][0]} | kit(0, 1))  # That finger of the slaps is very clear.
    assert (found.kind, found.fingers) == ("out_of_sequence", (10,)) and "is not the left little" in found.reason


def test_rolled_prints_of_the_other_hand(mistakes, singles, kit):
    [found] = mistakes({(finger + 4) % 10 + 1: image for finger, image in singles.items()} | kit(0, 1))
    assert found.kind == "hands_swapped" and len(found.fingers) == 10


def test_slaps_with_each_others_labels_are_filed_by_their_shape(mistakes, kit, tmp_path):
    found = mistakes({13: kit(0, 1)[14], 14: kit(0, 1)[13]})
    assert sorted((each.kind, each.fingers) for each in found) == [
        ("hands_swapped", (2, 3, 4, 5)),
        ("hands_swapped", (7, 8, 9, 10)),
    ]
    pairs = Gallery(tmp_path / "gallery").identify(kit(0, 2)).candidates[0].pairs
    assert len(pairs) >= 7 and all(each.finger == each.probe_finger for each in pairs)


def test_a_later_encounter_with_swapped_hands_is_reported(fingers, tmp_path):
    gallery = Gallery(tmp_path / "gallery")
    gallery.enrol("a", {2: fingers[0][0], 7: fingers[1][0]})
    [found] = gallery.enrol("a", {7: fingers[0][1], 2: fingers[1][1]}).inconsistencies
    assert (found.kind, found.fingers) == ("hands_swapped", (2, 7))
    with pytest.warns(UserWarning) as caught:
        gallery.enrol("a", fingers[1][0] ^ 1, finger=3, on_duplicate="allow")
    assert any("right middle" in str(each.message) for each in caught)


def test_rows_far_apart_in_an_ingest_are_checked_too(labelled, tmp_path, monkeypatch):
    monkeypatch.setattr("ridgeline.operations.enrolling.SEGMENT_ROWS", 2)
    rows = [("000_1", "a", 1), *((f"00{n}_1", f"s{n}", 1) for n in range(1, 5)), ("000_2", "a", 6)]
    (tmp_path / "a.csv").write_text(
        "path,subject,finger\n" + "".join(f"{labelled}/{n}.png,{s},{f}\n" for n, s, f in rows)
    )
    for _ in range(2):
        [found] = Gallery(tmp_path / "gallery").ingest(tmp_path / "a.csv").inconsistencies
        assert (found.subject, found.fingers) == ("a", (1, 6))
