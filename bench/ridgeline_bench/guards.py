"""What the guards against backgrounds and residues stop, and what they cost in real prints."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from ridgeline.generator import paper
from ridgeline.inputs.captures import Capture
from ridgeline.inputs.images import decode, encode
from ridgeline.logs.writing import Row
from ridgeline.model.files import Model
from ridgeline.model.loaded import load_model
from ridgeline.operations import comparing
from ridgeline.prints.features import Features
from ridgeline_bench import sets
from ridgeline_bench.searches import RUNNER
from ridgeline_schemas.requests import DEFAULT_FMR

PAPERS, PAGE, SEED = 300, (700, 700), 77
RESIDUE_DEPTH, FAINT_DEPTH = 0.04, 0.2  # times the print's own


def guards(data: Path, model: Model) -> Iterator[Row]:
    for name in (*sets.MEASURE, "sd4", "socofing"):
        results = list(comparing.classify_all(model, sets.open_set(data, name), RUNNER))
        yield _row(name, [bool(each.reason) for each in results], "refused")
    loaded, rng, live = load_model(model), np.random.default_rng(SEED), list(sets.open_set(data, "fvc2002-db1"))
    for depth in (RESIDUE_DEPTH, FAINT_DEPTH):
        refused = [not isinstance(loaded.extractor.extract(_faded(rng, each, depth)), Features) for each in live]
        yield _row(f"fvc2002-db1 at {depth:.0%} of its contrast", refused, "refused")

    enrolled, probes = (list(sets.open_set(data, "minex", name)) for name in ("enrol.csv", "probe.csv"))
    alone, strangers, mates = [], [], []
    for _ in range(PAPERS):
        pattern = paper.random_pattern(rng, PAGE) * rng.uniform(0.1, 0.6)
        one = int(rng.integers(len(probes)))
        first, mate, stranger = (
            _on_paper(rng, pattern, each) for each in (enrolled[one], probes[one], probes[one - len(probes) // 2])
        )
        alone.append(comparing.classify(model, [_on_paper(rng, pattern, None)])[0].reason is not None)
        strangers.append(comparing.verify(model, first, stranger, DEFAULT_FMR).match)
        mates.append(comparing.verify(model, first, mate, DEFAULT_FMR))
    yield _row("a generated pattern alone", alone, "refused")
    yield _row("two minex people on one pattern", strangers, "match")
    yield _row("minex mates on one pattern", [each.match for each in mates], "match")
    yield _row("minex mates on one pattern", [each.score is None for each in mates], "refused")


def _row(name: str, outcomes: list[bool], outcome: str) -> Row:
    return {"input": name, "tries": len(outcomes), "outcome": outcome, "times": sum(outcomes)}


def _faded(rng: np.random.Generator, given: Capture, depth: float) -> Capture:
    pixels = decode(given.read()).pixels.astype(float)
    faint = 245 - depth * np.maximum(np.percentile(pixels, 90) - pixels, 0) + rng.normal(0, 2, pixels.shape)
    return replace(given, image=encode(faint.clip(0, 255).astype(np.uint8)))


def _on_paper(rng: np.random.Generator, pattern: np.ndarray, given: Capture | None) -> Capture:
    page = np.full(PAGE, 255, np.float32)
    if given:
        pixels = decode(given.read()).pixels[: PAGE[0], : PAGE[1]]
        top, left = rng.integers(np.subtract(PAGE, pixels.shape) + 1)
        page[top : top + len(pixels), left : left + pixels.shape[1]] = pixels
    return Capture("", encode(paper.scan_on_paper(rng, pattern, page, 1)), "")
