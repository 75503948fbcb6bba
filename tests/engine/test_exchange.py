import io
import struct

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import ridgeline
from ridgeline import Gallery
from ridgeline.inputs.captures import Capture
from ridgeline.inputs.exchange import unpack
from ridgeline.inputs.images import decode, encode

SEEDED = settings(max_examples=150, deadline=None, derandomize=True, database=None)


def tagged(kind, fields):
    body = b"".join(
        b"\x1d%d.%03d:%s" % (kind, tag, v if isinstance(v, bytes) else str(v).encode()) for tag, v in fields.items()
    )
    return b"%d.001:%09d" % (kind, len(b"%d.001:" % kind) + 9 + len(body) + 1) + body + b"\x1c"


def transaction(records, ppmm="19.69"):
    content = b"1\x1f%d" % (len(records) + 1) + b"".join(b"\x1e%d\x1f00" % kind for kind, _ in [(2, 0), *records])
    header = tagged(1, {2: "0400", 3: content, 11: ppmm, 12: ppmm})
    return header + tagged(2, {2: 0, 3: "Zoë 999: text"}) + b"".join(body for _, body in records)


def type_4(prints, dpi, raw):
    records = []
    for position, impression, pixels in prints:
        data = pixels.tobytes() if raw else encode(pixels)
        fields = (
            18 + len(data),
            1,
            impression,
            position,
            b"\xff" * 5,
            dpi != 500,
            *pixels.shape[::-1],
            0 if raw else 6,
        )
        records.append((4, struct.pack(">LBBB5sBHHB", *fields) + data))
    return transaction(records, f"{dpi / 25.4:.2f}")


def type_14(prints, dpi, raw):
    records = []
    for position, impression, pixels in prints:
        fields = {2: 1, 3: impression, 6: pixels.shape[1], 7: pixels.shape[0], 8: 2, 9: dpi / 2.54, 10: dpi / 2.54}
        fields |= {11: "NONE" if raw else "PNG", 12: 8, 13: position, 999: pixels.tobytes() if raw else encode(pixels)}
        records.append((14, tagged(14, fields)))
    return transaction(records, "00.00")


def iso_2005(prints, dpi, raw, bits=8):
    body = b""
    for position, impression, pixels in prints:
        data = (pixels if bits == 8 else np.packbits(pixels)).tobytes() if raw else encode(pixels)
        body += struct.pack(">LBBBBBHHx", 14 + len(data), position, 1, 1, 50, impression, *pixels.shape[::-1]) + data
    fields = (0, 31, len(prints), 1, 500, 500, dpi, dpi, bits, int(bits < 8) if raw else 5)
    return b"FIR\x00010\0" + (32 + len(body)).to_bytes(6) + struct.pack(">HHBBHHHHBB2x", *fields) + body


def iso_2011(prints, dpi, raw):
    body = b""
    for number, (position, impression, pixels) in enumerate(prints):
        data = pixels.tobytes() if raw else encode(pixels)
        blocks = bytes(14) + bytes([number]) + bytes(5 * number) + b"\2" + bytes(6)
        fields = (position, 0, 1, 500, 500, dpi, dpi, 8, 0 if raw else 6, impression, *pixels.shape[::-1], len(data))
        rest = blocks + struct.pack(">BBBHHHHBBBHHL", *fields) + data + b"extended data"
        body += (4 + len(rest)).to_bytes(4) + rest
    return b"FIR\x00020\0" + struct.pack(">LHBB", 16 + len(body), len(prints), 1, len(prints)) + body


def incits_381(prints, dpi, raw):
    data = iso_2005(prints, dpi, raw)
    return data[:8] + (len(data) + 4).to_bytes(6) + b"\0\x1b\x04\x01" + data[14:]


WRITERS = [type_4, type_14, iso_2005, iso_2011, incits_381]
PIXELS = (
    st.integers(1, 6)
    .flatmap(
        lambda width: st.lists(st.sampled_from(b"\x00\x1c\x1d\x1e\x1f9.:\xff"), min_size=width * 3, max_size=width * 3)
    )
    .map(lambda values: np.array(values, np.uint8).reshape(3, -1))
)
PRINTS = st.lists(
    st.tuples(st.sampled_from([*range(16), 21]), st.sampled_from([0, 1, 3, 7, 8]), PIXELS), min_size=1, max_size=4
)


def unpacked(data, finger=0):
    return unpack(Capture("file", data, "someone", finger))


