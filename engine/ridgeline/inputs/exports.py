"""An export as exchange files: one for each subject, and a manifest with what their records cannot say."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from ridgeline.inputs import minutiae, provenance
from ridgeline.inputs.captures import Capture
from ridgeline.inputs.exchange import ansi_nist, iso
from ridgeline.inputs.exchange.outgoing import outgoing
from ridgeline.runtime.parallel import slices
from ridgeline.runtime.tables import write_csv
from ridgeline_schemas.requests import ExportFormat

MANIFEST = "manifest.csv"
RECORDS_A_FILE = 50
_HEADER = ("path", "subject", "finger", "dpi", "encounter", provenance.COLUMN)
_FORMATS = {ExportFormat.AN2: ("an2", ansi_nist.write), ExportFormat.ISO_IMAGE: ("fir", iso.write)}

Exported = tuple[Capture, float]
"""A capture, and the resolution that it was read at."""


def write_exchange_files(folder: Path, people: Iterable[list[Exported]], kind: ExportFormat) -> int:
    """Returns the number of files, without the manifest. That appears last, so a stopped export has none."""
    files = 0

    def rows() -> Iterator[dict[str, object]]:
        nonlocal files
        for part, (suffix, content, some) in (each for person in people for each in enumerate(_files(person, kind))):
            path, files = _free_path(folder, some[0].subject, part, suffix), files + 1
            path.write_bytes(content)
            for given in some:
                labels = {"path": path.name, "dpi": given.dpi or "", provenance.COLUMN: provenance.describe(given)}
                yield vars(given) | labels

    write_csv(partial := folder / f"{MANIFEST}.partial", _HEADER, rows())
    partial.rename(folder / MANIFEST)
    return files


def manifest_in(folder: Path) -> Path | None:
    """A folder's manifest, if the folder is such an export."""
    if (path := folder / MANIFEST).is_file():
        with path.open("rb") as file:
            return path if provenance.COLUMN.encode() in file.readline(1000) else None
    return None


def _files(person: list[Exported], kind: ExportFormat) -> Iterator[tuple[str, bytes, list[Capture]]]:
    """Each file's suffix, content and captures. A minutiae template or a document is a file of its own, as it is."""
    suffixes = ["json" if e.document else "fmr" if minutiae.SIGNATURE.match(e.read()) else "" for e, _ in person]
    for some in slices([each for each, suffix in zip(person, suffixes, strict=True) if not suffix], RECORDS_A_FILE):
        (suffix, write), subject = _FORMATS[kind], some[0][0].subject
        numbered = [replace(given, record=number) for number, (given, _) in enumerate(some)]
        yield suffix, write(subject, [outgoing(*each) for each in some]), numbered
    yield from ((suffix, e.read(), [e]) for (e, _), suffix in zip(person, suffixes, strict=True) if suffix)


def _free_path(folder: Path, subject: str, part: int, suffix: str) -> Path:
    """A file is named for its subject if any file system can hold that name, and otherwise gets a hash of it too."""
    plain = re.sub(r"^[^0-9A-Za-z]|[^0-9A-Za-z_.-]", "_", subject)[:100]
    if plain == subject and not part and not (path := folder / f"{plain}.{suffix}").exists():
        return path
    return folder / f"{plain}~{hashlib.sha256(subject.encode()).hexdigest()[:16]}~{part + 1}.{suffix}"
