"""The mates whom a nation would miss: those under the threshold for a hundred million fingers."""

from collections.abc import Iterator
from itertools import combinations
from pathlib import Path

import numpy as np

from ridgeline.evaluation.metrics import share_missed
from ridgeline.logs.writing import Row
from ridgeline.model.files import Model
from ridgeline.model.loaded import load_model
from ridgeline.prints.features import Features
from ridgeline_bench import sets

THRESHOLD = 110


def misses(data: Path, model: Model) -> Iterator[Row]:
    """The percentage of mated pairs under THRESHOLD in each set. A print that is refused scores 0."""
    loaded, shares = load_model(model), {}
    for name in (*sets.MATED, "fvc2002-db4", "upek"):
        captures, scores = list(sets.open_set(data, name)), dict[str, list[float]]()
        found = [(c.finger_name, f[0]) for c, f in zip(captures, loaded.extractor.extract_all(captures), strict=True)]
        for (finger, one), (other_finger, other) in combinations(found, 2):
            if finger == other_finger:
                score = 0.0
                if isinstance(one, Features) and isinstance(other, Features):
                    score = loaded.scorer.score(one.template, other.template)
                scores.setdefault(finger, []).append(score)
        missed, pairs = np.array([(np.sum(np.less(each, THRESHOLD)), len(each)) for each in scores.values()]).T
        rate = share_missed(missed, pairs)
        shares[name], low, high = 100 * rate["fnmr"], round(100 * rate["low"], 1), round(100 * rate["high"], 1)
        yield {"set": name, "pairs": int(pairs.sum()), "missed": round(shares[name], 1), "low": low, "high": high}
    mean = round(float(np.mean([shares[name] for name in sets.MATED])), 2)
    yield {"set": "mean of the first five", "pairs": None, "missed": mean, "low": None, "high": None}
