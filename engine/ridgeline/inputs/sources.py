"""From what a user names to runs of prints, without reading any image."""

import os
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from ridgeline.errors import RidgelineError
from ridgeline.inputs import datasets, exports
from ridgeline.inputs.captures import Capture
from ridgeline.inputs.exchange import unpack, xml
from ridgeline.inputs.labels import Labeller, require_names_of_people
from ridgeline.inputs.manifests import read_manifest
from ridgeline.inputs.shards import ParquetRows
from ridgeline.prints.values import is_url, without_secrets
from ridgeline.runtime.parallel import batches
from ridgeline_schemas.catalogue import CATALOGUE_FILE, MODELS_FOLDER

Run = list[Capture] | ParquetRows

MANIFESTS = {".csv", ".tsv", ".txt"}
NOT_PRINTS = MANIFESTS | {".md", ".json", ".xml", ".log", ".ini", ".db", ".crc", ".xlsx"}
"""In a folder, these are passed over. Any other file is tried, and reported if it is not an image."""
NOT_DATA = {"_SUCCESS", "_temporary", "_metadata", "_common_metadata", "__MACOSX"}
FOOTERS_AT_ONCE = 16  # At a URL, each is a wait for the network.


@dataclass(frozen=True)
class Sources:
    """The prints that a user named. Its length counts files and table rows; an exchange file may hold several."""

    runs: list[Run]

    @classmethod
    def open(cls, paths: Iterable[str | os.PathLike[str]], labeller: Labeller | None = None) -> Sources:
        """List files, folders, manifests and Parquet data sets. The last may be given by URL."""
        labeller = labeller or Labeller()
        runs = [run for path in paths for run in _open(path, labeller)]
        if labeller.checks_file_names:
            require_names_of_people(
                cls([run for run in runs if isinstance(run, list) or not run.has_subjects]).labels()
            )
        return cls(runs)

    def __len__(self) -> int:
        return sum(map(len, self.runs))

    def __iter__(self) -> Iterator[Capture]:
        return (each for row in self.rows() for each in unpack(row))

    def rows(self) -> Iterator[Capture]:
        return (row for run in self.runs for row in run)

    def labels(self) -> Iterator[Capture]:
        """The rows, quickly, for all but their images."""
        return (row for run in self.runs for row in (run.without_images() if isinstance(run, ParquetRows) else run))

    def read_in_shares(self, size: int) -> Iterator[Sources]:
        """Cut it into small shares, reading shards here, because a worker would read a whole row group for each."""
        return (Sources([rows]) for rows in batches(self.rows(), size))

    def split(self, size: int) -> Iterator[Sources]:
        """Shares of `size` rows, in order, which workers read for themselves."""
        share: list[Run] = []
        room = size
        for run in self.runs:
            start = 0
            while part := run[start : start + room]:
                share.append(part)
                start, room = start + len(part), room - len(part)
                if not room:
                    yield Sources(share)
                    share, room = [], size
        if share:
            yield Sources(share)


def _open(location: str | os.PathLike[str], labeller: Labeller) -> list[Run]:
    runs: list[Run]
    path = Path(location).absolute()
    if is_url(location):
        runs = _shards(datasets.at_url(str(location)), labeller)
    elif not path.exists():
        raise RidgelineError(f"{path} does not exist")
    elif path.suffix.lower() in MANIFESTS and path.is_file():
        runs = [list(read_manifest(path, labeller))]
    elif manifest := exports.manifest_in(path):
        runs = [list(read_manifest(manifest, labeller))]
    else:
        files = list(_files(path)) if path.is_dir() else [path]
        parquet = [file for file in files if file.suffix.lower() in datasets.SUFFIXES]
        data = [
            str(file) for file in parquet if file == path or datasets.is_data(PurePosixPath(file.relative_to(path)))
        ]
        runs = _shards(datasets.partitioned(data), labeller) if data else []
        runs.append([labeller.file(file) for file in files if file.suffix.lower() not in datasets.SUFFIXES])
    if not any(runs):
        raise RidgelineError(f"{without_secrets(str(location))} holds no prints")
    return runs


def _shards(files: list[datasets.ParquetFile], labeller: Labeller) -> list[Run]:
    with ThreadPoolExecutor(FOOTERS_AT_ONCE) as threads:
        return list(threads.map(lambda file: ParquetRows.whole(file, labeller), files))


def _files(folder: Path) -> Iterator[Path]:
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        path = folder / entry.name
        if entry.name.startswith(".") or entry.name in NOT_DATA:
            continue
        if entry.is_dir():
            leads_back_up = folder.resolve().is_relative_to(path.resolve())
            if not leads_back_up and not all((path / name).exists() for name in (CATALOGUE_FILE, MODELS_FOLDER)):
                yield from _files(path)
        elif path.suffix.lower() not in NOT_PRINTS or (path.suffix.lower() == ".xml" and xml.is_transaction(path)):
            yield path
