"""Writing files so that they survive a crash."""

import hashlib
import os
from pathlib import Path


def flush(*paths: Path) -> None:
    """Force files, or folders' lists of names, onto the disk."""
    for path in paths:
        handle = os.open(path, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
