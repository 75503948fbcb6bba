"""Backgrounds, residues and wrong scales: inputs in which strangers could look alike, and mates unlike."""

import io
import itertools
from contextlib import suppress

import cv2
import numpy as np
import pytest
from PIL import Image

import ridgeline
from ridgeline import Gallery, UnusableError
from ridgeline.extraction.reader import RidgeReader
from ridgeline.extraction.texture import TextureFinder
from ridgeline.generator import paper
from ridgeline.generator.population import generate
from ridgeline.model.files import BUILT_IN
from ridgeline.search import fusion

Y, X = np.mgrid[:640, :600].astype(np.float32)


def test_look_alikes_with_a_large_overlap_stay_under_the_threshold_for_a_million():
    """These were the most alike of twenty million pairs of strangers."""
    [probe], [other] = (
        [each.image for each in generate(11, [subject], fingers, [1]) if each.finger == 2]
        for subject, fingers in ((20_743, 1), (6976, 2))
    )
    assert 40 < ridgeline.verify(probe, other).score < fusion.threshold(0.001, 10**6)


def fibres():
    across, down = np.fft.fftfreq(600), np.fft.fftfreq(640)[:, None]
    passed = np.exp(-((abs(across) - 0.11) ** 2 + down**2) / 0.0004)
    values = np.fft.ifft2(np.fft.fft2(np.random.default_rng(0).normal(size=X.shape)) * passed).real
    return np.clip(0.35 + 0.3 * values / values.std(), 0, 0.8)


# Each is written here, apart from the generator that the texture network was fitted on.
PATTERNS = {
    "security lines": 0.2 * (np.sin(0.64 * Y + 3 * np.sin(X / 22)) > 0.5)
    + 0.1 * (np.sin(0.5 * Y - np.sin(X / 30)) > 0.7),
    "rings": 0.2 + 0.2 * np.sin(0.7 * np.hypot(X - 280, Y - 200)),
    "wood": 0.15 + 0.15 * np.sin(0.6 * X + 5 * np.sin(Y / 90 + X / 130) + 2 * np.sin(Y / 31 - X / 47)),
    "herringbone": 0.15 + 0.15 * np.sin(0.48 * (Y + abs(X % 70 - 35))),
    "fibres": fibres(),
}


def on_paper(pattern, image, seed):
    page = np.full(pattern.shape, 255, np.float32)
    page[90 : 90 + image.shape[0], 110 : 110 + image.shape[1]] = np.minimum(
        image * (255 / np.percentile(image, 90)), 255
    )
    scanned = paper.scan_on_paper(np.random.default_rng(seed), pattern.astype(np.float32), page, 1)
    return np.roll(scanned, (seed, -seed), (0, 1))


def enrol_on_paper(path, pattern, fingers):
    gallery = Gallery(path)
    gallery.enrol("plain", fingers[20][0])
    for n in range(6):
        with suppress(UnusableError):
            gallery.enrol(f"{n}", on_paper(pattern, fingers[n][0], n), dpi=500, on_duplicate="allow")
    return gallery


def duplicates(path):
    return Gallery(path).dedup(0.001)


@pytest.mark.parametrize("name", PATTERNS)
def test_people_on_one_patterned_paper_do_not_match_and_the_paper_alone_is_unusable(name, fingers, tmp_path):
    gallery = enrol_on_paper(tmp_path / "gallery", PATTERNS[name], fingers)
    assert not duplicates(tmp_path / "gallery")
    assert all(gallery.identify(on_paper(PATTERNS[name], fingers[n][0], n)).subject is None for n in range(6, 10))
    found = gallery.identify(on_paper(PATTERNS[name], np.full((9, 9), 255), 0))
    assert found.status == "unusable" and "a pattern" in found.reason


def test_a_print_on_light_paper_finds_its_mate(gallery, fingers):
    found = [gallery.identify(on_paper(PATTERNS["security lines"] / 2, fingers[n][1], n)).subject for n in range(8)]
    assert found == [f"{n:03d}" for n in range(8)]


