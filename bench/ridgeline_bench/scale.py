"""The standard run: minex's fingers hidden in a crowd of generated ones, and that gallery padded with filler."""

import shutil
import statistics
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from ridgeline import Gallery
from ridgeline.gallery import commits, merging
from ridgeline.gallery.folder import GalleryFolder
from ridgeline.gallery.view import GalleryView
from ridgeline.generator.output import PrintSet
from ridgeline.inputs.captures import Capture
from ridgeline.inputs.sources import Sources
from ridgeline.model.files import Model
from ridgeline.model.loaded import load_model
from ridgeline.runtime.parallel import slices
from ridgeline.runtime.processors import available_processors
from ridgeline_bench import (
    crowd,
    filler,
    latency,
    partitions,
    people,
    processes,
    recall,
    registry,
    service,
    sets,
    soak,
    throughput,
    timings,
)
from ridgeline_bench.results import Results
from ridgeline_bench.searches import RUNNER
from ridgeline_schemas.requests import Effort
from ridgeline_workers.cli.runner import CommandRunner
from ridgeline_workers.generation import generate_set

SEED, FINGERS = 11, 2
SIZES = (1000, 10_000)  # besides minex alone, the whole crowd, and those with filler
GROWTH = (0.4, 1)  # times the largest gallery of the other parts; the very largest follows
PROBES, PARTITIONS = 200, 16
PLANTED = 25  # One of so many generated people comes again.
NATIONS = (10**6, 10**7, 10**8)  # prints


