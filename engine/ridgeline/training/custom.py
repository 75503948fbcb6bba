"""`ridgeline train`: a user's model, made by fitting parts of another again."""

from dataclasses import dataclass

from ridgeline.errors import RidgelineError
from ridgeline.evaluation.impostors import compare_strangers, generated_prints
from ridgeline.model.files import Model
from ridgeline.model.loaded import CLASSIFIERS, LoadedModel
from ridgeline.papers.centred import Settings
from ridgeline.training import recipe
from ridgeline.training.calibrate import fit_calibration

PARTS = ("ridges", "classifier", "codes", "calibration")
LEAST_REAL_FINGERS = 100  # to calibrate on; with fewer, generated strangers stand in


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


def train(plan: Plan, steps: recipe.Recipe) -> Model:
    """Fit the planned parts. The recipe's folder becomes a model only when the last step is done."""
    model = plan.base.copy_files(steps.folder).changed(name=steps.folder.name, order=plan.order)
    if "ridges" in plan.parts:
        steps.fit_ridges()
    if "classifier" in plan.parts:
        fitted = steps.fit_classifier(plan.classifier, plan.settings)
        model = model.changed(classifier=plan.classifier, classifier_files=[fitted])
    if "codes" in plan.parts:
        steps.fit_codes(plan.order)
        model = model.changed(matcher="minutiae", matcher_files=recipe.MATCHER, centroids=recipe.CENTROIDS)
    if plan.parts != {"classifier"} or plan.order != plan.base.spec.order:
        if len({each.finger for each in steps.real}) >= LEAST_REAL_FINGERS:
            prints = [(each.image, each.finger) for each in steps.real]
        else:
            prints = generated_prints(max(round(1500 * steps.effort**0.5), 60), steps.seed)
        model = model.changed(calibration=fit_calibration([compare_strangers(LoadedModel(model), prints)]))
    return model.saved()
