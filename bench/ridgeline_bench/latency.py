"""Single searches on one core, from image bytes to candidates, and what a gallery costs to hold, open and add to."""

import os
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from ridgeline import Gallery
from ridgeline.errors import BadPrintError
from ridgeline.generator.output import PrintSet
from ridgeline.inputs.captures import Capture
from ridgeline.inputs.images import decode, encode
from ridgeline.logs.writing import Row
from ridgeline_bench import processes
from ridgeline_bench.peer import nbis_extractor
from ridgeline_schemas.logs import STAGES
from ridgeline_schemas.requests import Effort

YARDSTICK_EVERY = 3  # searches
STRANGER = PrintSet(2_000_003, range(1), 1, range(1, 2))


def searches(
    path: Path, probes: Mapping[str, Sequence[Capture]], efforts: Sequence[Effort], yardstick: Sequence[Capture]
) -> list[Row]:
    """Time a search for each print of each named set of `probes`, with its position hidden."""
    return processes.on_one_core(_searches, path, probes, efforts, _for_nbis(yardstick))


def _for_nbis(prints: Sequence[Capture]) -> list[bytes]:
    """The prints as PNG, which nbis-py can read. Those that cannot be decoded are left out."""
    images = []
    for given in prints:
        with suppress(BadPrintError):
            images.append(given.read() if given.read().startswith(b"\x89PNG") else encode(decode(given.read()).pixels))
    return images


def costs(path: Path) -> Row:
    info = Gallery(path).info()
    with TemporaryDirectory(dir=path.parent) as scratch:
        (image := Path(scratch) / "stranger.png").write_bytes(next(iter(STRANGER.prints())).read())
        copy = processes.clone(path, Path(scratch) / "gallery")
        processes.ridgeline("identify", copy, image)
        for file in _files(copy):
            with file.open("rb") as opened:
                os.posix_fadvise(opened.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        from_disk, one_off = (processes.ridgeline("identify", copy, image, cores=1).seconds for _ in range(2))
        sizes = {
            f"{name}_bytes": sum(file.stat().st_size for file in copy.rglob(pattern))
            for name, pattern in (("index", "*.faiss"), ("template", "templates.arrow"))
        }
        private = processes.on_one_core(_private_bytes, copy, image)
        enrolment = processes.ridgeline("ingest", copy, image)
        written = sum(file.stat().st_size for file in _files(copy) if file.stat().st_nlink == 1)
    return sizes | {
        "prints": info.prints,
        "filler": info.filler,
        "segments": info.segments,
        "private_bytes": private,
        "one_off_seconds": one_off,
        "from_disk_seconds": from_disk,
        "enrol_seconds": enrolment.seconds,
        "enrol_bytes": written,
    }


def _files(gallery: Path) -> list[Path]:
    return [each for each in (gallery / "segments").rglob("*") if each.is_file()]


def _private_bytes(path: Path, image: Path) -> int:
    gallery = Gallery(path)
    gallery.identify(image)
    return processes.tree_bytes(os.getpid(), private=True)


def _searches(
    path: Path, probes: Mapping[str, Sequence[Capture]], efforts: Sequence[Effort], yardstick: Sequence[bytes]
) -> list[Row]:
    gallery = Gallery(path)
    gallery.identify(next(iter(STRANGER.prints())).read())  # Opening the gallery is measured apart.
    return [
        row | {"probes": name}
        for effort in efforts
        for name, prints in probes.items()
        for row in _search_each(gallery, prints, effort, yardstick)
    ]


def _search_each(
    gallery: Gallery, prints: Sequence[Capture], effort: Effort, yardstick: Sequence[bytes]
) -> Iterator[Row]:
    info, nbis = gallery.info(), nbis_extractor() if find_spec("nbis") else None
    for number, given in enumerate(prints):
        started = time.perf_counter()
        found = gallery.identify(given.read(), dpi=given.dpi, effort=effort)
        searched, yardstick_ms = time.perf_counter(), None
        if nbis and number % YARDSTICK_EVERY == 0:
            nbis(yardstick[number % len(yardstick)])
            yardstick_ms = 1000 * (time.perf_counter() - searched)
        yield {f"{stage}_ms": found.milliseconds.get(stage) for stage in STAGES} | {
            "prints": info.prints,
            "filler": info.filler,
            "effort": str(effort),
            "enrolled": bool(gallery.prints(given.subject)) if given.subject else False,
            "first": bool(found.candidates) and found.candidates[0].subject == given.subject,
            "matched": found.subject == given.subject,
            "wrong": any(each.match and each.subject != given.subject for each in found.candidates),
            "codes": found.searched.codes,
            "ms": 1000 * (searched - started),
            "yardstick_ms": yardstick_ms,
        }
