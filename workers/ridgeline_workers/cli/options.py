"""Arguments and options that several commands take."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ridgeline.errors import RidgelineError

DEFAULT_LOGS = Path("ridgeline-logs")

GalleryPath = Annotated[Path, Argument(metavar="GALLERY", help="The gallery's folder.")]
SourcePaths = Annotated[
    list[Path], Argument(metavar="SOURCE...", help="Images, folders, CSV manifests or Parquet shards.")
]
NewFolder = Annotated[Path, Argument(metavar="FOLDER", help="A new or empty folder.")]
Json = Annotated[bool, Option("--json", help="Print only JSON lines.")]
Dpi = Annotated[float | None, Option(help="The resolution of prints whose manifest states none.")]
ModelName = Annotated[str, Option("--model", help="A built-in model, or a folder made by `train`.")]
Workers = Annotated[
    int | None, Option(min=0, help="Ray workers; 0 for none. By default, one a core if the job is large.")
]
Fpir = Annotated[float, Option(help="The share of strangers' searches that may end in a match.")]
AllClasses = Annotated[bool, Option("--all-classes", help="Search every class and finger position from the start.")]
Exhaustive = Annotated[bool, Option("--exhaustive", help="Use no index: re-rank every print exactly.")]
Seed = Annotated[int, Option(min=0, help="The same seed gives the same result.")]
LogsPath = Annotated[Path, Option("--logs", envvar="RIDGELINE_LOGS", help="The folder for evaluation logs.")]


def make_new_folder(folder: Path) -> None:
    """Commands never write over, or mix with, what a folder already holds."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if any(folder.iterdir()):
        raise RidgelineError(f"{folder} is not empty; name a new or empty folder")
