"""Timing the commands, each once, from start to exit."""

import shutil
from functools import partial
from pathlib import Path

from ridgeline import Gallery
from ridgeline.gallery.commits import commit
from ridgeline.gallery.folder import GalleryFolder
from ridgeline.gallery.view import GalleryView
from ridgeline.inputs.sources import Sources
from ridgeline.operations.preparing import prepare
from ridgeline_bench import processes
from ridgeline_bench.timings.clock import Clock
from ridgeline_bench.timings.samples import SEED, Samples
from ridgeline_schemas.requests import ExportFormat

FILES, SEGMENTS, PEOPLE = 2000, 1000, 20


def on_files(clock: Clock, samples: Samples) -> None:
    timed, at, many, people = partial(_timed, clock), samples.scratch, f"{FILES:,} prints", f"{PEOPLE} people as slaps"
    timed("", "--help")
    timed("", "demo")
    timed(many, "generate", at / "made", "--subjects", FILES // 4, "--seed", SEED)
    timed(f"{people}, twice", "generate", at / "kits", "--subjects", PEOPLE, "--slaps", "--seed", SEED)
    images, gallery = at / "made" / "images", at / "files"
    files = sorted(images.iterdir())
    timed(many, "pack", at / "packed", images)
    timed("2 prints", "verify", *files[:2])
    timed("2 prints", "inspect", *files[:2], "-o", at / "pair.png")
    timed("1 print", "classify", files[0])
    timed(many, "classify", images)
    timed("1 print", "ingest", at / "one", files[0])
    timed(many, "ingest", gallery, images)
    timed(f"{many}, all enrolled already", "ingest", gallery, images)
    timed(people, "ingest", at / "people", at / "kits" / "enrol.csv")
    timed(f"{people}, among them", "identify", at / "people", at / "kits" / "probe.csv")
    timed(f"{many}, among them", "identify", gallery, images)
    timed(many, "evaluate", at / "made" / "manifest.csv", "--logs", at / "logs")
    timed("that evaluation", "logs", at / "logs")
    timed(many, "dedup", gallery)
    timed(f"{many}, none new", "dedup", gallery, "--new")
    timed(f"the cases of {many}", "cases", gallery)
    timed(many, "migrate", gallery, "--again")
    timed(f"{many}, into 16", "divide", gallery, "--partitions", 16)
    for kind in ExportFormat:
        timed(f"{many}, as {kind}", "export", gallery, at / kind, "--format", kind)
    pieces = _in_pieces(at / "pieces", files[:SEGMENTS])
    timed(f"1 print among {SEGMENTS:,} segments", "identify", pieces, files[1])
    timed(f"{SEGMENTS:,} segments", "compact", pieces)


def on_gallery(clock: Clock, samples: Samples, gallery: Path) -> None:
    def timed(given: str, command: str, *arguments: object) -> None:
        _timed(clock, given, command, gallery, *arguments)

    first, second = samples.files(samples.pairs[0])
    timed("", "info")
    for name, images in samples.probes.items():
        timed(name, "identify", *samples.files(images), "--name-pattern", "{subject}_*")
    timed("5 prints", "ingest", *samples.files(samples.ten[:5]))
    timed("3 slaps", "enrol", "person", *samples.files(samples.kits[0]))
    timed("1 print", "enrol", "a", first, "--encounter", "first")
    timed("1 print", "verify", "--subject", "a", second)
    timed("1 print, a duplicate", "enrol", "b", second, "--encounter", "second", "--on-duplicate", "allow")
    timed("", "cases")
    [case], [stored] = Gallery(gallery).cases(subject="b"), Gallery(gallery).prints("a")
    timed("", "decide", case.case, "--different")
    timed("", "position", "a", "--print", stored.print_id, "--finger", 2)
    timed("", "move", "b", "--encounter", "second", "--to", "c")
    timed("", "merge", "a", "c")
    timed("1 subject", "export", samples.new_path(), "a")
    timed("1 subject", "delete", "a")
    timed("everyone, as CSV", "subjects", "--csv", samples.new_path())
    timed("adding one", "tokens", "--add", "timing", "--right", "search")
    timed("verified", "audit", "--verify")
    for command in ("audit", "rejections", "erasures", "check"):
        timed("", command)
    timed("", "backup", backup := samples.new_path())
    shutil.rmtree(backup)
    timed("a new subject", "erase", "person")
    timed("an early subject", "erase", next(Gallery(gallery).subjects()).subject)
    timed("", "compact")


def _timed(clock: Clock, given: str, *line: object) -> None:
    with clock.timing(str(line[0]), given):
        processes.ridgeline(*line)


def _in_pieces(path: Path, files: list[Path]) -> Path:
    """Build a gallery with a segment for each print, which no command would leave unmerged."""
    view = GalleryView(GalleryFolder(path))
    view.folder.create(None)
    with view.folder.workspace() as workspace:
        for share in Sources.open(files).split(1):
            commit(view, prepare(view, workspace, share))
    return path
