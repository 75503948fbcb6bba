import importlib.util

import pytest

from ridgeline import Gallery
from ridgeline.search import effort


def test_filler_passes_through_every_stage_and_hides_nobody(command, copied, fingers, monkeypatch):
    ran = command("fill", copied, "--prints", 60, "--json", program="ridgeline-bench")
    assert (ran.lines[0]["prints"], ran.lines[0]["filler"]) == (110, 60), ran.err
    gallery = Gallery(copied)
    stranger = gallery.identify(fingers[55][1], top=60)
    assert stranger.status == "no_match" and any(each.subject.startswith("filler") for each in stranger.candidates)
    assert gallery.delete("filler-00000003") == 10
    gallery.compact()
    assert (gallery.info().filler, gallery.check().damage) == (50, ())
    assert command("migrate", copied, "--again").status == 2 and gallery.info().prints == 100

    # As in a large gallery, where a budget of codes limits the scan.
    monkeypatch.setattr(
        effort, "plan", lambda *_: effort.Plan(lists=128, radius=0.35, codes=1000, shortlist=12, share=1)
    )
    found = [gallery.identify(image, all_classes=True) for _, image in fingers[:10]]
    assert [each.subject for each in found] == [f"{n:03d}" for n in range(10)]
    assert all(900 < each.searched.codes <= 1000 for each in found)


@pytest.mark.skipif(not importlib.util.find_spec("nbis"), reason="needs the bench extra")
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
