import io

import cv2
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

from ridgeline import RidgelineError
from ridgeline.inputs.prints import parse_finger
from ridgeline.inputs.sources import Sources, in_runs

MANIFESTS = {
    "plain": "path,subject,finger,dpi\nimages/a.png,007,2,500\nimages/b.png,Zoë,7,1000\n",
    "spreadsheet": "\ufeffExport 2\r\n\r\n Path ;SUBJECT;Finger;DPI;\r\n"
    "images\\a.png;007;Right Index;500,0;\r\n;;;;\r\nimages\\b.png; Zoë ;07;1000;\r\n",
    "tabs": "note\tdpi\tfinger\tsubject\tpath\n"
    "x,y\t500.0\t2.0\t007\timages/a.png\n\t1000\tleft_index\tZoë\timages/b.png",
}


@pytest.mark.parametrize("text", MANIFESTS.values(), ids=MANIFESTS)
def test_a_manifest_reads_the_same_however_it_was_saved(tmp_path, text):
    (tmp_path / "list.csv").write_bytes(text.encode())
    rows = [
        (each.image, each.subject, each.finger, each.dpi, each.fault)
        for each in Sources([tmp_path / "list.csv"], dpi=700)
    ]
    assert rows == [(tmp_path / "images/a.png", "007", 2, 500, None), (tmp_path / "images/b.png", "Zoë", 7, 1000, None)]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("a.png,s,13,500", "finger '13'"),
        ("a.png,s,1,high", "dpi 'high'"),
        ("a.png,,1,500", "subject is empty"),
        (",s,1,500", "path is empty"),
        ("a.png,x,y,1,500", "5 values"),
    ],
)
def test_a_bad_row_names_its_line_and_cause(tmp_path, row, cause):
    (tmp_path / "list.csv").write_text(f"path,subject,finger,dpi\n{row}\n")
    [given] = Sources([tmp_path / "list.csv"])
    assert "line 2" in given.source and cause in given.fault


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"file,subject\na.png,s\n", "no 'path' column"),
        (b"path\n", "holds no prints"),
        (b"path\n\xe9.png\n", "line 2: the text is not UTF-8"),
        (b'path,subject\na.png,"s\nb.png,t\n', "not valid CSV"),
    ],
)
def test_a_manifest_that_cannot_be_used_says_why(tmp_path, content, cause):
    (tmp_path / "list.csv").write_bytes(content)
    with pytest.raises(RidgelineError, match=cause):
        Sources([tmp_path / "list.csv"])


@pytest.mark.parametrize(
    ("name", "number"),
    [(None, 0), (0, 0), ("10", 10), (10.0, 10), ("R. Thumb", 1), ("left little finger", 10), (12, 6)],
)
def test_fingers_are_known_by_number_or_name(name, number):
    assert parse_finger(name) == number


@pytest.mark.parametrize("size", [1, 7, 64, 500])
def test_shares_of_shards_cover_every_row_once(tmp_path, size):
    for shard in (0, 1):
        numbers = range(130 * shard, 130 * shard + 130)
        table = pa.table({"Subject": numbers, "image": [str(n).encode() for n in numbers]})
        pq.write_table(table, tmp_path / f"{shard}.parquet", row_group_size=110)
    read = [(each.subject, each.read()) for share in Sources([tmp_path]).split(size) for each in in_runs(share)]
    assert read == [(str(n), str(n).encode()) for n in range(260)]


def saved(image, kind="PNG", **options):
    buffer = io.BytesIO()
    image.save(buffer, kind, **options)
    return buffer.getvalue()


def doubled(pixels):
    return Image.fromarray(cv2.resize(pixels, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC))


FORMS = {
    "colour JPEG": lambda pixels: saved(Image.fromarray(pixels).convert("RGB"), "JPEG"),
    "palette BMP": lambda pixels: saved(Image.fromarray(pixels).quantize(32), "BMP"),
    "16-bit TIFF": lambda pixels: saved(Image.fromarray(pixels.astype(np.uint16) * 16), "TIFF"),
    "JPEG 2000": lambda pixels: saved(Image.fromarray(pixels), "JPEG2000"),
    "ink as opacity": lambda pixels: saved(Image.fromarray(np.dstack([0 * pixels, 255 - pixels]))),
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


def test_a_print_whose_stated_dpi_cannot_be_right_is_refused(gallery, fingers):
    found = gallery.identify(saved(doubled(fingers[3][1])), dpi=500)
    assert found.status == "unusable" and "cannot be at 500 dpi" in found.reason


def test_a_damaged_image_is_unreadable(gallery, labelled):
    found = gallery.identify((labelled / "000_2.png").read_bytes()[:5000])
    assert found.status == "unreadable" and "damaged" in found.reason
