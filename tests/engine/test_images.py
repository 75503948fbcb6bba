import io
import os
import struct
import zlib

import _wsq
import cv2
import numpy as np
import pytest
from PIL import Image

import ridgeline
from ridgeline import Gallery
from ridgeline.errors import WorkerError
from ridgeline.inputs import captures, images


def saved(image, kind="PNG", **options):
    buffer = io.BytesIO()
    image.save(buffer, kind, **options)
    return buffer.getvalue()


def as_wsq(pixels):
    """The library's own plugin cannot save with the latest Pillow."""
    return _wsq.compress(pixels.tobytes(), *pixels.shape, 12)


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
    "WSQ": as_wsq,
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
        file.truncate(captures.MOST_BYTES + 1)
    assert "larger than 256 MB" in gallery.identify(tmp_path / "large.png").reason
    os.mkfifo(tmp_path / "pipe")
    assert "not an ordinary file" in gallery.identify(tmp_path / "pipe").reason


def failing_on(monkeypatch, bad, *mishaps):
    """The decoder's first tries at these bytes end in the mishaps, each a line of Python."""
    call, left = images._decoders.call, list(mishaps)

    def failing(function, data, limit, seconds):
        if data == bad and left:
            return call(exec, f"import os, signal; {left.pop(0)}", seconds=seconds)
        return call(function, data, limit, seconds=seconds)

    monkeypatch.setattr(images._decoders, "call", failing)


KILLED = "os.kill(os.getpid(), signal.SIGKILL)"


def test_a_file_that_crashes_the_decoder_costs_one_row(labelled, tmp_path, monkeypatch):
    failing_on(monkeypatch, (labelled / "001_1.png").read_bytes(), "os.abort()", "os.abort()")
    report = Gallery(tmp_path / "gallery").ingest(*(labelled / f"00{n}_1.png" for n in range(3)))
    assert report.enrolled == 2
    assert [(each.subject, each.reason) for each in report.rejections] == [
        ("001_1", "the image is damaged: the decoder died: Aborted")
    ]


def test_a_file_that_keeps_the_decoder_busy_is_refused(gallery, monkeypatch):
    noise = saved(Image.fromarray(np.random.default_rng(0).integers(256, size=(900, 900), dtype=np.uint8)), "JPEG2000")
    monkeypatch.setattr(images, "DECODER_SECONDS", 0.01)
    monkeypatch.setattr(images, "PATIENCE", 5000)
    assert "decoding it takes over" in gallery.identify(noise).reason


def test_a_decoder_that_is_killed_from_outside_is_never_blamed_on_the_image(gallery, labelled, monkeypatch):
    image = (labelled / "001_2.png").read_bytes()
    failing_on(monkeypatch, image, KILLED, KILLED, KILLED)
    with pytest.raises(WorkerError, match="the decoder died: Killed"):
        gallery.identify(image)
    assert gallery.identify(image).subject == "001"


@pytest.mark.parametrize("kind", ["TIFF", "compressed TIFF", "JPEG", "PNG"])
@pytest.mark.parametrize("orientation", [1, 6, 8])
def test_unequal_resolutions_are_evened_out_along_the_right_axis(kind, orientation):
    exif, stored = oriented(orientation), Image.new("L", (400, 100))
    exif.update({0x011A: 1000, 0x011B: 500, 0x0128: 2})
    options = {"dpi": (1000, 500)} if kind != "JPEG" else {}
    options |= {"compression": "tiff_lzw"} if kind.startswith("compressed") else {}
    decoded = images.decode(saved(stored, kind.split()[-1], exif=exif, **options))
    assert (
        tuple(round(side / decoded.dpi, 2) for side in decoded.pixels.shape)
        == (0.2, 0.4)[:: 1 if orientation == 1 else -1]
    )


def test_a_lossless_jpeg_is_read_with_nists_table_numbers():
    """Each difference is coded as its size in bits, by a table in which every size has four bits, and then itself."""
    pixels = np.random.default_rng(0).integers(256, size=(5, 6))
    predicted = np.c_[np.r_[128, pixels[:-1, 0]], pixels[:, :-1]]
    bits = ""
    for difference in (pixels - predicted).ravel().tolist():
        size = abs(difference).bit_length()
        bits += f"{size:04b}" + (f"{(difference - (difference < 0)) % (1 << size):0{size}b}" if size else "")
    scan = np.packbits([int(bit) for bit in bits + "1" * (-len(bits) % 8)]).tobytes().replace(b"\xff", b"\xff\0")
    frame = b"\xff\xc3" + struct.pack(">HBHHBBBB", 11, 8, 5, 6, 1, 0, 0x11, 0)
    table = b"\xff\xc4" + struct.pack(">HB3xB12x", 28, 16, 9) + bytes(range(9))
    start = b"\xff\xda" + struct.pack(">HBBBBBB", 8, 1, 0, 0, 1, 0, 0)
    assert (images.decode(b"\xff\xd8" + frame + table + start + scan + b"\xff\xd9").pixels == pixels).all()


def test_damaged_wsq_files_never_take_the_caller_down(fingers, gallery):
    rng, sound = np.random.default_rng(0), as_wsq(fingers[3][1][100:300, 80:280])
    statuses = set()
    for _ in range(60):
        damaged = np.frombuffer(sound, np.uint8).copy()
        damaged[rng.integers(2, 900, 3)] = rng.integers(256, size=3)
        statuses.add(gallery.identify(damaged.tobytes()).status)
    assert "unreadable" in statuses and gallery.identify(sound).subject == "003"


def test_fine_ridges_are_not_taken_for_a_wrong_resolution(real_data):
    assert all(ridgeline.classify(path).pattern for path in (real_data / "double-loops").iterdir())
