"""Arguments and options that several commands take."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from ridgeline.errors import RidgelineError
from ridgeline_schemas.requests import Effort
from ridgeline_workers.cli.runner import CommandRunner

if TYPE_CHECKING:
    from ridgeline.inputs.labels import Labeller
    from ridgeline.inputs.sources import Sources
    from ridgeline.model.files import Model
    from ridgeline.operations.galleries import OpenGallery

DEFAULT_LOGS = Path("ridgeline-logs")

GalleryPath = Annotated[Path, Argument(metavar="GALLERY", help="The gallery's folder.")]
SourcePaths = Annotated[
    list[str],
    Argument(metavar="SOURCE...", help="Images, exchange files, folders, CSV manifests, or Parquet, also at a URL."),
]
NewFolder = Annotated[Path, Argument(metavar="FOLDER", help="A new or empty folder.")]
Json = Annotated[bool, Option("--json", help="Print only JSON lines.")]
Dpi = Annotated[float | None, Option(help="The resolution of prints whose manifest states none.")]
NamePattern = Annotated[
    str | None, Option(metavar="PATTERN", help="Read labels from file names, as in '{subject}_{finger}_*'.")
]
Columns = Annotated[
    list[str] | None,
    Option("--column", metavar="OURS=THEIRS", help="A column's name in your files, as in subject=person_id; repeat."),
]
Attributes = Annotated[
    list[str] | None,
    Option("--attribute", metavar="COLUMN", help="Keep this column with the prints, or KEY=VALUE with all; repeat."),
]
RayAddress = Annotated[
    str | None, Option(metavar="HOST:PORT", help="Use this Ray cluster. Its nodes must see the same paths.")
]
SearchEffort = Annotated[Effort, Option("--effort", help="How hard to look. Scores and thresholds stay the same.")]
ModelName = Annotated[str, Option("--model", help="A built-in model, or a folder made by `train`.")]
Workers = Annotated[
    int | None,
    Option(min=0, help="Ray workers; 0 works in this process. By default, all cores, on Ray if the job is large."),
]
Processes = Annotated[int | None, Option(min=0, help="Processes. By default, one a core if the job is large.")]
Fpir = Annotated[float, Option(help="The share of strangers' searches that may end in a match.")]
AllClasses = Annotated[bool, Option("--all-classes", help="Scan the unlikely classes as closely as the likely ones.")]
Create = Annotated[bool, Option("--create", help="Make the gallery if it does not exist.")]
Exhaustive = Annotated[bool, Option("--exhaustive", help="Use no index: re-rank every print exactly.")]
Seed = Annotated[int, Option(min=0, help="The same seed gives the same result.")]
LogsPath = Annotated[Path, Option("--logs", envvar="RIDGELINE_LOGS", help="The folder for evaluation logs.")]


def labeller(
    dpi: float | None,
    name_pattern: str | None,
    columns: list[str] | None,
    enrolling: bool = False,
    attributes: list[str] | None = None,
) -> Labeller:
    from ridgeline.inputs.labels import Labeller

    renamed = {ours: theirs for ours, _, theirs in (each.partition("=") for each in columns or ())}
    if not all(renamed.values()):
        raise RidgelineError("--column takes OURS=THEIRS, as in --column subject=person_id")
    return Labeller(dpi, name_pattern, renamed, enrolling, attributes or ())


def open_sources(paths: list[str], labels: Labeller | None = None) -> Sources:
    from ridgeline.inputs.sources import Sources

    return Sources.open(paths, labels)


def open_gallery(
    path: Path, command: str = "", sources: Sequence[Path | str] = (), runner: CommandRunner | None = None
) -> OpenGallery:
    """Open a gallery for a command. `command` and `sources` are for the logs."""
    from ridgeline.ledger.entries import Actor
    from ridgeline.operations.galleries import OpenGallery

    return OpenGallery(path, runner or CommandRunner(), command, sources, actor=Actor(interface="command"))


def model(name: str) -> Model:
    from ridgeline.model.files import Model

    return Model.find(name)
