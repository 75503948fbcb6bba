import shutil
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.parquet as pq

from ridgeline import Gallery
from ridgeline.logs import table_files
from ridgeline.logs.reading import Logs
from ridgeline.logs.writing import RunLog
from ridgeline_schemas.logs import TABLES


def test_times_have_a_zone_and_those_of_earlier_releases_are_in_utc(tmp_path, command, monkeypatch):
    with RunLog(tmp_path, "new", [], "model"):
        pass
    old = pa.table({"started": pa.array([datetime.now(UTC).replace(tzinfo=None, microsecond=0)], pa.timestamp("s"))})
    pq.write_table(old, tmp_path / "runs" / "20260101-old.parquet")
    query = "SELECT count(*) AS recent FROM runs WHERE started BETWEEN now() - interval 1 hour AND now()"
    for zone in ("Pacific/Auckland", "America/Lima"):
        monkeypatch.setenv("TZ", zone)
        assert command("logs", tmp_path, "--query", query, "--json").lines == [{"recent": 2}]


def test_small_files_are_merged_and_no_row_is_lost_or_doubled(tmp_path):
    for n in range(100):
        with RunLog(tmp_path, "ingest", [], "model") as log:
            log.append("ingests", [{"enrolled": n}])
    assert len(list(tmp_path.glob("*/*.parquet"))) < 2 * table_files.MANY
    assert [row["enrolled"] for row in Logs(tmp_path).query("FROM ingests ORDER BY enrolled")] == list(range(100))


def test_a_merge_that_was_killed_before_it_cleared_up_doubles_nothing(tmp_path):
    (folder := tmp_path / "ingests").mkdir()
    for n in range(80):
        table_files.add(folder, pa.Table.from_pylist([{"enrolled": n}], TABLES["ingests"]), f"2026010{n % 2}")
    shutil.copytree(folder, tmp_path / "before")
    table_files.merge(folder, TABLES["ingests"], rounds=2)
    assert sorted(path.name[:8] for path in folder.glob("*.parquet")) == ["20260100", "20260101"]
    shutil.copytree(tmp_path / "before", folder, dirs_exist_ok=True)
    with table_files.listed(folder) as (sound, _):
        assert len(sound) == 2
    assert Logs(tmp_path).query("SELECT count(*) AS rows FROM ingests") == [{"rows": 80}]


def test_a_damaged_file_is_named_and_the_rest_are_read(tmp_path, caplog):
    with RunLog(tmp_path, "ingest", [], "model") as log:
        log.append("rejections", [{"subject": "a"}])
    (tmp_path / "rejections" / "20260101-empty.parquet").touch()
    assert [row["subject"] for row in Logs(tmp_path).query("FROM rejections")] == ["a"]
    assert "20260101-empty.parquet is damaged" in caplog.text


def test_a_gallery_that_was_moved_is_not_made_again_for_its_logs(tmp_path):
    failures = []
    with RunLog(tmp_path / "gone" / "logs", "serve", [], "model", failures.append):
        pass
    assert failures and not (tmp_path / "gone").exists()


def test_the_python_api_logs_what_it_does(labelled, tmp_path, eventually):
    gallery = Gallery(tmp_path / "gallery")
    gallery.ingest(labelled / "001_1.png", labelled / "002_2.png", name_pattern="{subject}_1")
    gallery.identify(labelled / "001_2.png")
    query = "SELECT best_subject, (SELECT count(*) FROM rejections) AS rejected FROM searches"
    eventually(lambda: list((tmp_path / "gallery" / "logs").glob("searches/*.parquet")))
    del gallery
    assert Logs(tmp_path / "gallery" / "logs").query(query) == [{"best_subject": "001", "rejected": 1}]
    assert [row["command"] for row in Logs(tmp_path / "gallery" / "logs").query("FROM runs")] == ["python"]
