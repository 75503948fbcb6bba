"""Finding and naming the fingers of slaps, and keeping them as captures."""

import io

import cv2
import numpy as np
import pytest
from PIL import Image

import ridgeline
from ridgeline import Gallery, UnusableError
from ridgeline.generator.paper import random_pattern, scan_on_paper
from ridgeline.generator.population import draw_patterns
from ridgeline.inputs.captures import Capture
from ridgeline.inputs.images import Decoded, encode
from ridgeline.model.files import Model
from ridgeline.operations import comparing
from ridgeline.prints.hands import SHAPES, Fingertip, SlapHints
from ridgeline.segmentation.fingertips import Sighting
from ridgeline.segmentation.naming import name_fingertips
from ridgeline.segmentation.segmenter import Segmenter, _Look
from ridgeline_schemas.results import Box

TEN = list(range(1, 11))


def find(loaded, pixels, finger=0, dpi=None):
    return loaded.extractor.segmenter.find(Capture("", b"", "", finger, dpi), Decoded(pixels, None))


def hand(position, fingers=None, turn=1):
    """Sightings of the usual hand, in the middle of a large image."""
    rows = zip(SHAPES[position].fingers, SHAPES[position].mean, strict=True)
    return [
        Sighting(Fingertip(1000 + 1000j + complex(x, y) * turn, turn, np.exp(size) * (1 + 1.5j)), 0.95, 0.9, 0)
        for finger, (x, y, _, size) in rows
        if fingers is None or finger in fingers
    ]


def names(sightings, stated=0, **hints):
    return [tip.finger for tip in name_fingertips(sightings, (2000, 2000), stated, SlapHints(**hints))]


@pytest.mark.parametrize("labelled_as_slap", [True, False])
def test_each_fingertip_is_found_where_it_lies_and_named(loaded, slaps, labelled_as_slap):
    for position, slap in (each for person in range(3) for each in slaps(person).items()):
        found = find(loaded, slap.image, position * labelled_as_slap)
        cut_off = min(tip.share_within(slap.image.shape) for tip in slap.fingertips) < 0.6
        doubtful = [0] * len(found) if cut_off and not labelled_as_slap else None
        assert [tip.finger for tip in found] in ([tip.finger for tip in slap.fingertips], doubtful)
        assert all(abs(own.centre - true.centre) < 70 for own, true in zip(found, slap.fingertips, strict=True))


@pytest.mark.parametrize(("factor", "dpi"), [(2, 1000), (2, None), (0.6, None)])
def test_a_slap_at_another_resolution_has_its_boxes_in_its_own_pixels(loaded, slaps, factor, dpi):
    slap = slaps(0)[13]
    found = find(loaded, cv2.resize(slap.image, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA), dpi=dpi)
    assert [tip.finger for tip in found] == [2, 3, 4, 5]
    assert all(abs(own.centre / factor - true.centre) < 70 for own, true in zip(found, slap.fingertips, strict=True))


@pytest.mark.parametrize("degrees", [-45, 0, 45, 180])
@pytest.mark.parametrize("position", SHAPES)
def test_a_hand_is_named_by_its_shape_however_it_is_turned(position, degrees):
    assert names(hand(position, turn=np.exp(1j * np.radians(degrees)))[::-1]) == list(SHAPES[position].fingers)


def test_a_gap_shows_which_finger_is_missing_and_a_doubtful_name_is_left_unknown():
    assert names(hand(13, (2, 3, 5)), 13) == [2, 3, 5]
    assert names(hand(13, (4,)), 13) == [0]
    assert names(hand(13, (4,)), 13, missing=(2, 3, 5)) == [4]
    assert names(hand(15, (1,)), 15, boxes=((1, Box(1000, 700, 500, 600)),), missing=(6,)) == [1]


def test_what_reaches_in_from_the_next_box_is_no_finger():
    stray = Sighting(Fingertip(10 + 1200j, 1, 170 + 250j), 0.8, 0.45, 0)
    assert names([*hand(13), stray]) == [2, 3, 4, 5]


def test_one_finger_is_never_split_and_a_small_image_is_not_even_surveyed(loaded, fingers, monkeypatch):
    rolled = [cv2.resize(first, (800, 750)) for first, _ in fingers[:20]]
    on_a_platen = [np.pad(first, 550, constant_values=first[0, 0]) for first, _ in fingers[:10]]
    enlarged = [cv2.resize(first, None, fx=2.6, fy=2.6) for first, _ in fingers[:10]]
    assert [find(loaded, each) for each in rolled + on_a_platen + enlarged] == [None] * 40
    monkeypatch.setattr("ridgeline.segmentation.segmenter.survey", None)
    assert [find(loaded, first) for first, _ in fingers] == [None] * len(fingers)


def test_a_rolled_print_is_not_split_from_what_reaches_in_beside_it():
    left, right = hand(15)
    rolled = left._replace(tip=left.tip._replace(half_size=290 + 280j))
    assert _Look(500, (2000, 2000), [left, right]).shows(2) and not _Look(500, (2000, 2000), [rolled, right]).shows(2)


@pytest.mark.parametrize("finger", [0, 13])
def test_patterned_paper_is_not_cut_into_fingers_that_match(fingers, finger):
    rng, scores = np.random.default_rng(2), []
    for n in range(12):
        pattern, pages = random_pattern(rng, (1000, 1200)) * rng.uniform(0.2, 0.6), []
        for pixels in (fingers[n][0], fingers[n + 20][0]):
            page = np.full(pattern.shape, 255, np.float32)
            page[200 : 200 + len(pixels), 300 : 300 + pixels.shape[1]] = pixels
            pages.append(Capture("", encode(scan_on_paper(rng, pattern, page, 1)), "", finger))
        scores.append(comparing.verify(Model.find(), *pages, 1e-5).score or 0)
    assert max(scores) < 40


