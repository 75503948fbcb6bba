"""Finding the Parquet files of a data set, on a disk or at a URL, and the columns that their folders' names hold."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import unquote

import pyarrow as pa

from ridgeline.errors import RidgelineError
from ridgeline.prints.values import printable, without_secrets

SUFFIXES = {".parquet", ".pq"}


@dataclass(frozen=True)
class ParquetFile:
    name: str  # for messages and records
    fragment: Any  # pyarrow.dataset's, which any process can open
    partition: dict[str, str | None]  # from folders such as subject=007; always text, so that 007 is not 7


def is_data(path: PurePosixPath) -> bool:
    """Whether a file, named from its data set's root, belongs to it. Writers mark unfinished work with _ or a dot."""
    return path.suffix.lower() in SUFFIXES and not any(part.startswith(("_", ".")) for part in path.parts)


def at_url(url: str) -> list[ParquetFile]:
    """The one file, or every file of the folder, at a URL such as s3://bucket/prints."""
    from pyarrow import fs

    try:
        system, root = fs.FileSystem.from_uri(url)
        found = system.get_file_info(root)
        if found.type == fs.FileType.NotFound:
            raise FileNotFoundError("it does not exist")
        listed = [] if found.is_file else system.get_file_info(fs.FileSelector(root, recursive=True))
    except (pa.ArrowException, OSError, ValueError, ImportError) as error:
        cause = re.sub(r"\S+://[^\s']+", lambda each: without_secrets(each[0]), str(error))
        raise RidgelineError(f"{without_secrets(url)} cannot be read: {cause}") from None
    paths = sorted(each.path for each in listed if each.is_file and is_data(PurePosixPath(each.path).relative_to(root)))
    if not (paths or found.is_file):
        raise RidgelineError(f"{without_secrets(url)} holds no Parquet files, and nothing else is read from a URL")
    return partitioned(paths or [root], system, url.partition("://")[0] + "://")


def partitioned(paths: Sequence[str], system: Any = None, scheme: str = "") -> list[ParquetFile]:
    """These files of a pyarrow file system, by default the local one, each with its Hive partition."""
    from pyarrow import dataset  # Only those who read Parquet wait for it.

    folders = {folder for path in paths for folder in path.split("/")[:-1] if "=" in folder}
    keys = pa.schema([(key, pa.string()) for key in sorted({unquote(each.partition("=")[0]) for each in folders})])
    hive = dataset.partitioning(keys, flavor="hive")
    try:
        fragments = dataset.dataset(list(paths), keys, "parquet", system, hive).get_fragments()
        return [
            ParquetFile(scheme + printable(each.path), each, dataset.get_partition_keys(each.partition_expression))
            for each in fragments
        ]
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise RidgelineError(f"the Parquet files cannot be read: {error}") from None
