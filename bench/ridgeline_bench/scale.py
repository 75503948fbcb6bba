"""The standard run: minex's fingers hidden in a crowd of generated ones, and that gallery padded with filler."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

from ridgeline import Gallery
from ridgeline.gallery import commits, merging
from ridgeline.gallery.folder import GalleryFolder
from ridgeline.gallery.snapshot import GalleryView
from ridgeline.generator.output import PrintSet
from ridgeline.inputs.shards import write_shard
from ridgeline.inputs.sources import Sources
from ridgeline.runtime.processors import available_processors
from ridgeline_bench import filler, latency, people, processes, service, sets, soak, throughput
from ridgeline_bench.results import Results
from ridgeline_bench.timings import Timings
from ridgeline_schemas.requests import Effort
from ridgeline_workers.cli.runner import CommandRunner
from ridgeline_workers.generation import generate_set

SEED, FINGERS = 11, 2
SIZES = (1000, 10_000, 250_000)  # besides minex alone, the whole crowd, and the largest
PROBES = 200


@dataclass
class Scale:
    """The parts of the standard run. What takes long to make is kept in `folder`, so a stopped run loses little."""

    folder: Path
    data: Path
    crowd: int  # generated prints
    most: int  # prints, with filler
    soak_seconds: float
    results: Results
    note: Callable[[str], None]

    def ingest(self) -> None:
        tenth = self._shards[: max(len(self._shards) // 10, 1)]
        runs = [(tenth, workers) for workers in throughput.core_counts()] + [(self._shards, available_processors())]
        for shards, workers in runs:
            self.note(f"ingesting {len(shards)} shards with {workers} workers")
            shutil.rmtree(scratch := self.folder / "ingested", ignore_errors=True)
            self.results.add("ingests", [throughput.ingest(scratch, shards, workers)])
        self._kept("gallery-crowd", lambda path: processes.clone(scratch, path))
        shutil.rmtree(scratch)

    def search(self) -> None:
        real = list(sets.open_set(self.data, "minex", "probe.csv"))
        generated = self._generated("second-impressions", range(PROBES // FINGERS), 2)
        probes = {
            "minex": real,
            "minex, mirrored": [replace(sets.mirrored(each), subject="") for each in real],
            "generated": list(Sources.open([generated])),
            "generated strangers": list(Sources.open([self._strangers]))[:PROBES],
        }
        for size in sorted({0, *(size for size in SIZES if size < self.most), self.crowd, self.most}):
            gallery = self.gallery(size)
            self.note(f"searching {Gallery(gallery).info().prints} prints")
            self.results.add("galleries", [latency.costs(gallery)])
            efforts = list(Effort) if size in (self.crowd, self.most) else [Effort.NORMAL]
            efforts.sort(key=Effort.NORMAL.__ne__)
            chosen = probes if size else {"minex": real}
            self.results.add("searches", latency.searches(gallery, chosen, efforts, real))

    def people(self) -> None:
        rows = people.people(self.gallery(self.most), self.data)
        self.results.add("people", (row | {"number": number} for number, row in enumerate(rows)))

    def batch(self) -> None:
        self.results.add("batches", throughput.batches(self.gallery(self.most), [self._strangers]))

    def dedup(self) -> None:
        """Of four fifths of the crowd, a hundredth enrol again under new ids."""
        subjects = range(self.crowd // FINGERS * 4 // 5)
        again = Sources.open([self._generated("planted", subjects[: max(len(subjects) // 100, 1)], 2)])
        write_shard(shard := self.folder / "planted.parquet", (replace(e, subject=f"{e.subject} again") for e in again))
        gallery = processes.clone(self._crowd_gallery, self.folder / "deduplicated")
        self._keep_subjects(gallery, len(subjects))
        Gallery(gallery).ingest(shard)
        planted = {frozenset((each.subject, f"{each.subject} again")) for each in again.labels()}
        self.results.add("dedups", [throughput.dedup(gallery, planted)])
        shutil.rmtree(gallery)

    def service(self) -> None:
        probes = list(Sources.open([self._strangers]))[:PROBES]
        self.results.add("services", service.speeds(self.gallery(self.most), probes))

    def soak(self) -> None:
        prints = list(Sources.open([self._strangers]))
        self.results.add("soaks", [soak.soak(self._crowd_gallery, prints, self.soak_seconds)])

    def timings(self) -> None:
        with TemporaryDirectory(dir=self.folder) as scratch:
            self.results.add("timings", Timings(Path(scratch), self.data, self._crowd_gallery, self._shards).rows())

    def gallery(self, size: int) -> Path:
        """minex's first impressions and this many others: generated prints as far as they go, and then filler."""

        def build(path: Path) -> None:
            self.note(f"building a gallery of {size}")
            processes.clone(self._crowd_gallery, path)
            self._keep_subjects(path, size // FINGERS)
            Gallery(path).ingest(self.data / "minex" / "enrol.csv")
            if size > self.crowd:
                filler.fill(GalleryFolder(path), size - Gallery(path).info().prints, CommandRunner())

        return self._kept(f"gallery-{size}", build)

    @cached_property
    def _shards(self) -> list[Path]:
        return sorted(self._generated("crowd", range(self.crowd // FINGERS), 1).iterdir())

    @property
    def _crowd_gallery(self) -> Path:
        return self._kept("gallery-crowd", lambda path: processes.ridgeline("ingest", path, *self._shards))

    @property
    def _strangers(self) -> Path:
        return self._generated("strangers", range(self.crowd, self.crowd + self.crowd // 25), 1, fingers=1)

    def _generated(self, name: str, subjects: range, impression: int, fingers: int = FINGERS) -> Path:
        def generate(path: Path) -> None:
            self.note(f"generating {name}")
            path.mkdir()
            generate_set(
                path, PrintSet(SEED, subjects, fingers, range(impression, impression + 1)), True, CommandRunner()
            )

        return self._kept(name, generate)

    def _keep_subjects(self, gallery: Path, count: int) -> None:
        view = GalleryView(GalleryFolder(gallery))
        subjects = sorted({each.subject for each in Sources.open(self._shards).labels()})
        commits.delete(view, subjects[count:])
        merging.purge(view)

    def _kept(self, name: str, make: Callable[[Path], object]) -> Path:
        path = self.folder / f"{self.crowd}-{name}"
        if not path.exists():
            shutil.rmtree(partial := self.folder / f"{name}.partial", ignore_errors=True)
            make(partial)
            partial.rename(path)
        return path
