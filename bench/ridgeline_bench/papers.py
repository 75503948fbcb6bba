"""The three papers' experiments, and their pipeline beside the default on real prints."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ridgeline.inputs.images import decode
from ridgeline.inputs.sources import Sources
from ridgeline.logs.writing import Row
from ridgeline.model.files import Model
from ridgeline.model.loaded import LoadedModel, load_model
from ridgeline.operations import comparing
from ridgeline_bench import papers_1998, papers_2004, papers_2013, sets
from ridgeline_bench.accuracy import accuracy
from ridgeline_schemas.patterns import FIVE_CLASSES, FOUR_CLASSES, PATTERNS, Pattern

MODELS = ("papers", "default")


def tables(data: Path, logs: Path) -> Iterator[tuple[str, list[Row]]]:
    models = {name: Model.find(name) for name in MODELS}
    loaded = {name: load_model(model) for name, model in models.items()}
    yield from papers_1998.tables(loaded["default"])
    yield from papers_2004.tables(loaded["default"])
    yield from papers_2013.tables(data, models)
    yield "Classes of real prints: % right on sd4-binarised", [_classes(data, *each) for each in loaded.items()]
    rows = zip(*(accuracy(data, Model.find(name), logs) for name in MODELS), strict=True)
    yield (
        "Both models on the measure sets (%; FNMR is at FMR 0.1%)",
        [
            {"set": both[0]["set"]}
            | {f"{name} {key}": row[key] for key in ("fnmr", "rank1") for name, row in zip(MODELS, both, strict=True)}
            for both in rows
        ],
    )


def _classes(data: Path, name: str, loaded: LoadedModel) -> Row:
    def classify(image: np.ndarray) -> Pattern:
        return PATTERNS[loaded.extractor.classifier(loaded.extractor.reader(image.astype(np.uint8))).argmax()]

    prints, rng = list(sets.open_set(data, "sd4-binarised")), np.random.default_rng(0)
    row: Row = {"model": name}
    for label, share in (("clean", 0), ("50% noisy", 0.5)):
        pairs = [(each.pattern, classify(papers_1998.noisy(share, rng, decode(each.read()).pixels))) for each in prints]
        for classes, merged in (("four", FOUR_CLASSES), ("five", FIVE_CLASSES)):
            right = [merged.get(truth, truth) == merged.get(given, given) for truth, given in pairs if truth]
            row[f"{classes}, {label}"] = round(100 * float(np.mean(right)), 1)
    twins = [each.pattern for each in comparing.classify(Model.find(name), Sources.open([data / "double-loops"]))]
    return row | {"double-loops called twin_loop": f"{twins.count(Pattern.TWIN_LOOP)} of {len(twins)}"}
