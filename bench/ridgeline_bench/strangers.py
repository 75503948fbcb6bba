"""How often real strangers are matched: half of socofing, on which nothing was fitted, against the other half."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from ridgeline.logs.writing import Row
from ridgeline.model.calibration import decibels
from ridgeline.model.files import Model
from ridgeline_bench import sets
from ridgeline_bench.searches import gallery_of, search_all
from ridgeline_schemas.requests import SearchOptions
from ridgeline_schemas.results import Identification

FPIRS = (0.1, 0.01, 0.001)
MISFILED = ({"203", "219", "249"}, {"511", "553", "577"})  # The set gives each of these groups some fingers in common.


def new_people(data: Path, model: Model) -> Iterator[Row]:
    """Search each half's fingers, and its people, among the other half's. Returns the FPIRs observed."""
    people = defaultdict(list)
    for each in sets.open_set(data, "socofing"):
        people[each.subject].append(each)
    halves, found = (list(people.values())[::2], list(people.values())[1::2]), defaultdict[str, list](list)
    for enrolled, strangers in (halves, halves[::-1]):
        with gallery_of(model, [each for prints in enrolled for each in prints]) as gallery:
            fingers = [[replace(each, finger=0)] for prints in strangers for each in prints]
            found["one finger"] += search_all(gallery, fingers, SearchOptions())
            found["ten fingers"] += search_all(gallery, strangers, SearchOptions())
    for name, results in found.items():
        misfiled = observed_fpirs(results, lambda *both: any(group >= set(both) for group in MISFILED))
        yield {"probe": name, "searches": len(results)} | misfiled


def observed_fpirs(results: list[Identification], related: Callable[[str, str], bool]) -> Row:
    """The share of searches in which someone not `related` to the probe reaches the threshold for each of FPIRS."""
    margins = [
        max((each.score for each in found.candidates if not related(found.probe, each.subject)), default=0)
        - (found.threshold - decibels(SearchOptions.fpir, "fpir"))
        for found in results
        if found.threshold
    ]
    passed = {fpir: sum(margin >= decibels(fpir, "fpir") for margin in margins) for fpir in FPIRS}
    return {f"asked {fpir}": round(count / len(margins), 4) for fpir, count in passed.items()}