@SEEDED
@given(st.sampled_from(WRITERS), PRINTS, st.sampled_from([500, 1000]), st.booleans())
def test_what_is_written_is_read_back(write, prints, dpi, raw):
    for (position, impression, pixels), read in zip(prints, unpacked(write(prints, dpi, raw)), strict=True):
        if impression == 7 or position > 15:
            assert ("latent" if impression == 7 else "palm") in str(read.fault)
        else:
            assert (read.finger, read.container_dpi) == ({11: 1, 12: 6}.get(position, position), dpi)
            assert (decode(read.read()).pixels == pixels).all()


@SEEDED
@given(st.sampled_from(WRITERS), PRINTS, st.data())
def test_a_file_that_is_cut_short_gives_no_print(write, prints, data):
    whole = write(prints, 500, True)
    [read] = unpacked(whole[: data.draw(st.integers(20, len(whole) - 1))])
    assert "damaged" in str(read.fault)


@settings(SEEDED, max_examples=600)
@given(st.sampled_from(WRITERS), PRINTS, st.data())
def test_any_damage_gives_prints_or_reasons(write, prints, data):
    damaged = bytearray(write(prints, 500, True))
    for _ in range(data.draw(st.integers(1, 3))):
        start = data.draw(st.integers(4, len(damaged)))
        noise = st.binary(max_size=4) | st.sampled_from([b"-1", b"nan", b"inf", b"\x1d", b"0", b"\0\0\0\0", b"9" * 30])
        damaged[start : start + data.draw(st.integers(0, 4))] = data.draw(noise)
    read = unpacked(bytes(damaged))
    assert read and all(str(each.fault) if each.fault else 0 <= each.finger <= 15 for each in read)


def test_a_slaps_boxes_and_missing_fingers_are_read_however_they_are_written():
    image = {2: 1, 3: 0, 6: 1, 7: 1, 8: 1, 9: 500, 10: 500, 11: "NONE", 12: 8, 13: 13}
    boxes = b"2\x1f10\x1f30\x1f5\x1f45\x1e3\x1f90\x1f60\x1f50\x1f0\x1e4\x1f0\x1f0\x1f0\x1f0\x1e5\x1f\x1f\x1f\x1f"
    slap, absent = image | {18: b"4\x1fXX", 21: boxes, 999: b"x"}, {2: 2, 3: 0, 13: 1, 18: b"1\x1fUP"}
    [read] = unpacked(transaction([(14, tagged(14, slap)), (14, tagged(14, absent))]))
    assert (read.hints.boxes, read.hints.missing) == (((2, (10, 5, 20, 40)), (3, (60, 0, 30, 50))), (4,))


def test_packed_bits_are_read():
    pixels = np.random.default_rng(0).integers(2, size=(5, 7), dtype=np.uint8)
    [read] = unpacked(iso_2005([(2, 0, pixels)], 500, True, bits=1))
    assert (decode(read.read()).pixels == 255 * pixels).all()


@pytest.mark.parametrize(("positions", "finger"), [((2, 3), 0), ((7, 7), 7), ((1, 11), 1), ((0, 2), 0)])
def test_a_record_that_may_be_of_several_fingers_has_no_position(positions, finger):
    one = [(2, 0, np.zeros((3, 3), np.uint8))]
    binary = type_4(one, 500, True).replace(b"\x02" + b"\xff" * 5, bytes(positions).ljust(6, b"\xff"))
    fields = {2: 1, 3: 0, 6: 1, 7: 1, 8: 1, 9: 500, 10: 500, 11: "NONE", 12: 8, 13: b"%d\x1e%d" % positions, 999: b"x"}
    assert [unpacked(each)[0].finger for each in (binary, transaction([(14, tagged(14, fields))]))] == [finger] * 2


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_transaction_in_xml_is_rejected_by_name_and_other_xml_is_passed_over(encoding, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / "a.xml").write_text(
        '<?xml version="1.0"?>\n<itl:NISTBiometricInformationExchangePackage/>', encoding
    )
    (tmp_path / "in" / "notes.xml").write_text("<notes/>")
    [rejected] = Gallery(tmp_path / "gallery").ingest(tmp_path / "in").rejections
    assert rejected.subject == "a" and "transaction in XML" in rejected.reason


@pytest.mark.parametrize("write", WRITERS[:4])
def test_too_many_records_are_refused(write):
    one = write([(1, 0, np.zeros((1, 1), np.uint8))] * (1001 if write in (type_4, type_14) else 1), 500, True)
    if write is iso_2005:
        one = one[:8] + (32 + 1001 * (len(one) - 32)).to_bytes(6) + one[14:32] + one[32:] * 1001
    elif write is iso_2011:
        one = one[:12] + (1001).to_bytes(2) + one[14:]
    assert "more than 1,000 records" in str(unpacked(one)[0].fault)


