"""`ridgeline train`: a user's model, made by fitting parts of another again."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ridgeline.errors import RidgelineError
from ridgeline.model.files import Model
from ridgeline.model.loaded import CLASSIFIERS
from ridgeline.papers.centred import Settings
from ridgeline.training.calibrate import recalibrated
from ridgeline.training.labelled import LabelledPrint

PARTS = ("ridges", "classifier", "codes", "calibration")


@dataclass(frozen=True)
class Plan:
    base: Model
    parts: frozenset[str]
    classifier: str
    settings: Settings
    order: float

    def __post_init__(self) -> None:
        if unknown := sorted(self.parts - set(PARTS)):
            raise RidgelineError(f"{unknown[0]!r} is not a part of a model; the parts are {', '.join(PARTS)}")
        if self.classifier not in CLASSIFIERS:
            raise RidgelineError(f"{self.classifier!r} is not a classifier; they are {', '.join(CLASSIFIERS)}")
        if self.classifier != self.base.spec.classifier and "classifier" not in self.parts:
            raise RidgelineError("to change the classifier, the parts must include 'classifier'")

    @property
    def needs_torch(self) -> bool:
        return self.parts != {"calibration"}


def train(plan: Plan, folder: Path, real: Sequence[LabelledPrint], effort: float) -> Model:
    """Fit the planned parts. The folder becomes a model only when the last step is done."""
    model, seed = plan.base.copy_files(folder).changed(name=folder.name, order=plan.order), plan.settings.seed
    if plan.needs_torch:
        from ridgeline.training import recipe

        if "ridges" in plan.parts:
            model = model.changed(ridges=recipe.RIDGES[0], large_ridges=recipe.RIDGES[1])
        steps = recipe.Recipe(folder, real, effort, seed, model.ridge_files)
        if "ridges" in plan.parts:
            steps.fit_large_ridges()
            steps.fit_small_ridges()
        if "classifier" in plan.parts:
            fitted = steps.fit_classifier(plan.classifier, plan.settings)
            model = model.changed(classifier=plan.classifier, classifier_files=[fitted])
        if "codes" in plan.parts:
            steps.fit_large_projection()
            steps.fit_projection()
            (folder / recipe.LARGE_PROJECTION).unlink()  # It was only the teacher.
            steps.fit_index()
            steps.fit_scores(plan.order)
            model = model.changed(
                matcher="minutiae", matcher_files=recipe.MATCHER, centroids=recipe.CENTROIDS, bare=None
            )
    if plan.parts != {"classifier"} or plan.order != plan.base.spec.order:
        model = recalibrated(model, real, effort, seed)
    return model.saved()
