"""From what a user names to runs of prints, without reading any image."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from ridgeline.errors import RidgelineError
from ridgeline.gallery.folder import GalleryFolder
from ridgeline.inputs.manifests import read_manifest
from ridgeline.inputs.prints import PrintInput, from_file, parse_dpi
from ridgeline.inputs.shards import ParquetRows

Run = list[PrintInput] | ParquetRows

MANIFESTS = {".csv", ".tsv", ".txt"}
SHARDS = {".parquet", ".pq"}
NOT_PRINTS = MANIFESTS | {".md", ".json", ".xml", ".log", ".ini", ".db", ".crc", ".xlsx"}
"""In a folder, these are passed over. Any other file is tried, and reported if it is not an image."""


class Sources:
    def __init__(self, paths: Iterable[str | os.PathLike[str]], dpi: float | None = None) -> None:
        dpi = parse_dpi(dpi)
        self._runs = [run for path in paths for run in _open(Path(path).absolute(), dpi)]

    def __len__(self) -> int:
        return sum(map(len, self._runs))

    def __iter__(self) -> Iterator[PrintInput]:
        return in_runs(self._runs)

    def split(self, size: int) -> Iterator[list[Run]]:
        """Shares of `size` prints, in order, small enough to send to a worker."""
        share: list[Run] = []
        room = size
        for run in self._runs:
            start = 0
            while part := run[start : start + room]:
                share.append(part)
                start, room = start + len(part), room - len(part)
                if not room:
                    yield share
                    share, room = [], size
        if share:
            yield share


def in_runs(runs: Sequence[Run]) -> Iterator[PrintInput]:
    return (each for run in runs for each in run)


def _open(path: Path, dpi: float | None) -> list[Run]:
    runs: list[Run]
    if not path.exists():
        raise RidgelineError(f"{path} does not exist")
    if path.suffix.lower() in MANIFESTS and path.is_file():
        runs = [list(read_manifest(path, dpi))]
    else:
        files = list(_files(path)) if path.is_dir() else [path]
        runs = [ParquetRows.whole(file, dpi) for file in files if file.suffix.lower() in SHARDS]
        runs.append([from_file(file, dpi) for file in files if file.suffix.lower() not in SHARDS])
    if not any(runs):
        raise RidgelineError(f"{path} holds no prints")
    return runs


def _files(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if path.name.startswith(".") or path.name in ("_SUCCESS", "__MACOSX"):
            continue
        if path.is_dir():
            leads_back_up = folder.resolve().is_relative_to(path.resolve())
            if not leads_back_up and not GalleryFolder(path).exists():
                yield from _files(path)
        elif path.suffix.lower() not in NOT_PRINTS:
            yield path