@pytest.mark.parametrize("write", WRITERS)
def test_a_card_enrols_its_fingers_and_names_the_rest(write, fingers, tmp_path):
    card = tmp_path / "0042.png"
    card.write_bytes(write([(2, 1, fingers[0][0]), (21, 0, fingers[2][0]), (12, 0, fingers[1][0])], 500, False))
    gallery = Gallery(tmp_path / "gallery")
    [palm] = gallery.ingest(card).rejections
    assert (palm.status, palm.subject) == ("unusable", "0042") and "a palm print" in palm.reason
    assert [(each.finger, each.dpi_from) for each in gallery.prints("0042")] == [(2, "container"), (6, "container")]
    assert [gallery.identify(fingers[n][1]).subject for n in range(3)] == ["0042", "0042", None]
    assert (len(gallery.identify(card).prints), gallery.ingest(card).already_enrolled) == (2, 2)
    with pytest.warns(UserWarning, match="palm print"):
        assert not gallery.enrol("0042", card, on_duplicate="allow")
    assert (
        gallery.enrol("one", card, finger="left thumb", on_duplicate="allow")
        and gallery.identify_subject("one").subject == "0042"
    )


def test_the_manifest_beats_the_option_beats_the_container_beats_the_header(fingers, gallery, tmp_path):
    Image.fromarray(fingers[3][1]).save(image := io.BytesIO(), "PNG", dpi=(480, 480))
    fields = {2: 1, 3: 0, 6: 1, 7: 1, 8: 1, 9: 490, 10: 490, 11: "PNG", 12: 8, 13: 2, 999: image.getvalue()}
    (tmp_path / "a.an2").write_bytes(transaction([(14, tagged(14, fields))]))
    (tmp_path / "a.png").write_bytes(image.getvalue())
    (tmp_path / "a.csv").write_text("path,dpi\na.an2,520\n")
    asked = [("a.csv", 510), ("a.an2", 510), ("a.an2", None), ("a.png", None)]
    used = [next(gallery.identify_all(tmp_path / name, dpi=dpi)).prints[0] for name, dpi in asked]
    assert [(each.dpi, each.dpi_from) for each in used] == [
        (520, "stated"),
        (510, "stated"),
        (490, "container"),
        (480, "header"),
    ]


REAL = {
    "a001.wsq": [
        (finger, 500) for finger in (2, 3, 4, 5)
    ],  # a card's 3 x 2 inch box for four fingers, with ridges 9 pixels apart
    "cmp00001.wsq": [(0, 500)],
    "cmp00010.wsq": [(0, 500)],
    "cmp00013.wsq": [(0, 500)],
    "type-4-tpcard.an2": [(finger, 500) for finger in range(1, 11) for _ in range(2)],
    "type-9-14-std.an2": [(8, 500)],
    "type-10-14-17-piv-index-iris.an2": [(2, 500), (7, 500)],
    "type-4-14-slaps.an2": [(finger, 500) for finger in range(1, 11)],
    "type-14-amp-nqm-utf8.an2": [(finger, 500) for finger in range(1, 11) if finger != 9],
    "type-7-latent.an2": [],
    "FingerPrintLeft_Index.iso": [(7, 500)],
    "FingerPrintLeft_Thumb.iso": [(6, 500)],
    "info_left_index_registration_jp2000.iso": [(7, 500)],
    "info_left_thumb_auth_wsq.iso": [(0, 500)],
    "info_left_index_registration.jp2": [(0, 500)],
    "card0003_07.bmp": [(0, 1000)],
}


@pytest.mark.parametrize("name", REAL)
def test_real_files_are_read_rightly(real_data, gallery, name, capfd):
    found = gallery.identify(real_data / "formats" / name)
    assert sorted((each.finger, each.dpi) for each in found.prints) == REAL[name]
    refused = {"type-7-latent.an2": ["latent"]}
    assert all(word in each.reason for word, each in zip(refused.get(name, []), found.rejections, strict=True))
    assert not found.inconsistencies and capfd.readouterr() == ("", "")


def test_an_image_with_a_wrong_header_matches_its_own_record(real_data):
    names = ("info_left_index_registration.jp2", "info_left_index_registration_jp2000.iso")
    assert ridgeline.verify(*(real_data / "formats" / name for name in names)).match
