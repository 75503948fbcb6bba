import csv
import io

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ridgeline import RidgelineError
from ridgeline.inputs.labels import Labeller
from ridgeline.inputs.sources import Sources
from ridgeline.prints.positions import parse_finger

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
        for each in Sources.open([tmp_path / "list.csv"], Labeller(dpi=700)).rows()
    ]
    assert rows == [(tmp_path / "images/a.png", "007", 2, 500, None), (tmp_path / "images/b.png", "Zoë", 7, 1000, None)]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("a.png,s,21,500", "finger '21'"),
        ("a.png,s,1,high", "dpi 'high'"),
        ("a.png,,1,500", "subject is empty"),
        (",s,1,500", "path is empty"),
        ("a.png,x,y,1,500", "5 values"),
    ],
)
def test_a_bad_row_names_its_line_and_cause(tmp_path, row, cause):
    (tmp_path / "list.csv").write_text(f"path,subject,finger,dpi\n{row}\n")
    [read] = Sources.open([tmp_path / "list.csv"]).rows()
    assert "line 2" in read.source and cause in str(read.fault)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"file,subject\na.png,s\n", "no 'path' column"),
        (b"path\n", "holds no prints"),
        (b"path\n\xe9.png\n", "line 2: the text is not UTF-8"),
        (b'path,subject\na.png,"s\nb.png,t\n', "line 2: not valid CSV"),
    ],
)
def test_a_manifest_that_cannot_be_used_says_why(tmp_path, content, cause):
    (tmp_path / "list.csv").write_bytes(content)
    with pytest.raises(RidgelineError, match=cause):
        Sources.open([tmp_path / "list.csv"])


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
    read = [(each.subject, each.read()) for share in Sources.open([tmp_path]).split(size) for each in share]
    assert read == [(str(n), str(n).encode()) for n in range(260)]


CELLS = st.text(st.characters(codec="utf-8", exclude_categories=["Cc"]) | st.sampled_from(',;\t|"\n#'), min_size=1)


@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(
    subjects=st.lists(
        CELLS.map(str.strip).filter(bool) | st.sampled_from(["007", "1e3", "NA"]), min_size=1, max_size=4
    ),
    delimiter=st.sampled_from(",;\t|"),
    newline=st.sampled_from(["\n", "\r\n"]),
    above=st.sampled_from(["", "\ufeff", "\n\n", "sep=;\n", '"Prints" of 2026, batch; 3\n']),
    order=st.permutations(range(4)),
)
def test_any_saved_manifest_gives_back_its_rows(tmp_path_factory, subjects, delimiter, newline, above, order):
    text = io.StringIO()
    rows = [(" Path", "SUBJECT ", "Finger", "note")] + [(f"{n}.png", each, n, each) for n, each in enumerate(subjects)]
    csv.writer(text, delimiter=delimiter, lineterminator=newline).writerows([row[i] for i in order] for row in rows)
    (path := tmp_path_factory.getbasetemp() / "any.csv").write_bytes((above + text.getvalue()).encode())
    read = [(each.image.name, each.subject, each.finger) for each in Sources.open([path]).rows()]
    assert read == [row[:3] for row in rows[1:]]


@settings(max_examples=300, deadline=None, derandomize=True, database=None)
@given(st.text(st.sampled_from('a7,;"\n\r\0 \\/.'), max_size=30))
def test_any_text_under_a_header_gives_rows_or_a_message(tmp_path_factory, text):
    (path := tmp_path_factory.getbasetemp() / "noise.csv").write_bytes(f"path,subject,finger\n{text}".encode())
    try:
        assert all("line" in each.source and each.fault for each in Sources.open([path]))
    except RidgelineError as error:
        assert "line" in str(error) or "no prints" in str(error)


def test_shards_may_have_other_names_structs_and_pandas_numbers(tmp_path):
    scans = [{"bytes": b"one", "path": "a/007_2.png"}, {"bytes": b"two", "path": "a/008_7.png"}]
    table = pa.table({"Scan": scans, "person id": [7.0, 8.0], "pos": [2.0, float("nan")], "subject": ["no", "no"]})
    pq.write_table(table, tmp_path / "named.parquet")
    pq.write_table(pa.table({"image": scans}), tmp_path / "bare.parquet")

    def read(name, **options):
        return [
            (each.subject, each.finger, each.read()) for each in Sources.open([tmp_path / name], Labeller(**options))
        ]

    columns = {"image": "scan", "subject": "Person ID", "finger": "pos"}
    assert read("named.parquet", columns=columns) == [("7", 2, b"one"), ("8", 0, b"two")]
    assert read("bare.parquet") == [("007_2", 0, b"one"), ("008_7", 0, b"two")]
    assert read("bare.parquet", name_pattern="{subject}_{finger}") == [("007", 2, b"one"), ("008", 7, b"two")]
    with pytest.raises(RidgelineError, match="--column image=NAME"):
        read("named.parquet")
    with pytest.raises(RidgelineError, match="no 'position' column"):
        read("named.parquet", columns=columns | {"finger": "position"})


@pytest.mark.parametrize(
    ("pattern", "name", "subject", "finger"),
    [
        ("{subject}_{finger}_*", "007_02_1.png", "007", 2),
        ("{subject}_{finger}", "van_der_Berg_left_ring.wsq", "van_der_Berg", 9),
        ("{subject}__*_{finger}.BMP", "12__M_Left_index_finger.BMP", "12", 7),
        ("{subject}/{finger}", "a.b/10.png", "a.b", 10),
        ("{subject}_{impression}", "101_1_8.tif", "101_1", 0),
        (r"f(?P<subject>[^/]+)-(?P<finger>\d+)\.png", "f01-3.png", "01", 3),
    ],
)
def test_a_name_pattern_reads_subject_and_finger(tmp_path, pattern, name, subject, finger):
    read = Labeller(name_pattern=pattern).file(tmp_path / name)
    assert (read.subject, read.finger, read.named_from, read.fault) == (subject, finger, None, None)


def test_a_name_or_a_pattern_that_does_not_fit_says_so(tmp_path):
    assert "does not fit" in str(Labeller(name_pattern="{subject}_{finger}").file(tmp_path / "photo.png").fault)
    for pattern in ("{person}", "plain", "(?P<subject>"):
        with pytest.raises(RidgelineError, match="name pattern"):
            Labeller(name_pattern=pattern)
