import importlib.util
import json
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from ridgeline import Gallery
from ridgeline.gallery.folder import GalleryFolder
from ridgeline.gallery.view import GalleryView
from ridgeline.inputs.sources import Sources
from ridgeline.search import effort
from ridgeline_bench import crowd, recall


def test_filler_passes_through_every_stage_and_hides_nobody(command, copied, fingers):
    ran = command("fill", copied, "--prints", 60, "--json", program="ridgeline-bench")
    assert (ran.lines[0]["prints"], ran.lines[0]["filler"]) == (110, 60), ran.err
    gallery = Gallery(copied)
    stranger = gallery.identify(fingers[55][1], top=60)
    assert stranger.status == "no_match" and any(each.subject.startswith("filler") for each in stranger.candidates)
    assert gallery.delete("filler-00000003") == 10
    gallery.compact()
    assert (gallery.info().filler, gallery.check().damage) == (50, ())
    assert command("migrate", copied, "--again").status == 2 and gallery.info().prints == 100


def test_the_sizing_report_needs_no_extra(labelled, tmp_path):
    code = "import sys; sys.modules.update(nbis=None, matplotlib=None); from ridgeline_bench.cli import main; main()"
    line = [sys.executable, "-c", code, "size", labelled / "enrol.csv", "--prints", "300", "--people", "1000", "--json"]
    report = json.loads(subprocess.run(line, cwd=tmp_path, stdout=subprocess.PIPE, check=True).stdout)
    assert report["measured_among"] == 300 and 1 < report["index_kb_a_print"] < 4
    assert 0 < report["finger_ms"] < report["person_ms"] and not list(tmp_path.iterdir())


def test_the_estimate_of_recall_follows_what_a_search_can_afford(loaded, labelled, gallery_path, monkeypatch):
    probes, mates = (crowd.extract(Sources.open([labelled / name])) for name in ("probe.csv", "enrol.csv"))
    pairs = recall.mated(loaded, ((who, a, b) for (who, a), (_, b) in zip(probes, mates, strict=True)))[:20]
    with TemporaryDirectory() as scratch:
        strangers = crowd.enrol(Path(scratch), mates[20:])

        def lost():
            return next(recall.estimate(strangers, pairs, [(50, "normal")], 45))["estimated"]

        whole = GalleryView(GalleryFolder(gallery_path))
        assert lost() == recall.measure(whole, pairs, "normal") == 0
        monkeypatch.setattr(effort, "CELLS", ((1, 1), (2, 1)))
        assert 5 < lost() == recall.measure(whole, pairs, "normal")


@pytest.mark.skipif(not importlib.util.find_spec("matplotlib"), reason="needs the bench extra")
def test_measurements_go_to_duckdb_and_from_there_into_plots_and_pages(command, copied, labelled, tmp_path):
    def bench(*arguments):
        ran = command(*arguments, "--json", program="ridgeline-bench")
        assert ran.status == 0, ran.err
        return ran.lines

    [ingest] = bench("ingest", labelled / "enrol.csv", "--workers", 0)
    assert ingest["Prints"] == 50 and ingest["Prints a second"] > 0
    rows = bench("search", copied, labelled / "probe.csv", "--probes", 6)
    assert [(row["Effort"], row["Match"]) for row in rows if row["table"] == "efforts"] == [
        (level, 6) for level in ("fast", "normal", "thorough")
    ]
    (page := tmp_path / "page.md").write_text("Before\n\n<!-- table: ingests -->\n| old |\n\nAfter\n")
    bench("report", tmp_path)
    lines = page.read_text().splitlines()
    assert (
        lines[3].startswith("| Prints | Workers |") and lines[5].startswith("| 50 | 0 |") and lines[6:] == ["", "After"]
    )
    assert (tmp_path / "benchmarks.png").read_bytes().startswith(b"\x89PNG")
