"""Whose a print is: ids in tables, folders and partitions, and their Unicode forms."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from unicodedata import normalize
from urllib.parse import parse_qs, unquote, urlsplit

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from ridgeline import Gallery, RidgelineError, UnreadableError
from ridgeline.inputs.labels import Labeller
from ridgeline.inputs.sources import Sources

COMPOSED, DECOMPOSED = normalize("NFC", "José"), normalize("NFD", "José")


def labels(location, **options):
    return sorted((each.subject, each.finger, each.dpi) for each in Sources.open([location], Labeller(**options)))


@pytest.fixture
def hive(labelled, tmp_path):
    """Two people, whose files have the same names, and a job that Spark has not finished."""
    images = [(labelled / f"00{n}_1.png").read_bytes() for n in range(4)]
    columns = {"subject": ["007", "007", "a/b ë", "a/b ë"], "finger": [2, 7] * 2, "dpi": [500] * 4}
    table = pa.table({"image": images, "path": ["1.png", "2.png"] * 2} | columns)
    pq.write_to_dataset(table, tmp_path / "bucket" / "hive", partition_cols=list(columns))
    (unfinished := tmp_path / "bucket" / "hive" / "_temporary" / "0").mkdir(parents=True)
    pq.write_table(table, unfinished / "part.parquet")
    return tmp_path / "bucket" / "hive"


HIVE = [("007", 2, 500), ("007", 7, 500), ("a/b ë", 2, 500), ("a/b ë", 7, 500)]


def test_partitions_are_columns_and_unfinished_files_are_left_out(hive):
    assert labels(hive) == HIVE
    assert labels(hive / "subject=007") == HIVE[:2]
    assert labels(next((hive / "subject=007" / "finger=7").rglob("*.parquet"))) == HIVE[1:2]
    assert labels(hive.as_uri()) == HIVE


@pytest.fixture
def object_store(tmp_path):
    """As much of S3 as reading needs, on loopback, over the test's folder. Gives the URL of a path in it."""

    class Store(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_GET(self):
            url = urlsplit(self.path)
            path, query = tmp_path / unquote(url.path[1:]), parse_qs(url.query)
            if "Credential=key/" not in self.headers.get("Authorization", ""):
                return self.answer(403, b"")
            if "list-type" in query:
                keys = {str(each.relative_to(path)): each.stat().st_size for each in path.rglob("*") if each.is_file()}
                wanted = [key for key in sorted(keys) if key.startswith(query.get("prefix", [""])[0])]
                listed = "".join(f"<Contents><Key>{key}</Key><Size>{keys[key]}</Size></Contents>" for key in wanted)
                listed += f"<KeyCount>{len(wanted)}</KeyCount>"
                return self.answer(200, f"<ListBucketResult>{listed}</ListBucketResult>".encode())
            if not path.is_file():
                return self.answer(404, b"")
            start, end = map(int, re.findall(r"\d+", self.headers.get("Range", f"0-{path.stat().st_size}")))
            self.answer(200, path.read_bytes()[start : end + 1])

        def answer(self, status, body):
            self.send_response(status)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body if self.command == "GET" else b"")

        do_HEAD = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Store) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        options = f"scheme=http&endpoint_override=127.0.0.1:{server.server_port}&region=us-east-1"
        yield lambda path, key="key": f"s3://{key}:hush@{path}?{options}"
        server.shutdown()


def test_a_data_set_in_an_object_store_is_ingested_and_its_secret_is_kept_nowhere(
    hive, object_store, command, tmp_path
):
    ran = command("ingest", "gallery", object_store("bucket/hive"), "--workers", 2, "--json")
    assert [(line["enrolled"], line["subjects"]) for line in ran.lines] == [(4, 2)], ran.err
    assert Gallery(tmp_path / "gallery").prints("007")[0].source.startswith("s3://bucket/hive/subject=007/finger=2/")
    assert command("logs", "gallery", "--json").lines[0]["source"] == "s3://bucket/hive"
    for url in (object_store("bucket/nothing"), object_store("bucket/hive", key="wrong")):
        with pytest.raises(RidgelineError, match=r"s3://bucket/\w+ cannot be read") as refusal:
            Sources.open([url])
        assert "hush" not in str(refusal.value)