@dataclass
class Scale:
    """The parts of the standard run. What takes long to make is kept in `folder`, so a stopped run loses little."""

    folder: Path
    data: Path
    extracted: int  # generated prints, in the crowd
    persons: int  # generated people of ten fingers, for `dedup` and `recall`
    most: int  # prints, with filler
    largest: int  # the same, for `growth` alone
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
        for size in sorted({0, *(size for size in SIZES if size < self.most), self.extracted, self.most}):
            gallery = self.gallery(size)
            self.note(f"searching {Gallery(gallery).info().prints} prints")
            self.results.add("galleries", [latency.costs(gallery)])
            efforts = list(Effort) if size in (self.extracted, self.most) else [Effort.NORMAL]
            efforts.sort(key=Effort.NORMAL.__ne__)
            chosen = probes if size else {"minex": real}
            self.results.add("searches", latency.searches(gallery, chosen, efforts, real))

    def people(self) -> None:
        rows = people.people(self.gallery(self.most), self.data)
        self.results.add("people", (row | {"number": number} for number, row in enumerate(rows)))

    def batch(self) -> None:
        self.results.add("batches", throughput.batches(self.gallery(self.most), [self._strangers]))

    def dedup(self) -> None:
        """Of the people of ten fingers, some enrol again under new ids."""
        again = [(f"{subject} again", each) for subject, each in self._second_impressions]
        gallery, planted = processes.clone(self._people_gallery, self.folder / "deduplicated"), self.folder / "planted"
        crowd.write(planted, again)
        crowd.enrol_files(gallery, [planted], RUNNER)
        pairs = {frozenset((subject, subject.removesuffix(" again"))) for subject, _ in again}
        self.results.add("dedups", [throughput.dedup(gallery, pairs)])
        shutil.rmtree(gallery)

    def recall(self) -> None:
        """The estimate for real prints, and the same method's for the generated people beside what is measured."""
        loaded = load_model(Model.find())
        pairs = recall.mated(loaded, sets.mated_pairs(self.data, self.folder, RUNNER))
        sample = self._kept("gallery-real", lambda path: crowd.enrol(path, self._real_strangers))
        cases = [(prints, Effort.NORMAL) for prints in NATIONS] + [(NATIONS[0], e) for e in Effort if e != "normal"]
        rows = recall.estimate(GalleryView(GalleryFolder(sample)), pairs, cases, filler.MINUTIAE)
        self.results.add("recalls", (row | {"kind": "real"} for row in rows))

        files, whole = self._people_files, GalleryView(GalleryFolder(self._people_gallery))
        held = {
            (subject, each.finger): each
            for path in files[: len(files) // PLANTED + 1]
            for subject, each in crowd.read(path)
        }
        probes = ((s, each, held[s, each.finger]) for s, each in self._second_impressions if (s, each.finger) in held)
        pairs, prints = recall.mated(loaded, probes), whole.folder.totals().prints
        tenth = self._kept(
            f"gallery-tenth-{self.persons}", lambda path: crowd.enrol_files(path, files[-len(files) // 10 :], RUNNER)
        )
        minutiae = statistics.mean(len(each.template.all_anchors) for each in held.values())
        for row in recall.estimate(GalleryView(GalleryFolder(tenth)), pairs, [(prints, e) for e in Effort], minutiae):
            measured = recall.measure(whole, pairs, row["effort"])
            self.results.add("recalls", [row | {"kind": "generated", "measured_lost": measured}])

    def growth(self) -> None:
        hands = [[each for _, each in crowd.extract(person)] for person in self._real_hands]
        for size in self._filled:
            costs = partitions.costs(self.gallery(size), hands, 10 * NATIONS[-1])
            self.results.add("growths", [costs | partitions.router_costs(self.gallery(size), hands)])

    def partitions(self) -> None:
        self.results.add("divisions", partitions.divided(self.gallery(self.most), PARTITIONS, self._real_hands[:10]))

    def service(self) -> None:
        probes = list(Sources.open([self._strangers]))[:PROBES]
        self.results.add("services", service.speeds(self.gallery(self.most), probes))

    def registry(self) -> None:
        """The people are sd4's pairs of prints, one or ten to a person."""
        by_finger = defaultdict(list)
        for each in sets.open_set(self.data, "sd4"):
            by_finger[each.finger_name].append(replace(each, image=each.read()))
        pairs, gallery = [each for each in by_finger.values() if len(each) == 2], self.gallery(self.most)
        for fingers in (1, 10):
            hands = [
                [[replace(pair[side], finger=n) for n, pair in enumerate(some, 1)] for side in (0, 1)]
                for some in slices(pairs[: 10 * min(len(pairs) // 10, 6 * fingers)], fingers)
            ]
            self.results.add("registries", [registry.costs(gallery, [(first, second) for first, second in hands])])
        self.results.add(
            "enrolments", registry.enrolment_rates(gallery, list(Sources.open([self._strangers]))[:PROBES])
        )

    def soak(self) -> None:
        prints = list(Sources.open([self._strangers]))
        self.results.add("soaks", [soak.soak(self._crowd_gallery, prints, self.soak_seconds)])

    def timings(self) -> None:
        self.results.add("timings", timings.on_files(self.folder, self.data))
        galleries = [self.gallery(size) for size in sorted({self.extracted, self.most})]
        self.results.add("calls", timings.on_galleries(galleries, self.data))

    def gallery(self, size: int) -> Path:
        """minex's first impressions and this many others: generated prints as far as they go, and then filler."""

        def build(path: Path) -> None:
            self.note(f"building a gallery of {size}")
            if size > self.extracted:
                processes.clone(
                    self.gallery(max(each for each in (self.extracted, *self._filled) if each < size)), path
                )
                filler.fill(GalleryFolder(path), size - Gallery(path).info().prints, RUNNER, self._real_strangers)
            else:
                processes.clone(self._crowd_gallery, path)
                self._keep_subjects(path, size // FINGERS)
                Gallery(path).ingest(self.data / "minex" / "enrol.csv")

        return self._kept(f"gallery-{size}", build)

    @cached_property
    def _real_hands(self) -> list[list[Capture]]:
        """Strangers of ten fingers: minex's second impressions, mirrored."""
        real = [sets.mirrored(each) for each in sets.open_set(self.data, "minex", "probe.csv")]
        hands = (hand for hand in slices(real, 10) if len(hand) == 10)
        return [[replace(each, finger=number) for number, each in enumerate(hand, 1)] for hand in hands]

    @property
    def _people_files(self) -> list[Path]:
        return crowd.generated_people(self.folder / "people", self.persons, 1, RUNNER)

    @property
    def _second_impressions(self) -> list[crowd.Member]:
        files = crowd.generated_people(self.folder / "people", max(self.persons // PLANTED, 2), 2, RUNNER)
        return [each for path in files for each in crowd.read(path)]

    @property
    def _people_gallery(self) -> Path:
        return self._kept(
            f"gallery-people-{self.persons}", lambda path: crowd.enrol_files(path, self._people_files, RUNNER)
        )

    @property
    def _filled(self) -> list[int]:
        return sorted({self.largest, *(max(round(times * self.most), self.extracted) for times in GROWTH)})

    @cached_property
    def _real_strangers(self) -> list[crowd.Member]:
        """socofing, and the mirror images of that and of sd4. minex is left out, since the probes are its."""

        def captures() -> Iterator[Capture]:
            yield from sets.open_set(self.data, "socofing")
            for name in ("socofing", "sd4"):
                yield from map(sets.mirrored, sets.open_set(self.data, name))

        prints = crowd.extract_sets(self.folder / "real-strangers.parquet", captures(), RUNNER)
        return [(f"stranger {number}", each) for number, (_, each) in enumerate(prints)]

    @cached_property
    def _shards(self) -> list[Path]:
        return sorted(self._generated("crowd", range(self.extracted // FINGERS), 1).iterdir())

    @property
    def _crowd_gallery(self) -> Path:
        return self._kept("gallery-crowd", lambda path: processes.ridgeline("ingest", path, *self._shards))

    @property
    def _strangers(self) -> Path:
        return self._generated("strangers", range(self.extracted, self.extracted + self.extracted // 20), 1, fingers=1)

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
        path = self.folder / f"{self.extracted}-{name}"
        if not path.exists():
            shutil.rmtree(partial := self.folder / f"{name}.partial", ignore_errors=True)
            make(partial)
            partial.rename(path)
        return path
