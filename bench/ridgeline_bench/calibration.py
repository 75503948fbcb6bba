"""Calibrating the shipped model, and checking the calibration on people left out of it."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from ridgeline.evaluation.impostors import Impostors, compare_strangers
from ridgeline.logs.writing import Row
from ridgeline.model.calibration import Calibration
from ridgeline.model.files import Model
from ridgeline.model.loaded import LoadedModel
from ridgeline.search.fusion import threshold
from ridgeline.training import loop
from ridgeline.training.calibrate import fit_calibration
from ridgeline.training.labelled import load_labelled
from ridgeline_bench import sets

FPIRS = (0.1, 0.01)
SPLITS = 3
# The sets have few fingertips, whose plain ridges run together between strangers, so some are cut from the largest.
KINDS = (*((name, True) for name in ("sd4", "minex")), *((name, False) for name in sets.CALIBRATED_ON))
TIP_WIDTH = 300  # pixels


@dataclass(frozen=True)
class Strangers:
    name: str
    impostors: Impostors
    people: np.ndarray  # a number for each print
    first: np.ndarray  # whether each print is its finger's first impression


def strangers_of(model: Model, data: Path) -> list[Strangers]:
    """Compare different fingers within each measure set. Across sets, some fingers and people are shared."""
    return loop.collect(partial(_strangers, LoadedModel(model), data), len(KINDS))


def _strangers(loaded: LoadedModel, data: Path, number: int) -> Strangers:
    name, tips = KINDS[number]
    prints, _ = load_labelled(sets.open_set(data, name), name)
    fingers = [each.finger for each in prints]
    first = np.isin(np.arange(len(prints)), np.unique(fingers, return_index=True)[1])
    people = np.unique([finger.rpartition("/")[0] for finger in fingers], return_inverse=True)[1]
    images = [_fingertip(loaded, each.image) if tips else each.image for each in prints]
    impostors = compare_strangers(loaded, list(zip(images, fingers, strict=True)))
    return Strangers(f"{name}, fingertips" if tips else name, impostors, people, first)


def _fingertip(loaded: LoadedModel, image: np.ndarray) -> np.ndarray:
    """The part of an upright print that lies above its middle, as a small sensor would see it."""
    reading = loaded.extractor.reader(image)
    middle = reading.field.middle
    left = max(int(middle.real) - TIP_WIDTH // 2, 0)
    return reading.image[: int(middle.imag), left : left + TIP_WIDTH]


def left_out_fpirs(everyone: list[Strangers]) -> list[Row]:
    """Calibrate on half the people of every set, and search each of the other half's later impressions against the
    first impressions of that half's other fingers. Each half takes its turn, in several random splits.
    """
    margins: dict[str, list[np.ndarray]] = {each.name: [] for each in everyone}
    rng = np.random.default_rng(0)
    for _ in range(SPLITS):
        halves = [(rng.permutation(each.people.max() + 1) % 2)[each.people] for each in everyone]
        for half in (0, 1):
            fitted = [
                each.impostors[(side[each.impostors.prints] == half).all(1)]
                for each, side in zip(everyone, halves, strict=True)
            ]
            calibration = Calibration(fit_calibration(fitted))
            for each, side in zip(everyone, halves, strict=True):
                margins[each.name].append(_margins(calibration, each, side != half))
    found = {name: np.concatenate(parts) for name, parts in margins.items()}
    found["all"] = np.concatenate(list(found.values()))
    return [
        {"set": name, "searches": len(each)}
        | {f"asked {fpir}": round(float(share), 4) for fpir, share in zip(FPIRS, (each >= 0).mean(0), strict=True)}
        for name, each in found.items()
    ]


def _margins(calibration: Calibration, strangers: Strangers, left_out: np.ndarray) -> np.ndarray:
    """For each search and each of FPIRS, how far the best score is above the threshold."""
    pairs = strangers.impostors
    scores = np.zeros((len(left_out), len(left_out)))
    scores[tuple(pairs.prints.T)] = calibration.score(pairs.raw, pairs.conditions)
    enrolled = left_out & strangers.first
    best = (scores + scores.T)[left_out & ~strangers.first][:, enrolled].max(1)
    return best[:, None] - [threshold(fpir, int(enrolled.sum()) - 1) for fpir in FPIRS]
