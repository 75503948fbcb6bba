"""A partition's folder: its catalogue, segments and locks."""

import json
import os
import uuid
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import asdict, replace
from pathlib import Path

from pydantic import TypeAdapter

from ridgeline.errors import GalleryError
from ridgeline.runtime.files import flush, locked_file, replace_file, try_lock
from ridgeline_schemas.catalogue import CATALOGUE_FILE, FORMAT, OLDEST_FORMAT, Catalogue

COMMIT_LOCK, MERGE_LOCK = "commit.lock", "merge.lock"
_CATALOGUE = TypeAdapter(Catalogue)


class PartitionFolder:
    _WITHOUT_CATALOGUE = "is missing or damaged"

    def __init__(self, path: Path) -> None:
        self.path, self.segments, self.retired = path, path / "segments", path / "retired"
        self._catalogue_file = path / CATALOGUE_FILE
        self._last: tuple[bytes, Catalogue] | None = None

    def lock(self, name: str = COMMIT_LOCK, wait: bool = True, shared: bool = False) -> AbstractContextManager[None]:
        """Hold one of the locks, as flock(1) would. Unless it is to `wait`, it may raise BlockingIOError."""
        return locked_file(self.path / name, shared, wait)

    @contextmanager
    def reading(self) -> Iterator[Catalogue]:
        """The current catalogue. No file that it names is removed until the block ends. This never waits."""
        path = self._catalogue_file
        while True:
            try:
                file = path.open("rb", buffering=0)
            except FileNotFoundError, NotADirectoryError:
                raise GalleryError(f"{self.path} {self._WITHOUT_CATALOGUE}: it has no {CATALOGUE_FILE}") from None
            with file:
                # If a commit came between the opening and the lock, a sweep may have too.
                if try_lock(file, shared=True) and os.path.samestat(os.fstat(file.fileno()), path.stat()):
                    content, last = file.read(), self._last
                    if not last or last[0] != content:
                        last = self._last = content, parse_catalogue(path, content)
                    yield last[1]
                    return

    def catalogue(self) -> Catalogue:
        with self.reading() as catalogue:
            return catalogue

    def publish(self, catalogue: Catalogue) -> None:
        """Replace the catalogue atomically. The caller holds the commit lock, and has flushed all that it names."""
        path, fields = self._catalogue_file, asdict(replace(catalogue, format=FORMAT))
        if path.exists():
            self.retired.mkdir(exist_ok=True)
            (self.retired / uuid.uuid4().hex).hardlink_to(path)  # Its readers' locks can be seen there.
        replace_file(path, json.dumps(fields | {"crc32": _crc(fields)}).encode())

    def admit(self, *finished: Path) -> None:
        """Move finished segments or partitions in. The caller holds the commit lock until it has published."""
        if not self.segments.exists():
            self.segments.mkdir()
            flush(self.path)
        for each in finished:
            each.rename(self.segments / each.name)
        flush(self.segments)


def parse_catalogue(path: Path, content: bytes) -> Catalogue:
    try:
        stored = json.loads(content)
        if stored["format"] > FORMAT:
            raise GalleryError(
                f"{path.parent} has format {stored['format']}, from a newer Ridgeline; this one reads up to {FORMAT}"
            )
        if stored["format"] < OLDEST_FORMAT or any(path.parent.glob("images/*.parquet")):
            raise GalleryError(
                f"{path.parent} has files of format 1; run `ridgeline migrate --again` on it with Ridgeline 0.1.0 first"
            )
        if stored.pop("crc32") != _crc(stored):
            raise ValueError("its checksum is wrong")
        return _CATALOGUE.validate_python(stored)
    except (ValueError, KeyError, TypeError) as error:
        raise GalleryError(f"{path} is damaged: {error}") from None


def _crc(fields: dict[str, object]) -> int:
    return zlib.crc32(json.dumps(fields).encode())