def test_what_is_no_slap_or_another_one_is_refused_with_the_cause(slaps, tmp_path):
    gallery, right = Gallery(tmp_path / "gallery"), slaps(0)[13].image
    for image, finger, cause in [
        (np.full((1000, 1600), 255, np.uint8), "left slap", "given as the left slap, but no fingertip"),
        (right, "left index", "a slap of other fingers: right index, right middle"),
        (np.vstack([right, slaps(1)[13].image]), 0, "8 fingertips"),
    ]:
        with pytest.raises(UnusableError, match=cause):
            gallery.enrol("a", image, finger)
    assert gallery.enrol("a", right, "right ring") and [each.finger for each in gallery.prints("a")] == [4]


def test_three_images_enrol_ten_fingers_and_each_image_is_stored_once(kit, tmp_path):
    gallery = Gallery(tmp_path / "gallery")
    reports = [gallery.enrol("a", kit(0, 1)), gallery.enrol("b", list(kit(1, 1).values()))]
    assert [(each.enrolled, each.rejections, each.inconsistencies) for each in reports] == [(10, (), ())] * 2
    for _ in range(2):
        stored = b"".join(path.read_bytes() for path in (tmp_path / "gallery").rglob("images-*"))
        assert [stored.count(image[-3000:]) for image in kit(0, 1).values()] == [1, 1, 1]
        prints = gallery.prints("a")
        assert [each.finger for each in prints] == TEN and all(each.box for each in prints)
        assert len({each.print_id for each in prints}) == 10 and len({each.capture_id for each in prints}) == 3
        assert gallery.images("a")[:2] == [kit(0, 1)[15], kit(0, 1)[13]] and gallery.check().sound
        gallery.compact()
    for probe in (kit(0, 2), list(kit(0, 2).values()), kit(0, 2)[14]):
        assert gallery.identify(probe).subject == "a"
    assert gallery.identify(kit(0, 2)).candidates[0].agree >= 9 and gallery.identify(kit(2, 1)).status == "no_match"
    assert gallery.delete("a") == 10 and gallery.info().fingers == 10


def test_another_segmenter_enrols_nobody_twice_and_a_migration_brings_its_fingers(kit, tmp_path, monkeypatch):
    gallery = Gallery(tmp_path / "gallery")
    with monkeypatch.context() as older:
        older.setattr(Segmenter, "find", lambda *_: None)  # as in 0.1.0
        gallery.enrol("a", kit(0, 1)[13], attributes={"region": "North"}, encounter="first visit")
    assert not gallery.enrol("a", kit(0, 1)[13]) and gallery.info().prints == 1
    assert gallery.migrate(again=True).migrated and not gallery.enrol("a", kit(0, 1)[13])
    kept = [(each.finger, each.encounter, each.attributes) for each in gallery.prints("a")]
    assert kept == [(finger, "first visit", {"region": "North"}) for finger in (2, 3, 4, 5)]


def test_a_migration_loses_no_finger_of_a_slap_unless_the_user_says_so(kit, tmp_path, monkeypatch):
    gallery, found = Gallery(tmp_path / "gallery"), Segmenter.find
    gallery.enrol("a", kit(0, 1)[13], 13)
    before = gallery.prints("a")
    monkeypatch.setattr(Segmenter, "find", lambda *given: found(*given)[:3])
    report = gallery.migrate(again=True)
    assert not report.migrated and "3 of its 4 fingers" in report.rejections[0].reason
    report = gallery.migrate(again=True, drop_unusable=True)
    assert (report.migrated, len(report.rejections), gallery.prints("a")) == (True, 1, before[:3])


def test_slaps_are_verified_classified_and_drawn(kit, slaps):
    model, given = Model.find(), Capture("slap", kit(0, 1)[14], "")
    assert (
        ridgeline.verify(kit(0, 1)[14], kit(0, 2)[14]).match
        and not ridgeline.verify(kit(0, 1)[14], kit(1, 1)[14]).match
    )
    assert [each.finger for each in comparing.classify(model, [given])] == [10, 9, 8, 7]
    assert "slap of 4 fingers" in ridgeline.classify(kit(0, 1)[14]).reason
    seen = comparing.inspect(model, [given])
    picture = np.asarray(Image.open(io.BytesIO(seen.png))).astype(int)[-len(slaps(0)[14].image) :]
    for box in (each["box"] for each in seen.findings["prints"]):
        red, green, _ = picture[box.top + box.height // 2, box.left]
        assert green > red + 100


def test_a_persons_classes_go_together():
    people = [{finger: drawn[0] for finger, drawn in draw_patterns(0, n).items()} for n in range(600)]
    whorls = np.array([[person[finger] in ("whorl", "twin_loop") for finger in TEN] for person in people])
    alike = np.corrcoef(whorls.T)
    assert alike[1, 6] > 0.4 and 0.1 < alike[1, 2] < alike[1, 6] and 0.23 < whorls.mean() < 0.33


def test_a_dpi_at_which_fewer_fingers_are_found_does_not_replace_a_slap(kit, tmp_path, monkeypatch):
    gallery, split = Gallery(tmp_path / "gallery"), Segmenter.__call__
    gallery.enrol("a", kit(0)[13], 13)
    monkeypatch.setattr(Segmenter, "__call__", lambda *given: split(*given)[:3])
    [refused] = gallery.enrol("a", [kit(0)[13]], 13, dpi=510).rejections
    assert "only 3 of its 4 fingers" in refused.reason and [each.dpi for each in gallery.prints("a")] == [500] * 4
