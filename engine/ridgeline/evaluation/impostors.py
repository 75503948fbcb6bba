"""Raw scores between different fingers, to calibrate on."""

from collections.abc import Iterable, Sequence

import numpy as np

from ridgeline.errors import UnusableError
from ridgeline.generator.population import generate
from ridgeline.pipeline import Pipeline
from ridgeline.template import Template

MOST_PAIRS = 400_000
STRANGERS_SEED = 1_000_003  # added to a seed, to keep these prints apart from those that users generate


def templates_of(pipeline: Pipeline, prints: Iterable[tuple[np.ndarray, str]]) -> tuple[list[Template], list[str]]:
    """From (image at 500 dpi, finger) to the usable ones' templates and fingers."""
    templates, fingers = [], []
    for image, finger in prints:
        try:
            if (reading := pipeline.reader(image)).usable:
                templates.append(pipeline.matcher.template(reading))
                fingers.append(finger)
        except UnusableError:
            continue
    return templates, fingers


def impostor_scores(pipeline: Pipeline, templates: Sequence[Template], fingers: Sequence[str]) -> np.ndarray:
    count = len(templates)
    drawn = np.random.default_rng(0).choice(count**2, min(count**2, 2 * MOST_PAIRS), replace=False)
    pairs = (
        (i, j) for i, j in zip(*np.divmod(np.sort(drawn), count), strict=True) if i < j and fingers[i] != fingers[j]
    )
    return np.array([pipeline.matcher.compare(templates[i], templates[j])[0] for i, j in pairs])


def generated_impostor_scores(pipeline: Pipeline, fingers: int, seed: int) -> np.ndarray:
    made = generate(STRANGERS_SEED + seed, range(fingers), 1, (1,))
    return impostor_scores(pipeline, *templates_of(pipeline, ((each.image, each.subject) for each in made)))
