"""Minutiae templates. The files are written here from the standards' layouts, apart from the product's own writer."""

import re
import struct
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

import ridgeline
from ridgeline import Gallery, UnreadableError, UnusableError
from ridgeline.inputs.captures import Capture
from ridgeline.inputs.exchange import ansi_nist, unpack
from ridgeline.inputs.images import encode
from ridgeline.inputs.minutiae import read_views
from ridgeline.operations import comparing
from ridgeline.operations.galleries import OpenGallery
from ridgeline.prints.geometry import positions, warped


@pytest.fixture(scope="module")
def found(loaded, fingers):
    """found(finger, impression) gives x, y and degrees anticlockwise, of the surer minutiae."""

    def read(finger, impression=0, stretch=(1, 1)):
        reading = loaded.extractor.reader(fingers[finger][impression])
        own = reading.field.minutiae[reading.field.minutiae[:, 3] > 0.4] + (*reading.origin, 0, 0)
        own = warped(own, np.diag(stretch))
        return np.c_[own[:, :2].round(), np.degrees(-own[:, 2]) % 360]

    return read


def listed(minutiae, steps, quality=b"\x3c"):
    rows = ((0x4000 | int(x), int(y), round(degrees / 360 * steps) % steps) for x, y, degrees in minutiae)
    return b"".join(struct.pack(">HHB", *row) + quality for row in rows)


def iso_2005(*views, across=197, down=197):
    body = b"".join(bytes([position, 0, 60, len(e)]) + listed(e, 256) + b"\0\4\0\1\0\0" for position, e in views)
    return b"FMR\0 20\0" + struct.pack(">LHHHHHBx", 24 + len(body), 0, 352, 448, across, down, len(views)) + body


def incits_2004(*views):
    body = b"".join(bytes([position, 0, 60, len(e)]) + listed(e, 180) + b"\0\0" for position, e in views)
    return b"FMR\0 20\0" + struct.pack(">HLHHHHHBx", 26 + len(body), 0x330502, 0, 352, 448, 197, 197, len(views)) + body


def incits_2009(*views):
    heads = (struct.pack(">BBBBL4HB", position, 0, 0, 60, 0, 352, 448, 197, 197, len(e)) for position, e in views)
    body = b"".join(head + listed(e, 180) + b"\0\0" for head, (_, e) in zip(heads, views, strict=True))
    return b"FMR\x00030\0" + struct.pack(">LLHBx", 20 + len(body), 0x330502, 0, len(views)) + body


def iso_2011(*views):
    body = b""
    for position, each in views:
        own = (
            bytes(14)
            + b"\1"
            + bytes(5)
            + struct.pack(">BBHHBHHBB", position, 0, 197, 197, 0, 352, 448, 0x50, len(each))
        )
        own += listed(each, 256, b"") + b"\0\0"
        body += struct.pack(">L", 4 + len(own)) + own
    return b"FMR\x00030\0" + struct.pack(">LHB", 15 + len(body), len(views), 0) + body


def transaction(fields_of):
    def write(*views):
        content = ansi_nist._table([(1, len(views)), *((9, number) for number in range(len(views)))])
        records = (ansi_nist._record(9, {2: n, 3: 0} | fields_of(*view)) for n, view in enumerate(views))
        return ansi_nist._record(1, {2: "0500", 3: content}) + b"".join(records)

    return write


def table(rows):
    return ansi_nist._table([[round(each) for each in row] for row in rows])


def of_incits(position, own):
    rows = table((n, x, y, degrees / 2, 1, 60) for n, (x, y, degrees) in enumerate(own))
    return {130: 1, 131: 500, 132: 500, 134: position, 137: rows}


def extended(position, own):
    return {302: position, 331: table((5.08 * x, 5.08 * y, degrees, 1) for x, y, degrees in own)}


def legacy(position, own):
    packed = (f"{5.08 * x:04.0f}{5.08 * (448 - y):04.0f}{(degrees + 180) % 360:03.0f}" for x, y, degrees in own)
    return {6: position, 12: ansi_nist._table((n, each, "00", "D") for n, each in enumerate(packed))}


WRITERS = [iso_2005, incits_2004, incits_2009, iso_2011, *map(transaction, (of_incits, extended, legacy))]


@pytest.mark.parametrize(
    "write", WRITERS, ids=["ISO 2005", "INCITS 2004", "INCITS 2009", "ISO 2011", "M1", "EFS", "legacy"]
)
def test_every_form_gives_the_same_minutiae_and_finds_its_images(write, found, gallery):
    content = write((2, found(4, 1)), (7, found(9, 1)))
    first, second = unpack(Capture("file", content, "a"))
    [view], [expected] = read_views(first.read()), read_views(iso_2005((2, found(4, 1))))
    apart = positions(view.minutiae) - positions(expected.minutiae)
    assert (first.finger, second.finger, view.dpi) == (2, 7, 500) and np.abs(apart - apart.mean()).max() < 1.5
    assert np.cos(view.minutiae[:, 2] - expected.minutiae[:, 2]).min() > 0.999
    assert {each.subject for each in gallery.identify(content).candidates if each.match} == {"004", "009"}
    for cut in (len(content) - 30, 30):
        assert gallery.identify(content[:cut]).status == "unreadable"


