"""nbis-py as a yardstick: for extraction time, and for how lifelike generated prints are."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ridgeline.errors import RidgelineError
from ridgeline.generator.population import generate
from ridgeline.inputs.captures import Capture
from ridgeline.inputs.images import decode, encode
from ridgeline.logs.writing import Row
from ridgeline.model.files import Model
from ridgeline.model.loaded import load_model
from ridgeline.prints.features import Features
from ridgeline.runtime.processors import pin
from ridgeline_bench import sets

GENERATED_FINGERS = 200
QUANTILES = (0.5, 0.99, 0.999)


def nbis_extractor() -> Callable[[bytes], Any]:
    try:
        import nbis
    except ImportError:
        raise RidgelineError("this needs nbis-py: in Ridgeline's folder, run pip install '.[bench]'") from None
    settings = nbis.NbisExtractorSettings(
        min_quality=0.0, get_center=False, check_fingerprint=False, compute_nfiq2=False, ppi=None
    )
    return nbis.new_nbis_extractor(settings).extract_minutiae


def extraction_speed(data: Path, model: Model) -> Iterator[Row]:
    """Time both extractors on the same PNG bytes, in turns, on one core. Decoding is part of the time."""
    nbis, loaded = nbis_extractor(), load_model(model)
    pin(1)
    for name in sets.MEASURE:
        prints = [
            Capture("", encode(decode(each.read()).pixels), "", dpi=each.dpi) for each in sets.open_set(data, name)
        ]
        loaded.extractor.extract(prints[0])
        ours = theirs = 0.0
        sizes = []
        for given in prints:
            started = time.perf_counter()
            found = loaded.extractor.extract(given)
            between = time.perf_counter()
            nbis(given.read())
            ours, theirs = ours + between - started, theirs + time.perf_counter() - between
            sizes += [len(found.template.stored)] if isinstance(found, Features) else []
        times = {
            "ridgeline_ms": 1000 * ours / len(prints),
            "nbis_py_ms": 1000 * theirs / len(prints),
            "ratio": theirs / ours,
        }
        yield (
            {"set": name}
            | {key: round(value, 1) for key, value in times.items()}
            | {"template_bytes": round(np.mean(sizes))}
        )


def generator_realism(data: Path, model: Model) -> Iterator[Row]:
    """How many generated mates each matcher misses, and how real probes score against both kinds of stranger."""
    loaded = load_model(model)
    made = [encode(each.image) for each in generate(0, range(GENERATED_FINGERS), 1, (1, 2))]
    enrolled, probes = (list(sets.open_set(data, "minex", name)) for name in ("enrol.csv", "probe.csv"))
    other_person = np.array([[a.subject.split("-")[0] != b.subject.split("-")[0] for b in enrolled] for a in probes])

    def score(first: Any, second: Any) -> float:
        both = isinstance(first, Features) and isinstance(second, Features)
        return loaded.scorer.score(first.template, second.template) if both else 0

    matchers: dict[str, tuple[Callable[[bytes], Any], Callable[[Any, Any], float]]] = {
        "nbis-py": (nbis_extractor(), lambda first, second: first.compare(second)),
        "ridgeline": (lambda image: loaded.extractor.extract(Capture("", image, "", dpi=500)), score),
    }
    for name, (extract, compare) in matchers.items():
        first, second, real, probing = (
            list(map(extract, images))
            for images in (made[::2], made[1::2], [each.read() for each in enrolled], [each.read() for each in probes])
        )
        own, against_real, against_made = (
            np.array([[compare(a, b) for b in columns] for a in rows])
            for rows, columns in ((second, first), (probing, real), (probing, first))
        )
        bar = np.quantile(own[~np.eye(len(own), dtype=bool)], 0.999, method="higher")
        yield {
            "matcher": name,
            "generated_fnmr": round(100 * float(np.mean(own.diagonal() <= bar)), 1),
            "real_strangers": np.quantile(against_real[other_person], QUANTILES).round(1).tolist(),
            "generated_strangers": np.quantile(against_made, QUANTILES).round(1).tolist(),
        }
