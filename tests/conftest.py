import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pytest

import ridgeline
from ridgeline.gallery.commits import PreparedSegment, commit
from ridgeline.gallery.draft import Draft, capture_id
from ridgeline.gallery.folder import GalleryFolder
from ridgeline.gallery.view import GalleryView
from ridgeline.generator.impression import touch
from ridgeline.generator.population import generate_slaps
from ridgeline.generator.skin import grow_skin
from ridgeline.inputs.captures import Capture
from ridgeline.inputs.images import encode
from ridgeline.inputs.sources import Sources
from ridgeline.model.files import Model
from ridgeline.model.loaded import load_model
from ridgeline.operations.galleries import OpenGallery
from ridgeline.operations.preparing import prepare
from ridgeline.runtime.parallel import Pool, Runner
from ridgeline_schemas.patterns import PATTERNS

FINGERS = 60


@pytest.fixture(scope="session")
def fingers():
    """Two fairly clean impressions of each of 60 generated fingers. Finger n has the class PATTERNS[n % 6]."""
    rng = np.random.default_rng(11)
    skins = (grow_skin(rng, PATTERNS[n % 6]) for n in range(FINGERS))
    return [(touch(rng, skin, 0.15).image, touch(rng, skin, 0.15).image) for skin in skins]


@pytest.fixture(scope="session")
def slaps():
    """slaps(person, impression) gives a generated person's three slaps, by position."""
    return cache(lambda person, impression=1: generate_slaps(3, person, impression))


@pytest.fixture(scope="session")
def kit(slaps):
    """kit(person, impression) gives the same as image files' bytes."""
    return cache(lambda *which: {position: encode(slap.image) for position, slap in slaps(*which).items()})


@pytest.fixture(scope="session")
def labelled(fingers, tmp_path_factory):
    """The first 50 fingers as files, with enrol.csv, probe.csv and all.csv. Finger n is the subject 'nnn'."""
    folder = tmp_path_factory.mktemp("labelled")
    lines = {1: [], 2: []}
    for n, images in enumerate(fingers[:50]):
        for impression, image in enumerate(images, 1):
            (folder / f"{n:03d}_{impression}.png").write_bytes(encode(image))
            lines[impression].append(f"{n:03d}_{impression}.png,{n:03d},{PATTERNS[n % 6]}\n")
    for name, rows in (("enrol", lines[1]), ("probe", lines[2]), ("all", lines[1] + lines[2])):
        (folder / f"{name}.csv").write_text("path,subject,pattern\n" + "".join(rows))
    return folder


@pytest.fixture(scope="session")
def gallery_path(labelled, tmp_path_factory):
    """Holds enrol.csv, which is too many prints to be searched without the index. Tests must not enrol into it."""
    path = tmp_path_factory.mktemp("enrolled") / "gallery"
    assert ridgeline.Gallery(path).ingest(labelled / "enrol.csv").enrolled == 50
    return path


@pytest.fixture(scope="session")
def gallery(gallery_path):
    return ridgeline.Gallery(gallery_path)


@pytest.fixture(scope="session")
def unmerged():
    """Enrols a source in segments of so many prints, and leaves them so."""

    def enrol(path, source, rows):
        view = GalleryView(GalleryFolder(path))
        view.folder.create(None)
        with view.folder.workspace() as workspace:
            for share in Sources.open([source]).split(rows):
                commit(view, prepare(view, workspace, share))
        return ridgeline.Gallery(path)

    return enrol


@pytest.fixture(scope="session")
def enrol_all():
    """Enrols rows of (subject, position, pixels) in one commit."""

    def enrol(path, rows):
        view = GalleryView(GalleryFolder(path))
        view.folder.create(None)
        prints = [Capture(f"{n}", encode(pixels), subject, finger) for n, (subject, finger, pixels) in enumerate(rows)]
        with view.folder.workspace() as workspace:
            assert commit(view, prepare(view, workspace, Sources([prints]))).enrolled == len(rows)
        return ridgeline.Gallery(path)

    return enrol


@pytest.fixture(scope="session")
def enrol_copies(loaded):
    """Enrols one image as a new print of each of these subjects, extracting it only once."""

    def enrol(path, pixels, subjects, finger=0):
        view, image = GalleryView(GalleryFolder(path)), encode(pixels)
        features = loaded.extractor.extract(Capture("copy", image, "", finger))
        with view.folder.workspace() as workspace:
            draft = Draft(workspace, loaded.quantiser)
            for n, subject in enumerate(subjects):
                draft.add(
                    capture_id(subject, finger, image + bytes(n)), Capture("copy", image, subject, finger), [features]
                )
            commit(view, PreparedSegment(draft.finish(), view.folder.catalogue().model))
        return ridgeline.Gallery(path)

    return enrol


@pytest.fixture(scope="session")
def watched():
    """Opens a gallery whose long jobs tell `advance` of their progress, and hand their shares to `spread`."""

    def open_gallery(path, advance=lambda amount: None, spread=map):
        class Watched(Runner):
            def progress(self, total, name):
                return nullcontext(advance)

            def pool(self, prints):
                return nullcontext(Pool(map=spread))

        return OpenGallery(path, Watched())

    return open_gallery


@pytest.fixture(scope="session")
def eventually():
    def wait(condition, seconds=60):
        deadline = time.monotonic() + seconds
        while True:
            with suppress(FileNotFoundError):
                if found := condition():
                    return found
            assert time.monotonic() < deadline
            time.sleep(0.05)

    return wait


@pytest.fixture
def copied(gallery_path, tmp_path):
    """The path of a copy of that gallery, which a test may change."""
    return shutil.copytree(gallery_path, tmp_path / "copy", ignore=shutil.ignore_patterns("logs"))


@pytest.fixture(scope="session")
def on_disk():
    """Whether any file under a folder has the middle of these bytes."""

    def find(folder, content):
        middle = content[len(content) // 2 :][:64]
        return any(middle in path.read_bytes() for path in folder.rglob("*") if path.is_file())

    return find


@pytest.fixture(scope="session")
def loaded():
    return load_model(Model.find())


@pytest.fixture(scope="session")
def real_data():
    folder = Path(os.environ.get("RIDGELINE_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not (folder / "minex").is_dir():
        pytest.skip("needs the public sets of real prints; set RIDGELINE_DATA to their folder")
    return folder


@dataclass
class Ran:
    status: int
    out: str
    err: str

    @property
    def lines(self):
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture
def command(tmp_path):
    """Runs an installed command in the test's own folder."""

    def run(*arguments, program="ridgeline", under=()):
        line = [*under, Path(sys.executable).with_name(program), *arguments]
        done = subprocess.run(list(map(str, line)), capture_output=True, text=True, cwd=tmp_path, timeout=500)
        return Ran(done.returncode, done.stdout, done.stderr)

    return run


@pytest.fixture(scope="session")
def divided_copy(gallery_path, tmp_path_factory):
    """divided_copy(name) gives the path of a copy of the gallery, in four partitions, under a folder of that name."""

    def make(name):
        folder = tmp_path_factory.mktemp(name) / "gallery"
        ridgeline.Gallery(shutil.copytree(gallery_path, folder, ignore=shutil.ignore_patterns("logs"))).divide(4)
        return folder

    return make
