"""Rebuilding the shipped model."""

import shutil
from collections.abc import Callable
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np

from ridgeline.extraction import texture
from ridgeline.extraction.ordinal import BLOCK, RANKS
from ridgeline.extraction.reader import RidgeReader
from ridgeline.model.bare import Kind
from ridgeline.model.files import Model
from ridgeline.model.loaded import LoadedModel
from ridgeline.papers.centred import Settings
from ridgeline.papers.whole_print import SIDE
from ridgeline.segmentation import fingertips
from ridgeline.training import bare, fingertip_network, loop, recipe
from ridgeline.training.calibrate import PENALTIES, fit_calibration
from ridgeline.training.labelled import LabelledPrint, load_labelled
from ridgeline.training.projection import INPUTS
from ridgeline.training.texture_examples import make_examples
from ridgeline.training.texture_network import fit_texture_network
from ridgeline_bench import sets, templates
from ridgeline_bench.calibration import strangers_of
from ridgeline_schemas.model import BareSpec

TEXTURE_FINGERS, TEXTURE_STEPS = 12_000, 20_000  # at effort 1
SLAP_PEOPLE, SLAP_STEPS = 900, 30_000
CORPUS = "corpus.pickle"  # It holds views of real prints, so it goes once the networks are fitted.
# Between two templates, a few small ones that look alike would widen the tail of all small ones, and so lift their
# ordinary strangers to the foot of it. So the widening is held back more.
BARE_PENALTIES = {Kind.MIXED: PENALTIES, Kind.BOTH: (PENALTIES[0], 1.5)}
ABLATIONS = {each: f"projection-without-{each.replace(' ', '-')}.onnx" for each in INPUTS}


def fit_prints(data: Path) -> list[LabelledPrint]:
    return [each for name in sets.FIT for each in load_labelled(sets.open_set(data, name), name)[0]]


def fit_default(folder: Path, data: Path, effort: float, seed: int, ablation: bool) -> Model:
    """Fit every part of the default model. A part that is already in the folder is kept, so a stopped run goes on."""
    folder.mkdir(parents=True, exist_ok=True)
    shipped, steps = Model.find(), recipe.Recipe(folder, fit_prints(data), effort, seed, kept_corpus=folder / CORPUS)
    parts: dict[str, Callable[[], object]] = {
        recipe.LARGE_RIDGES: steps.fit_large_ridges,
        recipe.SMALL_RIDGES: steps.fit_small_ridges,
        recipe.LARGE_PROJECTION: steps.fit_large_projection,
        recipe.PROJECTION: steps.fit_projection,
        recipe.CENTROIDS: steps.fit_index,
        recipe.SECOND_LOOK: partial(steps.fit_scores, shipped.spec.order),
        recipe.CLASSIFIER: partial(steps.fit_classifier, shipped.spec.classifier, Settings()),
        bare.PROJECTION: steps.fit_bare_codes,
        bare.SCORERS[Kind.BOTH]: partial(steps.fit_bare_scores, shipped.spec.order),
    }
    for last_file, fit in parts.items():
        if not (folder / last_file).exists():
            fit()
    if ablation:
        fit_ablations(steps)
    (folder / CORPUS).unlink(missing_ok=True)
    model = Model(folder, shipped.stored).changed(
        ridges=recipe.RIDGES[0],
        large_ridges=recipe.RIDGES[1],
        matcher_files=recipe.MATCHER,
        bare=BareSpec(bare.PROJECTION, bare.SCORERS, {}),
    )
    return _bare_calibrated(calibrated(model, data), data).saved()


def fit_ablations(steps: recipe.Recipe) -> None:
    """A projection without each of its inputs."""
    for left_out, name in ABLATIONS.items():
        if not (steps.folder / name).exists():
            steps.fit_projection(name, [each for each in INPUTS if each != left_out])


def fit_papers(folder: Path, data: Path, effort: float, seed: int) -> Model:
    """The papers' model. It takes the shipped large ridge network, to find cores and to refuse what is not a print."""
    model = Model.find("papers")
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(model.folder / model.spec.ridges, folder / model.spec.ridges)
    recipe.Recipe(folder, [], effort, seed, model.ridge_files).fit_classifier(
        model.spec.classifier, Settings(seed=seed)
    )
    np.save(folder / model.spec.centroids, np.zeros((1, (SIDE // BLOCK) ** 2 * RANKS // 8), np.uint8))  # a single list
    return calibrated(Model(folder, model.stored), data).saved()


def fit_texture(folder: Path, data: Path, effort: float, seed: int) -> Path:
    """The network that finds patterned backgrounds, which every model shares. Returns its file."""
    model, real = Model.find(), [each.image for each in fit_prints(data)]
    folder.mkdir(parents=True, exist_ok=True)
    fingers, steps = (max(round(effort * amount), 10) for amount in (TEXTURE_FINGERS, TEXTURE_STEPS))
    examples = make_examples(RidgeReader([model.folder / name for name in model.ridge_files]), real, fingers, seed)
    fit_texture_network(examples, steps, seed, folder / texture.NETWORK)
    return folder / texture.NETWORK


def fit_fingertips(folder: Path, effort: float, seed: int) -> Path:
    """The network that finds the fingers of a slap, which every model shares too. Returns its file."""
    folder.mkdir(parents=True, exist_ok=True)
    people, steps = (max(round(effort * amount), 2) for amount in (SLAP_PEOPLE, SLAP_STEPS))
    examples = fingertip_network.make_examples(people, seed)
    fingertip_network.fit_fingertip_network(examples, steps, seed, folder / fingertips.NETWORK)
    return folder / fingertips.NETWORK


def _bare_calibrated(model: Model, data: Path) -> Model:
    compare = partial(templates.impostors, LoadedModel(model), data)
    found = list(chain(*loop.collect(compare, len(templates.CALIBRATED_ON))))
    calibrations = {
        str(kind): fit_calibration([each for own, each in found if own is kind], BARE_PENALTIES[kind]) for kind in Kind
    }
    return model.changed(bare=BareSpec(bare.PROJECTION, bare.SCORERS, calibrations))


def calibrated(model: Model, data: Path) -> Model:
    calibration = fit_calibration([each.impostors for each in strangers_of(model, data)])
    return model.changed(calibration=calibration)
