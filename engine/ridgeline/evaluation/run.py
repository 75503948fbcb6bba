"""Running an evaluation and logging its raw results."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from ridgeline.errors import RidgelineError
from ridgeline.evaluation import trials
from ridgeline.evaluation.protocol import Protocol
from ridgeline.evaluation.trials import REFUSED, Design, TimedPrint
from ridgeline.gallery.folder import GalleryFolder
from ridgeline.inputs.sources import Sources
from ridgeline.logs.writing import Row, RunLog
from ridgeline.model.files import Model
from ridgeline.model.loaded import LoadedModel, load_model
from ridgeline.prints.features import Features
from ridgeline.prints.positions import SLAPS
from ridgeline.runtime.parallel import Runner, slices
from ridgeline.runtime.timing import Stopwatch
from ridgeline_schemas.results import Rejection

PRINTS_A_SHARE, PAIRS_A_SHARE = 25, 5000


def extract_timed(model: Model, sources: Sources) -> list[TimedPrint]:
    """Extract captures one by one, as a search would."""
    examined = []
    for given in sources:
        stopwatch, label = Stopwatch(), replace(given, image=b"")
        for found in (prints := next(load_model(model).extractor.extract_all([given], stopwatch))):
            position = found.finger if isinstance(found, Features) else given.finger
            told = position not in SLAPS and (position or (len(prints) == 1 and given.finger not in SLAPS))
            name = replace(given, finger=position).finger_name if told else None
            examined.append(TimedPrint(label, found, name, stopwatch))
    return examined


def evaluate(sources: Sources, model: Model, design: Design, log: RunLog, runner: Runner) -> list[Rejection]:
    """Extract, compare and search a labelled set, and log the raw results. Returns the prints that were refused."""
    with runner.pool(2 * (len(sources) + len(design.probes or ()))) as pool:

        def gathered(name: str, total: int, work: Callable[[Any], list], shares: Iterable[object]) -> list:
            return list(runner.track(chain.from_iterable(pool.map(work, shares)), total, name))

        def extracted(some: Sources) -> list[TimedPrint]:
            return gathered("extracting", len(some), partial(extract_timed, model), some.read_in_shares(PRINTS_A_SHARE))

        first = extracted(sources)
        prints = first + (extracted(design.probes) if design.probes else [])
        fingers = [each.finger or f"{each.given.person}/? {n}" for n, each in enumerate(prints)]
        impressions = [each.given.impression for each in prints]
        protocol = Protocol.of_two(fingers, len(first)) if design.probes else Protocol.of(fingers, impressions)
        if not len(protocol.probes) and not any(each.given.pattern for each in prints):
            raise RidgelineError(
                "nothing to evaluate: no finger has two impressions and no print has a pattern; "
                "give a manifest or shards with a 'subject' column"
            )
        rejections = [each.found for each in prints if isinstance(each.found, Rejection)]
        log.append("rejections", map(vars, rejections))
        log.append("prints", (_print_row(number, each) for number, each in enumerate(prints)))
        if not len(protocol.probes):
            return rejections
        pairs = protocol.pairs()
        pairs = pairs[np.array([bool(each.finger) for each in prints])[pairs].all(1)]
        shares = ((part, {i: prints[i].found for i in np.unique(part)}) for part in slices(pairs, PAIRS_A_SHARE))
        scores = np.array(gathered("comparing", len(pairs), partial(_score_pairs, model), shares), float)
        mated = protocol.fingers[pairs[:, 0]] == protocol.fingers[pairs[:, 1]]
        log.append_columns("comparisons", probe=pairs[:, 0], enrolled=pairs[:, 1], mated=mated, score=scores)
        with TemporaryDirectory() as folder:
            enrolled, probes = trials.arrange(prints, protocol, design)
            search = partial(
                trials.search_all, trials.enrol(GalleryFolder(Path(folder)), model, enrolled), design.options
            )
            log.append("searches", gathered("searching", len(probes), search, slices(probes, PRINTS_A_SHARE)))
    return rejections


def score_pair(loaded: LoadedModel, first: Features | Rejection, second: Features | Rejection) -> float:
    if isinstance(first, Features) and isinstance(second, Features):
        return loaded.scorer.score(first.template, second.template)
    return REFUSED


def _score_pairs(model: Model, share: tuple[np.ndarray, dict[int, Features | Rejection]]) -> list[float]:
    loaded, (pairs, prints) = load_model(model), share
    return [score_pair(loaded, prints[i], prints[j]) for i, j in pairs.tolist()]


def _print_row(number: int, each: TimedPrint) -> Row:
    row = {
        "print": number,
        "source": each.given.source,
        "finger": each.finger,
        "true_pattern": each.given.pattern,
    }
    return row | (
        {"pattern": each.found.pattern, "quality": each.found.quality} if isinstance(each.found, Features) else {}
    )
