"""`ridgeline train`: a user's model, made by fitting parts of another again."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from ridgeline.errors import RidgelineError
from ridgeline.evaluation.impostors import compare_strangers, generated_prints
from ridgeline.model import Model
from ridgeline.pipeline import Pipeline
from ridgeline.training import recipe
from ridgeline.training.calibrate import fit_calibration
from ridgeline.training.labelled import LabelledPrint

PARTS = ("ridges", "classifier", "codes", "calibration")
LEAST_REAL_FINGERS = 100  # to calibrate on; with fewer, generated strangers stand in


def parse_parts(text: str) -> set[str]:
    parts = {name.strip() for name in text.split(",")}
    if unknown := parts - set(PARTS):
        raise RidgelineError(f"{unknown.pop()!r} is not a part of a model; the parts are {', '.join(PARTS)}")
    return parts


def train(
    folder: Path,
    base: Model,
    parts: Collection[str],
    real: Sequence[LabelledPrint],
    effort: float,
    order: float | None,
    seed: int,
) -> Model:
    """The folder becomes a model only when the last step is done."""
    spec = replace(base.spec, name=folder.name, order=order or base.spec.order)
    base.copy_files(folder)
    steps = recipe.Recipe(folder, real, effort, seed)
    if "ridges" in parts:
        steps.fit_ridges()
    if "classifier" in parts:
        steps.fit_classifier()
        spec = replace(spec, classifier="flow", classifier_files=[recipe.CLASSIFIER])
    if "codes" in parts:
        steps.fit_codes(spec.order)
        spec = replace(spec, matcher="minutiae", matcher_files=list(recipe.MATCHER), centroids=recipe.CENTROIDS)
    if set(parts) != {"classifier"} or spec.order != base.spec.order:
        if len({each.finger for each in real}) >= LEAST_REAL_FINGERS:
            prints = [(each.image, each.finger) for each in real]
        else:
            prints = generated_prints(max(round(1500 * effort**0.5), 60), seed)
        spec = replace(spec, calibration=fit_calibration([compare_strangers(Pipeline(Model(folder, spec)), prints)]))
    return Model(folder, spec).saved()