def test_templates_and_images_are_enrolled_searched_and_verified_in_one_gallery(copied, found, fingers):
    gallery = Gallery(copied)
    template, again, stranger = (iso_2005((0, found(*each))) for each in ((55, 0), (55, 1), (56, 0)))
    assert gallery.enrol("card", template) and gallery.images("card") == [template]
    for probe in (again, encode(fingers[55][1])):
        best = gallery.identify(probe).candidates[0]
        assert (best.subject, best.match) == ("card", True) and gallery.verify("card", probe).match
        assert best.score == ridgeline.verify(template, probe).score == ridgeline.verify(probe, template).score
    gallery.enrol("few", iso_2005((0, found(57)[:30])))
    assert (gallery.cases("open")[-1].subjects, gallery.cases("open")[-1].kind) == (("few",), "poor_prints")
    assert gallery.identify(stranger).status == gallery.verify("card", stranger).status == "no_match"
    with pytest.raises(ridgeline.RefusedError):
        gallery.enrol("again", iso_2005((0, found(4, 1))))
    assert comparing.compare(
        OpenGallery(copied), "card", gallery.prints("card")[0].print_id, [Capture("", again, "")]
    ).png
    assert gallery.migrate(again=True).migrated and gallery.identify(again).subject == "card"
    assert "reads only images" in gallery.migrate("papers").rejections[0].reason


@pytest.mark.parametrize("stated", [True, False])
def test_a_template_of_a_resized_image_matches_whether_or_not_it_says_so(found, fingers, stated):
    resolutions = {"across": round(0.8 * 197), "down": round(1.1 * 197)} if stated else {}
    assert ridgeline.verify(iso_2005((0, found(4, 0, (0.8, 1.1))), **resolutions), fingers[4][1]).match


def test_a_template_that_cannot_be_a_fingers_is_refused(found, tmp_path):
    gallery, own = Gallery(tmp_path / "gallery"), found(4)
    for content, error, cause in [
        (iso_2005((0, own[:5])), UnusableError, "only 5 minutiae"),
        (iso_2005((0, own[:0])), UnusableError, "only 0 minutiae"),
        (iso_2005((0, own[[0] * 30])), UnusableError, "only 1 minutiae"),
        (iso_2005((0, own * (30, 1, 1))), UnusableError, "further apart"),
        (iso_2005((21, own)), UnusableError, "palm"),
        (iso_2005(), UnreadableError, "no finger"),
        (b"FMR\x00040\0" + bytes(40), UnreadableError, "version"),
    ]:
        with pytest.raises(error, match=cause):
            gallery.enrol("a", content)


@pytest.mark.parametrize("kind", ["parquet", "an2", "iso-template"])
def test_an_export_keeps_templates_and_gives_minutiae_where_they_lie_in_the_image(found, fingers, kit, tmp_path, kind):
    gallery, large = (
        Gallery(tmp_path / "gallery"),
        np.pad(fingers[4][0], ((90, 0), (50, 0)), mode="edge").repeat(2, 0).repeat(2, 1),
    )
    gallery.enrol("image", large, finger=2, dpi=1000)
    gallery.enrol("card", iso_2005((7, found(9))))
    gallery.enrol("slap", kit(0, 1)[13], finger=13)
    assert (
        gallery.export(tmp_path / "out", format=kind).exported
        == Gallery(tmp_path / "new").ingest(tmp_path / "out").enrolled
        == 6
    )
    assert Gallery(tmp_path / "new").identify(kit(0, 2)[13]).subject == "slap"
    if kind != "iso-template":
        assert Gallery(tmp_path / "new").prints("card") == gallery.prints("card")
        return
    [view], [own] = read_views((tmp_path / "out" / "image.fmr").read_bytes()), read_views(iso_2005((2, found(4))))
    apart = np.abs(2 * (positions(own.minutiae)[:, None] + 50 + 90j) - positions(view.minutiae))
    assert (view.position, view.size, round(view.dpi, -1)) == (2, large.shape[::-1], 1000) and np.median(
        apart.min(1)
    ) < 3
    assert np.median(np.cos(own.minutiae[:, 2] - view.minutiae[apart.argmin(1), 2])) > 0.99


def test_real_templates_match_their_images(real_data):
    """SecuGen's, which were made from resized images, and the legacy minutiae of one of NIST's transactions."""
    for name in ("fvc2002-db1", "fvc2002-db2"):
        template = real_data / "templates" / name / "101_1.iso"
        assert [ridgeline.verify(template, real_data / name / f"{each}_2.tif").match for each in (101, 102)] == [
            True,
            False,
        ]
    content = (real_data / "formats" / "type-9-14-std.an2").read_bytes()
    [image] = unpack(Capture("", content, ""))
    [bare] = unpack(replace(image, image=content.replace(b"9.002:01", b"9.002:02"), finger=0))[1:]
    damaged = re.sub(rb"(9\.012:\d+\x1f)\d", rb"\1x", content)
    assert damaged != content and unpack(Capture("", damaged, ""))[0].read() == image.read()
    assert bare.finger == 8 and ridgeline.verify(bare.read(), image.read()).score > 100


def test_small_real_templates_of_strangers_keep_the_asked_rate(loaded, real_data):
    def template(path):
        return loaded.extractor.extract(Capture("", path, "")).template

    scores = []
    for folder in (real_data / "templates").iterdir():
        prints = [(path.name[:3], template(path)) for path in sorted(folder.glob("*_[1-3].iso"))]
        scores += [loaded.scorer.score(a, b) for (one, a), (other, b) in combinations(prints, 2) if one != other]
    assert len(scores) == 1620 and np.mean(np.array(scores) >= 20) < 0.015


def test_the_index_is_searched_further_while_a_template_is_on_either_side(copied, found, fingers):
    gallery, image, template = Gallery(copied), fingers[4][1], iso_2005((0, found(55)))
    usual = gallery.identify(image).searched.codes
    assert gallery.identify(iso_2005((0, found(4, 1)))).searched.codes > 2 * usual
    gallery.enrol("card", template)
    assert gallery.identify(image).searched.codes > 2 * usual
    gallery.delete("card")
    assert gallery.identify(image).searched.codes < 1.1 * usual
