"""The time of every command, and of every API and HTTP call, on small and large inputs."""

import itertools
import shutil
import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import ridgeline
from ridgeline.errors import RidgelineError
from ridgeline.gallery.commits import commit
from ridgeline.gallery.folder import GalleryFolder
from ridgeline.gallery.view import GalleryView
from ridgeline.generator.output import PrintSet
from ridgeline.inputs.sources import Sources
from ridgeline.logs.writing import Row
from ridgeline.operations.preparing import prepare
from ridgeline.runtime.parallel import batches
from ridgeline_bench import processes
from ridgeline_bench.client import Client, serving
from ridgeline_schemas.requests import ExportFormat

SEED = 2027  # used for nothing else
FILES, SEGMENTS, REPEATS = 2000, 1000, 15

Timing = tuple[str, str, float]  # what, on which input, and the seconds


class Timings:
    def __init__(self, scratch: Path, data: Path, crowd_gallery: Path, crowd: list[Path]) -> None:
        self._scratch, self._crowd = scratch, crowd
        self._large = processes.clone(crowd_gallery, scratch / "large")
        self._size = f"{ridgeline.Gallery(self._large).info().prints:,} prints"
        self._rolled, self._card = data / "formats" / "card0003_07.bmp", data / "formats" / "type-4-tpcard.an2"
        self._images = scratch / "made" / "images"
        self._ten = [each.read() for each in PrintSet(SEED, range(FILES, FILES + 1), 10, range(1, 2)).prints()]
        people = range(FILES + 1, FILES + 1 + REPEATS)
        self._kits = list(batches((e.read() for e in PrintSet(SEED, people, 10, range(1, 2), slaps=True).prints()), 3))
        self._singles = [each.read() for each in PrintSet(SEED + 2, people, 1, range(1, 2)).prints()]

    def rows(self) -> Iterator[Row]:
        parts = {"command": self._commands, "Python": self._calls, "HTTP": self._requests}
        timed = ((interface, *each) for interface, part in parts.items() for each in part())
        for number, values in enumerate(timed):
            yield dict(zip(("number", "interface", "what", "input", "seconds"), (number, *values), strict=True))

    def _commands(self) -> Iterator[Timing]:
        def timed(label: str, *line: object) -> Timing:
            return str(line[0]), label, processes.ridgeline(*line).seconds

        at, large, size, many = self._scratch, self._large, self._size, f"{FILES:,} files"
        yield timed("", "--help")
        yield timed(f"{FILES:,} prints", "generate", at / "made", "--subjects", FILES // 4, "--seed", SEED)
        files = sorted(self._images.iterdir())
        yield timed(many, "pack", at / "packed", self._images)
        yield timed("1 file, new gallery", "ingest", at / "one", files[0])
        yield timed(f"5 files, into {size}", "ingest", large, *files[:10:2])
        yield timed(many, "ingest", at / "files", self._images)
        yield timed(f"{size}, all enrolled already", "ingest", large, *self._crowd)
        pieces = self._in_pieces(files[:SEGMENTS])
        galleries = {"1 print": at / "one", size: large, f"{SEGMENTS:,} segments": pieces}
        for name, gallery in galleries.items():
            yield timed(name, "info", gallery)
        for name, gallery in galleries.items():
            yield timed(f"1 print among {name}", "identify", gallery, files[1])
        yield timed(f"1000 dpi rolled print among {size}", "identify", large, self._rolled)
        yield timed(f"ten-print card among {size}", "identify", large, self._card)
        yield timed(
            "20 people as slaps, twice", "generate", at / "kits", "--subjects", 20, "--slaps", "--seed", SEED + 1
        )
        yield timed("20 people as slaps", "ingest", at / "people", at / "kits" / "enrol.csv", "--attribute", "list=a")
        yield timed(f"20 people as slaps among {size}", "identify", large, at / "kits" / "probe.csv")
        yield timed(f"{many} among {size}", "identify", large, self._images)
        yield timed("2 prints", "verify", *files[:2])
        yield timed("2 prints", "inspect", *files[:2], "-o", at / "pair.png")
        yield timed("1 print", "classify", files[0])
        yield timed(many, "classify", self._images)
        yield timed(many, "evaluate", at / "made" / "manifest.csv", "--logs", at / "logs")
        yield timed("that evaluation", "logs", at / "logs")
        yield timed(size, "rejections", large)
        yield timed(f"{FILES:,} prints", "dedup", at / "files")
        yield timed(f"{FILES:,} prints", "migrate", at / "files", "--again")
        yield timed(size, "check", large)
        someone = next(Sources.open(self._crowd).labels()).subject
        yield timed(f"1 print against a subject of {size}", "verify", large, "--subject", someone, files[0])
        yield timed(f"{FILES:,} prints' cases", "cases", at / "files")
        yield timed("1 case", "decide", at / "files", 1, "--different")
        yield timed(f"{FILES:,} prints, none new", "dedup", at / "files", "--new")
        yield timed(f"{FILES:,} prints, into 16", "divide", at / "files", "--partitions", 16)
        yield timed(f"1 print, {size}", "enrol", large, "newcomer", files[-1])
        yield timed(f"2 subjects of {size}", "merge", large, someone, "newcomer")
        yield timed(size, "subjects", large, "--csv", at / "subjects.csv")
        for kind in ExportFormat:
            yield timed(f"{FILES:,} prints, as {kind}", "export", at / "files", at / kind, "--format", kind)
        yield timed(size, "backup", large, at / "backup")
        shutil.rmtree(at / "backup")
        yield timed(size, "tokens", large, "--add", "timing", "--right", "search")
        yield timed(f"{size}, all entries", "audit", large)
        yield timed(f"{size}, verified", "audit", large, "--verify")
        yield timed(f"1 subject of {size}", "erase", large, files[0].stem)
        yield timed(f"1 subject of {size}", "delete", large, someone)
        yield timed(f"{size}, after that", "compact", large)
        yield timed(f"{SEGMENTS:,} segments", "compact", processes.clone(pieces, at / "merged"))
        yield timed("", "demo")

    def _calls(self) -> Iterator[Timing]:
        gallery, size = ridgeline.Gallery(self._large), self._size
        image, names = self._ten[0], [f"new {number}" for number in range(REPEATS)]
        slaps, own = self._kits[0], dict(zip(names, self._singles, strict=True))
        probes = {"1 stranger's print": image, "1000 dpi rolled print": self._rolled, "10 fingers": self._ten}
        for name, probe in (probes | {"3 slaps": slaps, "ten-print card": self._card}).items():
            yield "identify", f"{name} among {size}", _median(partial(gallery.identify, probe))  # type: ignore[arg-type]
        people = (
            partial(gallery.enrol, f"person {number}", kit, attributes={"list": "a"}, on_duplicate="allow")
            for number, kit in enumerate(self._kits)
        )
        yield "enrol", f"3 slaps, {size}", _median(*people)
        yield (
            "identify",
            f"1 print, where 150 of {size}",
            _median(partial(gallery.identify, image, where={"list": "a"})),
        )
        merges = (
            partial(gallery.merge, f"person {number + 1}", f"person {number}") for number in range(0, REPEATS - 1, 2)
        )
        yield "merge", f"2 people's slaps, {size}", statistics.median(map(_seconds, merges))
        for number in range(REPEATS):
            gallery.delete(f"person {number}")
        pieces = ridgeline.Gallery(self._scratch / "pieces")
        yield "identify", f"1 stranger's print among {SEGMENTS:,} segments", _median(partial(pieces.identify, image))
        yield "verify", "2 prints", _median(partial(ridgeline.verify, image, self._ten[1]))
        yield "classify", "1 print", _median(partial(ridgeline.classify, image))
        yield "info", size, _median(gallery.info)
        calls: dict[str, Callable[[str], object]] = {
            "enrol": lambda name: gallery.enrol(name, own[name], on_duplicate="allow"),
            "verify": lambda name: gallery.verify(name, own[name]),
            "prints": gallery.prints,
            "images": gallery.images,
            "identify_subject": gallery.identify_subject,
            "change_position": lambda name: gallery.change_position(name, gallery.prints(name)[0].print_id, 2),
            "cases": lambda name: gallery.cases(subject=name),
            "audit": lambda name: list(gallery.audit(name)),
            "delete": gallery.delete,
        }
        for what, call in calls.items():
            yield what, f"1 print, {size}", _median(*(partial(call, name) for name in names))

    def _requests(self) -> Iterator[Timing]:
        started = time.perf_counter()
        with serving(self._large) as server:
            yield "serve, until ready", self._size, time.perf_counter() - started
            ask, one = partial(_succeed, Client(server)), self._ten[:1]
            probes = {
                "1 stranger's print": one,
                "1000 dpi rolled print": [self._rolled.read_bytes()],
                "10 fingers": self._ten,
                "3 slaps": self._kits[0],
            }
            for name, images in probes.items():
                yield (
                    "POST /v1/identify",
                    f"{name} among {self._size}",
                    _median(partial(ask, "POST", "/v1/identify", images)),
                )
            yield "POST /v1/verify", "2 prints", _median(partial(ask, "POST", "/v1/verify", self._ten[:2]))
            for path in ("/healthz", "/readyz", "/metrics", "/v1/info", "/v1/subjects", "/v1/cases", "/v1/audit"):
                yield f"GET {path}", self._size, _median(partial(ask, "GET", path, []))
            ids = dict.fromkeys((f"http-{number}" for number in range(REPEATS)), "")
            for method, route, uploads in (
                ("POST", "/prints", True),
                ("GET", "", False),
                ("POST", "/verify", True),
                ("POST", "/identify", False),
                ("GET", "/prints/ID", False),
                ("GET", "/prints/ID/picture", False),
                ("POST", "/prints/ID/compare", True),
                ("DELETE", "", False),
            ):
                paths = (f"/v1/subjects/{name}{route.replace('ID', print_id)}" for name, print_id in ids.items())
                own = zip(paths, self._singles, strict=True)
                seconds = _median(*(partial(ask, method, path, [image] * uploads) for path, image in own))
                yield f"{method} /v1/subjects/S{route}", f"1 print, {self._size}", seconds
                if route == "/prints":
                    ids = {name: ask("GET", f"/v1/subjects/{name}", [])["prints"][0]["print_id"] for name in ids}

    def _in_pieces(self, files: list[Path]) -> Path:
        """Build a gallery with a segment for each print, which no command would leave unmerged."""
        view = GalleryView(GalleryFolder(self._scratch / "pieces"))
        view.folder.create(None)
        with view.folder.workspace() as workspace:
            for share in Sources.open(files).split(1):
                commit(view, prepare(view, workspace, share))
        return view.folder.path


def _median(*calls: Callable[[], object]) -> float:
    return statistics.median(map(_seconds, itertools.islice(itertools.cycle(calls), REPEATS)))


def _seconds(call: Callable[[], object]) -> float:
    started = time.perf_counter()
    call()
    return time.perf_counter() - started


def _succeed(client: Client, method: str, path: str, images: list[bytes]) -> Any:
    status, answer = client.ask(method, path, images)
    if status != 200:
        raise RidgelineError(f"{method} {path} answered {status}: {answer}")
    return answer
