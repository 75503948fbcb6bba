"""What an operator gets on minex, with one finger and with several."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from ridgeline.inputs.captures import Capture
from ridgeline.logs.writing import Row
from ridgeline.model.files import Model
from ridgeline.operations.galleries import OpenGallery
from ridgeline.prints.positions import other_hand
from ridgeline.search.fusion import threshold
from ridgeline_bench import sets
from ridgeline_bench.searches import gallery_of, search_all
from ridgeline_schemas.requests import SearchOptions

GALLERY_SIZES = {"at_1M": 10**6, "at_100M": 10**8}


def decisions(data: Path, model: Model) -> Iterator[Row]:
    single = [[each] for each in sets.open_set(data, "minex", "probe.csv")]
    people = list(sets.open_set(data, "minex"))
    by_kind, by_person = defaultdict(list), defaultdict(list)
    for each in people:
        if each.impression == 2:
            by_kind[each.subject, each.finger % 5].append(each)
            by_person[each.subject].append(each)
    with gallery_of(model, list(sets.open_set(data, "minex", "enrol.csv"))) as fingers:
        yield _row("one finger", fingers, single, SearchOptions())
        yield _row("one finger, --all-classes", fingers, single, SearchOptions(all_classes=True))
        yield _row("one finger, --exhaustive", fingers, single, SearchOptions(exhaustive=True))
    with gallery_of(model, [each for each in people if each.impression == 1]) as gallery:
        yield _row("two fingers", gallery, list(by_kind.values()), SearchOptions())
        swapped = [[replace(each, finger=other_hand(each.finger)) for each in probe] for probe in by_kind.values()]
        yield _row("two fingers, hands swapped", gallery, swapped, SearchOptions())
        yield _row("all fingers", gallery, list(by_person.values()), SearchOptions())


def _row(name: str, gallery: OpenGallery, probes: list[list[Capture]], options: SearchOptions) -> Row:
    results = search_all(gallery, probes, options)
    first = [each.candidates[0] for each in results if each.candidates and each.candidates[0].subject == each.probe]
    matched = [each for each in results if each.subject == each.probe]
    return {
        "probe": name,
        "probes": len(results),
        "rank1": len(first),
        "match": len(matched),
        "wrong_match": sum(any(c.match and c.subject != each.probe for c in each.candidates) for each in results),
        **{
            key: sum(each.score >= threshold(options.fpir, size) for each in first)
            for key, size in GALLERY_SIZES.items()
        },
        "codes_scanned": round(sum(each.searched.codes for each in matched) / max(len(matched), 1)),
    }