@pytest.mark.parametrize("name", ["security lines", "fibres"])
def test_backgrounds_that_an_earlier_release_enrolled_do_not_match(name, fingers, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(TextureFinder, "__call__", lambda *_: None)
        enrol_on_paper(tmp_path / "gallery", PATTERNS[name], fingers)
        assert len(duplicates(tmp_path / "gallery")) >= 2
    assert not duplicates(tmp_path / "gallery")


def faded(image, depth, noise=2):
    """Grey levels from 0 to 255, with the ridges `depth` times as dark as they could be."""
    ink = np.clip((np.percentile(image, 90) - image) / np.ptp(np.percentile(image, (3, 90))), 0, 1)
    return 245 - 220 * depth * ink + np.random.default_rng(0).normal(0, noise, image.shape)


def as_file(pixels):
    Image.fromarray(pixels).save(content := io.BytesIO(), "PNG")
    return content.getvalue()


FORMS = {
    "8 bits": lambda grey: grey.astype(np.uint8),
    "negative": lambda grey: 255 - grey.astype(np.uint8),
    "12 bits in a 16-bit file": lambda grey: as_file((grey * 16).astype(np.uint16)),
    "16 bits": lambda grey: as_file((grey * 256).astype(np.uint16)),
    "floats": lambda grey: grey / 255,
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_a_residue_is_too_faint_and_a_faint_print_is_not(gallery, fingers, form):
    for n in range(4):
        residue = gallery.identify(form(faded(fingers[n][1], 0.04)))
        assert residue.status == "unusable" and "too faint" in residue.reason
        assert gallery.identify(form(faded(fingers[n][1], 0.12))).subject == f"{n:03d}"


def test_a_residue_beside_a_light_touch_is_not_identified(gallery, fingers):
    for n in range(6):
        image = faded(fingers[n][1], 0.04)
        image[:150] = faded(fingers[55][0], 0.3)[150:300]
        assert gallery.identify(image.astype(np.uint8)).subject is None


def at_dpi(image, dpi):
    return cv2.resize(image, None, fx=dpi / 500, fy=dpi / 500, interpolation=cv2.INTER_CUBIC)


@pytest.mark.parametrize("dpi", [280, 363, 410, 630, 750, 1000, 1312])
def test_an_untagged_print_at_another_scale_finds_its_mate_with_the_score_that_verify_gives(gallery, fingers, dpi):
    for n in range(8):
        found = gallery.identify(probe := at_dpi(fingers[n][1], dpi))
        assert found.subject == f"{n:03d}"
    assert found.candidates[0].score == ridgeline.verify(probe, fingers[n][0]).score
    assert found.candidates[0].score == ridgeline.verify(fingers[n][0], probe).score


@pytest.mark.parametrize(("real", "stated"), [(1000, 500), (500, 1000), (330, 500), (500, 350)])
def test_a_stated_dpi_that_the_ridges_doubt_gets_a_second_try(gallery, fingers, real, stated):
    assert [gallery.identify(at_dpi(fingers[n][1], real), dpi=stated).subject for n in range(3)] == [
        "000",
        "001",
        "002",
    ]


def test_a_print_enrolled_at_an_unknown_scale_is_found_at_that_scale_and_at_others(copied, fingers):
    gallery = Gallery(copied)
    for n, dpi in ((52, 330), (53, 700)):
        gallery.enrol(f"at {dpi}", at_dpi(fingers[n][0], dpi))
        gallery.compact()
        assert {gallery.identify(at_dpi(fingers[n][1], each)).subject for each in (dpi, 500)} == {f"at {dpi}"}


def test_each_extra_try_is_charged(loaded, fingers):
    templates = (loaded.extractor.template(loaded.extractor.reader(image)) for image in fingers[0])
    second, first = sorted(templates, key=lambda each: len(each.stored))
    doubled = type(first).join([first, loaded.extractor.template(loaded.extractor.reader(fingers[1][0]))])
    assert loaded.scorer.score(doubled, second) == pytest.approx(loaded.scorer.score(first, second) - 3.01, abs=0.02)


@pytest.mark.parametrize("dpi", [330, 363, 700])
def test_strangers_stored_at_one_wrong_scale_reach_a_score_no_more_often_than_it_says(loaded, fingers, dpi):
    unguarded = RidgeReader([BUILT_IN / "ridges.onnx"])
    templates = [loaded.extractor.matcher.template(unguarded(at_dpi(images[0], dpi))) for images in fingers]
    scores = np.array([loaded.scorer.score(*pair) for pair in itertools.combinations(templates, 2)])
    assert np.mean(scores >= 10) < 0.1 and np.mean(scores >= 20) < 0.015


def test_skin_like_lines_that_lie_beside_two_different_fingers_are_no_match(fingers):
    """A strip of a third finger stands in for a paper that no network could tell from skin."""
    strip = fingers[30][0][48:400, 110:210]
    pairs = [(fingers[n][0][48:400], np.rot90(fingers[n + 6][0][48:400])) for n in range(6)]
    assert ridgeline.verify(strip, fingers[30][1], 500).match
    found = [ridgeline.verify(np.hstack([strip, one]), np.hstack([strip, other]), 500) for one, other in pairs]
    assert [each.status for each in found] == ["no_match"] * 6


def test_a_scrap_of_background_too_small_to_be_taken_out_is_no_match(fingers):
    scrap = PATTERNS["fibres"] * (Y < 60)
    found = [ridgeline.verify(*(on_paper(scrap, fingers[n + k][0], 0) for k in (0, 6)), 500) for n in range(6)]
    assert not any(each.match for each in found)


def test_a_print_that_is_trimmed_to_a_scrap_matches_itself_or_is_refused():
    [scrap] = generate(11, [51475], 1, [1])
    assert ridgeline.verify(scrap.image, scrap.image, dpi=500).status in ("match", "unusable")
