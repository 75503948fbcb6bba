"""Crowds: many extracted prints, kept without their images, from which galleries are built in seconds."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ridgeline.gallery.commits import PreparedSegment, commit
from ridgeline.gallery.draft import capture_id
from ridgeline.gallery.folder import GalleryFolder
from ridgeline.gallery.sorting import new_draft
from ridgeline.gallery.view import GalleryView
from ridgeline.generator.population import generate
from ridgeline.inputs.captures import Capture
from ridgeline.inputs.images import encode
from ridgeline.model.files import Model
from ridgeline.model.loaded import load_model
from ridgeline.operations.committing import commit_shares
from ridgeline.prints.features import Features
from ridgeline.prints.geometry import DPI
from ridgeline.prints.positions import other_hand
from ridgeline.prints.template import Template
from ridgeline.runtime.parallel import Runner, slices

SEED = 12
PEOPLE_A_FILE, FILES_A_SHARE = 50, 10

Member = tuple[str, Features]
"""A print, with its subject."""


def generated_people(folder: Path, people: int, impression: int, runner: Runner) -> list[Path]:
    """Files of people of ten fingers. Half are the mirror images of the others, which saves time and are strangers."""
    folder.mkdir(exist_ok=True)
    shares = list(slices(range(people // 2), PEOPLE_A_FILE))
    with runner.pool(10 * people) as pool:
        return list(runner.track(pool.map(partial(_generate, folder, impression), shares), len(shares), "generating"))


def extract(captures: Iterable[Capture], model: Model | None = None) -> list[Member]:
    """The usable prints of these captures."""
    captures = list(captures)
    found = zip(captures, load_model(model or Model.find()).extractor.extract_all(captures), strict=True)
    return [(given.subject, each) for given, prints in found for each in prints if isinstance(each, Features)]


def extract_sets(path: Path, captures: Iterable[Capture], runner: Runner) -> list[Member]:
    """The same on all cores, kept in a file for later runs."""
    if not path.exists():
        captures = list(captures)
        with runner.pool(len(captures)) as pool:
            write(path, chain(*pool.map(extract, slices(captures, 100))))
    return list(read(path))


def enrol(path: Path, members: list[Member]) -> GalleryView:
    """A new gallery of these prints, in one segment."""
    (view := GalleryView(GalleryFolder(path))).folder.create(None)
    with view.folder.workspace() as workspace:
        commit(view, _prepare(view, workspace, members))
    return view


def enrol_files(path: Path, files: list[Path], runner: Runner) -> GalleryView:
    """Enrol the prints of these files, making the gallery if need be."""
    (view := GalleryView(GalleryFolder(path))).folder.create(None)
    with runner.pool(PEOPLE_A_FILE * len(files)) as pool:
        list(commit_shares(view, pool, _prepare_files, slices(files, FILES_A_SHARE)))
    return view


def write(path: Path, members: Iterable[Member]) -> None:
    rows = [
        vars(each) | {"subject": subject, "template": each.template.stored, "probabilities": list(each.probabilities)}
        for subject, each in members
    ]
    pq.write_table(pa.Table.from_pylist(rows).drop_columns("box"), unfinished := path.with_suffix(".partial"))
    unfinished.rename(path)


def read(path: Path) -> Iterator[Member]:
    for row in pq.read_table(path).to_pylist():
        row |= {"template": Template.load(row["template"]), "probabilities": np.array(row["probabilities"])}
        yield row.pop("subject"), Features(**row)


def _prepare_files(view: GalleryView, workspace: Path, files: list[Path]) -> PreparedSegment:
    return _prepare(view, workspace, chain(*map(read, files)))


def _prepare(view: GalleryView, workspace: Path, members: Iterable[Member]) -> PreparedSegment:
    with view.latest() as state:
        draft = new_draft(workspace, load_model(state.model).quantiser, state.partitions)
    for subject, each in members:
        draft.add(
            capture_id(subject, each.finger, each.template.stored), Capture("", b"", subject, each.finger), [each]
        )
    return PreparedSegment(draft.finish(), state.catalogue.model)


def _generate(folder: Path, impression: int, people: range) -> Path:
    path = folder / f"{impression}-{people.start}-{people.stop}.parquet"
    if not path.exists():
        captures = [
            Capture("generated", encode(image), subject, int(finger), DPI)
            for made in generate(SEED, people, 10, [impression])
            for subject, finger, image in (
                (made.subject, made.finger, made.image),
                (f"{made.subject} mirrored", other_hand(made.finger), made.image[:, ::-1]),
            )
        ]
        write(path, extract(captures))
    return path
