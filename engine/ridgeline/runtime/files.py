"""Files that survive a crash, their checksums, and locks that end with their process."""

import fcntl
import hashlib
import mmap
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import BinaryIO

import xxhash

from ridgeline.errors import RidgelineError

FileState = tuple[int, int, int] | None


def flush(*paths: Path) -> None:
    """Force files, or folders' lists of names, onto the disk."""
    for path in paths:
        handle = os.open(path, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)


def replace_file(path: Path, content: bytes) -> None:
    """Write a file atomically: after a crash it has its old content or the new."""
    partial = path.with_name(f"{path.name}.partial")
    partial.write_bytes(content)
    flush(partial)
    partial.replace(path)
    flush(path.parent)


def make_new_folder(folder: Path) -> None:
    """Make a folder, or check that it is empty: nothing writes over, or mixes with, what one holds."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if any(folder.iterdir()):
        raise RidgelineError(f"{folder} is not empty; name a new or empty folder")


def checksum(path: Path) -> str:
    """A file's XXH3-128, in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_128).hexdigest()


def mapped_checksum(path: Path) -> str:
    """The checksum of a file that is about to be searched. It is left in memory in large pages, which scan faster."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as mapped:
        with suppress(AttributeError, OSError):  # Only Linux has them, and not every build of it.
            mapped.madvise(mmap.MADV_HUGEPAGE)
        return xxhash.xxh3_128(mapped).hexdigest()


def file_state(path: Path | str) -> FileState:
    """What changes when a file is written to or replaced."""
    try:
        found = os.stat(path)  # noqa: PTH116  # Every search does this, and pathlib takes twice as long.
    except OSError:
        return None
    return found.st_ino, found.st_size, found.st_mtime_ns


def try_lock(file: BinaryIO, shared: bool = False) -> bool:
    """Lock an open file if that needs no wait, and return whether it did. The lock lasts until the file is closed."""
    try:
        fcntl.flock(file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


@contextmanager
def locked_file(path: Path, shared: bool = False, wait: bool = False, optional: bool = False) -> Iterator[None]:
    """Hold a lock on a file, which is made if need be. Unless it is to `wait`, it raises BlockingIOError if it cannot.

    An `optional` lock is done without where the file cannot be opened, as on a read-only disk.
    """
    with ExitStack() as stack:
        with suppress(OSError) if optional else nullcontext():
            file = stack.enter_context(path.open("a+b"))
            fcntl.flock(file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | (0 if wait else fcntl.LOCK_NB))
        yield
