"""Rebuilding the shipped model."""

import shutil
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np

from ridgeline.extraction import texture, vectors
from ridgeline.extraction.ordinal import BLOCK, RANKS
from ridgeline.extraction.reader import RidgeReader
from ridgeline.matching.minutiae import MinutiaeMatcher
from ridgeline.model.bare import PROJECTION, SPEC, SPEC_FILE, BareSpec, Kind
from ridgeline.model.files import Model
from ridgeline.model.loaded import LoadedModel
from ridgeline.papers.centred import Settings
from ridgeline.papers.whole_print import SIDE
from ridgeline.runtime.files import checksum
from ridgeline.runtime.networks import Network
from ridgeline.segmentation import fingertips
from ridgeline.training import bare, fingertip_network, loop, recipe
from ridgeline.training.calibrate import fit_calibration
from ridgeline.training.centroids import fit_centroids
from ridgeline.training.corpus import CONTEXT_SCALE, build_corpus
from ridgeline.training.labelled import LabelledPrint, load_labelled
from ridgeline.training.texture_examples import make_examples
from ridgeline.training.texture_network import fit_texture_network
from ridgeline_bench import sets, templates
from ridgeline_bench.calibration import strangers_of

TEXTURE_FINGERS, TEXTURE_STEPS = 12_000, 20_000  # at effort 1
SLAP_PEOPLE, SLAP_STEPS = 900, 30_000
INDEX_FINGERS, INDEX_VIEWS = 3000, 4  # which gives as many codes of real prints as of generated ones
BARE_FINGERS, BARE_VIEWS, BARE_STEPS, BARE_IMPOSTORS = 3000, 2, 3000, 250_000


def fit_prints(data: Path) -> list[LabelledPrint]:
    return [each for name in sets.FIT for each in load_labelled(sets.open_set(data, name), name)[0]]


def fit_default(folder: Path, data: Path, effort: float, seed: int) -> Model:
    """Fit every part of the default model. A part that is already in the folder is kept, so a stopped run goes on."""
    folder.mkdir(parents=True, exist_ok=True)
    spec, steps = Model.find().spec, recipe.Recipe(folder, fit_prints(data), effort, seed)
    if not (folder / recipe.RIDGES).exists():
        steps.fit_ridges()
    if not (folder / recipe.MATCHER[-1]).exists():
        steps.fit_codes(spec.order)
    if not (folder / recipe.CLASSIFIER).exists():
        steps.fit_classifier(spec.classifier, Settings())
    return calibrated(Model(folder, Model.find().stored), data).saved()


def fit_papers(folder: Path, data: Path, effort: float, seed: int) -> Model:
    """The papers' model. It takes the default's ridge network, to find cores and to refuse what is not a print."""
    model = Model.find("papers")
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(model.folder / model.spec.ridges, folder / model.spec.ridges)
    recipe.Recipe(folder, [], effort, seed).fit_classifier(model.spec.classifier, Settings(seed=seed))
    np.save(folder / model.spec.centroids, np.zeros((1, (SIDE // BLOCK) ** 2 * RANKS // 8), np.uint8))  # a single list
    return calibrated(Model(folder, model.stored), data).saved()


def fit_index(folder: Path, data: Path, effort: float, seed: int) -> Path:
    """The default model's centroids alone, for its own projection. Returns their file."""
    model = Model.find()
    folder.mkdir(parents=True, exist_ok=True)
    fingers, views = max(round(effort * INDEX_FINGERS), 40), round(min(effort, 2) * INDEX_VIEWS)
    corpus = build_corpus(RidgeReader(model.folder / model.spec.ridges), fit_prints(data), fingers, views, seed)
    project = Network(model.folder / model.spec.matcher_files[0])
    codes = [vectors.levels(project(each.ranks, each.context.astype(np.float32) / CONTEXT_SCALE)) for each in corpus]
    fit_centroids(np.concatenate(codes), MinutiaeMatcher.levels, seed).save(folder / recipe.CENTROIDS)
    return folder / recipe.CENTROIDS


def fit_texture(folder: Path, data: Path, effort: float, seed: int) -> Path:
    """The network that finds patterned backgrounds, which every model shares. Returns its file."""
    model, real = Model.find(), [each.image for each in fit_prints(data)]
    folder.mkdir(parents=True, exist_ok=True)
    fingers, steps = (max(round(effort * amount), 10) for amount in (TEXTURE_FINGERS, TEXTURE_STEPS))
    examples = make_examples(RidgeReader(model.folder / model.spec.ridges), real, fingers, seed)
    fit_texture_network(examples, steps, seed, folder / texture.NETWORK)
    return folder / texture.NETWORK


def fit_fingertips(folder: Path, effort: float, seed: int) -> Path:
    """The network that finds the fingers of a slap, which every model shares too. Returns its file."""
    folder.mkdir(parents=True, exist_ok=True)
    people, steps = (max(round(effort * amount), 2) for amount in (SLAP_PEOPLE, SLAP_STEPS))
    examples = fingertip_network.make_examples(people, seed)
    fingertip_network.fit_fingertip_network(examples, steps, seed, folder / fingertips.NETWORK)
    return folder / fingertips.NETWORK


def fit_bare(folder: Path, data: Path, effort: float, seed: int) -> Path:
    """The default model's part for minutiae templates. A stopped run keeps the codes and scores that it has fitted."""
    model = Model.find()
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / f"{Kind.BOTH}.onnx").exists():
        fingers, views = max(round(effort * BARE_FINGERS), 40), round(min(effort, 2) * BARE_VIEWS)
        corpus = build_corpus(RidgeReader(model.folder / model.spec.ridges), fit_prints(data), fingers, views, seed)
        images = bare.image_templates(corpus, Network(model.folder / model.spec.matcher_files[0]))
        found = bare.bare_views(corpus, seed)
        if not (folder / PROJECTION).exists():
            bare.fit_codes(found, images, max(round(effort * BARE_STEPS), 15), seed, folder)
        bare.fit_scores(found, images, model.spec.order, max(round(effort * BARE_IMPOSTORS), 10_000), seed, folder)
    return calibrate_bare(folder, data)


def calibrate_bare(folder: Path, data: Path) -> Path:
    model = Model.find()
    spec = BareSpec(checksum(model.folder / model.spec.matcher_files[0]), {})
    (folder / SPEC_FILE).write_bytes(SPEC.dump_json(spec))
    compare = partial(templates.impostors, LoadedModel(model, folder), data)
    found = list(chain(*loop.collect(compare, len(templates.CALIBRATED_ON))))
    calibrations = {kind: fit_calibration([each for own, each in found if own is kind]) for kind in Kind}
    (folder / SPEC_FILE).write_bytes(SPEC.dump_json(replace(spec, calibrations=calibrations)))
    return folder


def calibrated(model: Model, data: Path) -> Model:
    calibration = fit_calibration([each.impostors for each in strangers_of(model, data)])
    return model.changed(calibration=calibration)
