"""Rebuilding the shipped model."""

from dataclasses import replace
from pathlib import Path

from ridgeline.model import Model
from ridgeline.training import recipe
from ridgeline.training.calibrate import fit_calibration
from ridgeline.training.labelled import LabelledPrint, load_labelled
from ridgeline_bench import sets
from ridgeline_bench.calibration import strangers_of


def fit_prints(data: Path) -> list[LabelledPrint]:
    return [each for name in sets.FIT for each in load_labelled(sets.open_set(data, name), name)[0]]


def fit_default(folder: Path, data: Path, effort: float, seed: int) -> Model:
    """A part whose last file is already in the folder is kept, so a stopped run goes on from there."""
    folder.mkdir(parents=True, exist_ok=True)
    spec, steps = Model.find().spec, recipe.Recipe(folder, fit_prints(data), effort, seed)
    if not (folder / recipe.RIDGES).exists():
        steps.fit_ridges()
    if not (folder / recipe.MATCHER[-1]).exists():
        steps.fit_codes(spec.order)
    if not (folder / recipe.CLASSIFIER).exists():
        steps.fit_classifier()
    return calibrated(Model(folder, spec), data).saved()


def calibrated(model: Model, data: Path) -> Model:
    calibration = fit_calibration([each.impostors for each in strangers_of(model, data)])
    return replace(model, spec=replace(model.spec, calibration=calibration))