def test_class_labels_are_read_by_name(tmp_path):
    names = {"finger": ["left_index", "right_index"], "label": ["007", "12"]}
    features = {column: {"names": each, "_type": "ClassLabel"} for column, each in names.items()}
    table = pa.table({"image": [b"x"] * 3, "label": [0, 1, 1], "finger": [1, 0, -1]})
    described = table.replace_schema_metadata({"huggingface": json.dumps({"info": {"features": features}})})
    pq.write_table(described, tmp_path / "set.parquet")
    assert labels(tmp_path, columns={"subject": "label"}) == [("007", 2, None), ("12", 0, None), ("12", 7, None)]


@pytest.mark.parametrize("name", ["list.csv", "list.parquet"])
def test_a_table_whose_ids_may_be_in_another_column_is_not_enrolled(name, labelled, tmp_path):
    paths, gallery = [labelled / "000_1.png", labelled / "000_2.png"], Gallery(tmp_path / "gallery")
    (tmp_path / "list.csv").write_text("path,National ID\n" + "".join(f"{path},9\n" for path in paths))
    columns = {"path": list(map(str, paths)), "image": [path.read_bytes() for path in paths], "National ID": ["9"] * 2}
    pq.write_table(pa.table(columns), tmp_path / "list.parquet")
    with pytest.raises(RidgelineError, match=r"--column 'subject=National ID'.*--name-pattern '\{subject\}'"):
        gallery.ingest(tmp_path / name)
    assert not (tmp_path / "gallery").exists()
    assert gallery.ingest(tmp_path / name, columns={"subject": "National ID"}).subjects == 1
    assert gallery.ingest(tmp_path / name, name_pattern="{subject}").subjects == 2
    assert len(list(gallery.identify_all(tmp_path / name))) == 2


@pytest.mark.parametrize(
    ("names", "pattern"), [(("left_index", "R.Thumb"), "{subject}/{finger}"), (("1", "2"), "{subject}/*")]
)
def test_a_folder_for_each_person_is_not_enrolled_by_its_files_names(names, pattern, labelled, tmp_path):
    for n in range(4):
        (path := tmp_path / "people" / "ab"[n // 2] / f"{names[n % 2]}.png").parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes((labelled / f"00{n}_1.png").read_bytes())
    gallery = Gallery(tmp_path / "gallery")
    with pytest.raises(RidgelineError, match=re.escape(f"--name-pattern '{pattern}'")):
        gallery.ingest(*(tmp_path / "people").iterdir())
    report = gallery.ingest(tmp_path / "people", name_pattern=pattern)
    assert (report.enrolled, report.subjects, len(gallery.prints("a"))) == (4, 2, 2)


def test_an_id_is_one_subject_in_either_unicode_form(fingers, tmp_path):
    gallery = Gallery(tmp_path / "gallery")
    assert [gallery.enrol(form, fingers[0][0]) for form in (DECOMPOSED, COMPOSED)] == [True, False]
    assert gallery.identify(fingers[0][1]).subject == COMPOSED and gallery.info().subjects == 1
    assert gallery.delete(DECOMPOSED) == 1


def test_an_id_may_be_256_characters_long(fingers, tmp_path):
    assert Gallery(tmp_path / "gallery").enrol("é" * 256, fingers[0][0])
    with pytest.raises(UnreadableError, match="over 256 characters"):
        Gallery(tmp_path / "gallery").enrol("x" * 20_000_000, fingers[0][0])


@pytest.mark.parametrize(("stored", "typed"), [(DECOMPOSED, COMPOSED), (COMPOSED + DECOMPOSED,) * 2, ("x" * 999,) * 2])
def test_an_id_that_an_earlier_release_stored_stays_reachable(copied, fingers, enrol_copies, stored, typed):
    gallery = enrol_copies(copied, fingers[55][0], [stored])
    assert gallery.enrol(typed, fingers[56][0]) and gallery.identify(fingers[56][1]).subject == stored
    assert (len(gallery.prints(typed)), gallery.delete(typed), gallery.info().subjects) == (2, 2, 50)
