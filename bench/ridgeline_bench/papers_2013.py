"""The experiment of Arnia, Hidayat, Roslidar and Munadi (2013), on the UPEK sample."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ridgeline.evaluation.run import extract_timed, score_pair
from ridgeline.logs.writing import Row
from ridgeline.model.files import Model
from ridgeline.model.loaded import load_model
from ridgeline_bench import sets

FAR, REPORTED_FRR = 0.0082, 78.41
QUANTILES = (0.01, 0.25, 0.5, 0.75, 0.99)


def tables(data: Path, models: dict[str, Model]) -> Iterator[tuple[str, list[Row]]]:
    rows: list[Row] = []
    for name, model in models.items():
        loaded, prints = load_model(model), extract_timed(model, sets.open_set(data, "upek"))
        scores = np.array([[score_pair(loaded, a.found, b.found) for b in prints] for a in prints])
        fingers = np.array([each.given.finger_name for each in prints])
        mated, itself = fingers[:, None] == fingers, np.eye(len(prints), dtype=bool)
        refused = scores <= np.quantile(scores[~mated], 1 - FAR, method="higher")
        rows.append(
            {
                "model": name,
                "paper's FRR": REPORTED_FRR if name == "papers" else None,
                "FRR": round(100 * float(refused[mated].mean()), 2),
                "FRR without self-pairs": round(100 * float(refused[mated & ~itself].mean()), 2),
                "genuine scores": np.quantile(scores[mated & ~itself], QUANTILES).round(1).tolist(),
                "impostor scores": np.quantile(scores[~mated], QUANTILES).round(1).tolist(),
            }
        )
    yield "2013: FRR (%) at FAR 0.82% on upek; scores at the 1st, 25th, 50th, 75th and 99th percentiles", rows
