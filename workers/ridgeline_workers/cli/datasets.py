"""Commands that write sets of prints: generate and pack."""

from typing import Annotated

from typer import Option

from ridgeline.prints.values import printable
from ridgeline.runtime.files import make_new_folder
from ridgeline_workers.cli import options, output
from ridgeline_workers.cli.application import finish
from ridgeline_workers.cli.runner import CommandRunner


def generate(
    folder: options.NewFolder,
    subjects: Annotated[int, Option(min=1)] = 100,
    fingers: Annotated[int, Option(min=1, max=10, help="Of each subject, index fingers first.")] = 2,
    impressions: Annotated[int, Option(min=1, help="Of each finger.")] = 2,
    first_subject: Annotated[int, Option(min=0, help="The number to start at, to add people to an earlier set.")] = 0,
    first_impression: Annotated[
        int, Option(min=1, help="The number to start at, for new impressions of the same fingers.")
    ] = 1,
    parquet: Annotated[
        bool, Option("--parquet", help="Write Parquet shards in place of images and manifests.")
    ] = False,
    slaps: Annotated[
        bool, Option("--slaps", help="Make two slaps and the thumbs, in place of single fingers.")
    ] = False,
    seed: options.Seed = 0,
    workers: options.Workers = None,
    as_json: options.Json = False,
) -> None:
    """Make up labelled prints."""
    from ridgeline.generator.output import PrintSet
    from ridgeline_workers.generation import generate_set

    make_new_folder(folder)
    order = PrintSet(
        seed,
        range(first_subject, first_subject + subjects),
        fingers,
        range(first_impression, first_impression + impressions),
        slaps,
    )
    generate_set(folder, order, parquet, CommandRunner(workers))
    output.record({"subjects": subjects, "prints": len(order), "folder": printable(folder)}, as_json)


def pack(
    folder: options.NewFolder,
    sources: options.SourcePaths,
    dpi: options.Dpi = None,
    name_pattern: options.NamePattern = None,
    column: options.Columns = None,
    attribute: options.Attributes = None,
    shard_rows: Annotated[int, Option(min=1, help="Prints in a shard.")] = 1000,
    as_json: options.Json = False,
) -> None:
    """Pack images, folders or manifests into Parquet shards in FOLDER."""
    from ridgeline.inputs import packing

    labels = options.labeller(dpi, name_pattern, column, enrolling=True, attributes=attribute)
    prints = options.open_sources(sources, labels)
    make_new_folder(folder)
    rows = CommandRunner().track(prints.rows(), len(prints), "packing")
    shards, rejections = packing.pack(rows, folder, shard_rows, labels.attribute_keys)
    output.note_rejections(rejections)
    output.record({"packed": len(prints) - len(rejections), "rejected": len(rejections), "shards": shards}, as_json)
    finish(rejections)
