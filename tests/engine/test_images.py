import io
import os
import struct
import time
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image

import ridgeline
from ridgeline import Gallery
from ridgeline.inputs import decoders, images, prints


def saved(image, kind="PNG", **options):
    buffer = io.BytesIO()
    image.save(buffer, kind, **options)
    return buffer.getvalue()


def doubled(pixels):
    return Image.fromarray(cv2.resize(pixels, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC))


def oriented(code):
    exif = Image.Exif()
    exif[0x0112] = code
    return exif


FORMS = {
    "colour JPEG": lambda pixels: saved(Image.fromarray(pixels).convert("RGB"), "JPEG"),
    "palette BMP": lambda pixels: saved(Image.fromarray(pixels).quantize(32), "BMP"),
    "16-bit TIFF": lambda pixels: saved(Image.fromarray(pixels.astype(np.uint16) * 16), "TIFF"),
    "JPEG 2000": lambda pixels: saved(Image.fromarray(pixels), "JPEG2000"),
    "ink as opacity": lambda pixels: saved(Image.fromarray(np.dstack([0 * pixels, 255 - pixels]))),
    "WSQ": lambda pixels: saved(Image.fromarray(pixels), "WSQ"),
    "PGM": lambda pixels: saved(Image.fromarray(pixels), "PPM"),
    "1-bit": lambda pixels: saved(
        Image.fromarray(pixels > cv2.blur(pixels, (17, 17)) - 4), "TIFF", compression="group4"
    ),
    "16-bit PNG": lambda pixels: saved(Image.fromarray(pixels.astype(np.uint16) * 257)),
    "inverted": lambda pixels: saved(Image.fromarray(255 - pixels)),
    "EXIF rotation": lambda pixels: saved(Image.fromarray(np.rot90(pixels)), "JPEG", exif=oriented(6)),
    "EXIF mirroring": lambda pixels: saved(Image.fromarray(pixels[:, ::-1]).convert("RGBA"), exif=oriented(2)),
    "EXIF mirroring, TIFF": lambda pixels: saved(
        Image.fromarray(pixels[::-1]).convert("RGB"), "TIFF", exif=oriented(4)
    ),
    "white ink as opacity": lambda pixels: saved(Image.fromarray(np.dstack([0 * pixels + 255, 255 - pixels]))),
    "header wrongly 300": lambda pixels: saved(Image.fromarray(pixels), dpi=(300, 300)),
    "header wrongly 250": lambda pixels: saved(Image.fromarray(pixels), dpi=(250, 250)),
    "300 dpi": lambda pixels: saved(Image.fromarray(cv2.resize(pixels, None, fx=0.6, fy=0.6)), dpi=(300, 300)),
    "1000 by 500 dpi": lambda pixels: saved(Image.fromarray(pixels.repeat(2, 1)), dpi=(1000, 500)),
    "1000 dpi, header of 96": lambda pixels: saved(doubled(pixels), dpi=(96, 96)),
    "1000 dpi, header of 500": lambda pixels: saved(doubled(pixels), dpi=(500, 500)),
    "wide margins": lambda pixels: saved(Image.fromarray(np.pad(pixels, 600, constant_values=255))),
    "header of 72": lambda pixels: saved(Image.fromarray(pixels), dpi=(72, 72)),
    "header wrongly 1000": lambda pixels: saved(Image.fromarray(pixels), dpi=(1000, 1000)),
    "1000 dpi": lambda pixels: saved(doubled(pixels), dpi=(1000, 1000)),
    "1000 dpi, unmarked": lambda pixels: saved(doubled(pixels)),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_a_print_matches_however_it_was_saved(gallery, fingers, form):
    clean, found = gallery.identify(fingers[3][1]), gallery.identify(form(fingers[3][1]))
    assert found.subject == "003"
    assert found.candidates[0].score == pytest.approx(clean.candidates[0].score, rel=0.2)


def test_a_damaged_image_is_unreadable(gallery, labelled):
    found = gallery.identify((labelled / "000_2.png").read_bytes()[:5000])
    assert found.status == "unreadable" and "damaged" in found.reason


def test_an_image_past_the_limits_is_refused_unread(gallery, monkeypatch, tmp_path):
    header = b"IHDR" + struct.pack(">LLBBBBB", 30_000, 30_000, 8, 0, 0, 0, 0)
    small = saved(Image.new("L", (1, 1)))
    huge = small[:12] + header + zlib.crc32(header).to_bytes(4) + small[33:]
    assert "30000 x 30000 is more than 40,000,000 pixels" in gallery.identify(huge).reason
    with (tmp_path / "large.png").open("wb") as file:
        file.truncate(prints.MOST_BYTES + 1)
    assert "larger than 256 MB" in gallery.identify(tmp_path / "large.png").reason
    os.mkfifo(tmp_path / "pipe")
    assert "not an ordinary file" in gallery.identify(tmp_path / "pipe").reason


@pytest.mark.parametrize(
    ("mishap", "reason"), [((os.abort,), "decoder crashed"), ((time.sleep, 60), "no answer in 1 s")]
)
def test_a_file_that_crashes_or_hangs_the_decoder_costs_one_row(labelled, tmp_path, monkeypatch, mishap, reason):
    call, bad = images._decoders.call, (labelled / "001_1.png").read_bytes()

    def failing(function, data, seconds):
        return call(*mishap, seconds=1) if data == bad else call(decoders.decode, data, seconds=seconds)

    monkeypatch.setattr(images._decoders, "call", failing)
    report = Gallery(tmp_path / "gallery").ingest(*(labelled / f"00{n}_1.png" for n in range(3)))
    assert report.enrolled == 2 and [(each.subject, reason in each.reason) for each in report.rejections] == [
        ("001_1", True)
    ]


def test_damaged_wsq_files_never_take_the_caller_down(fingers, gallery):
    rng, sound = np.random.default_rng(0), saved(Image.fromarray(fingers[3][1][100:300, 80:280]), "WSQ")
    statuses = set()
    for _ in range(60):
        damaged = np.frombuffer(sound, np.uint8).copy()
        damaged[rng.integers(2, 900, 3)] = rng.integers(256, size=3)
        statuses.add(gallery.identify(damaged.tobytes()).status)
    assert "unreadable" in statuses and gallery.identify(sound).subject == "003"


def test_fine_ridges_are_not_taken_for_a_wrong_resolution(real_data):
    assert all(ridgeline.classify(path).pattern for path in (real_data / "double-loops").iterdir())
