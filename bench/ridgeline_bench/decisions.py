"""What an operator gets on minex, with one finger and with several."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from ridgeline.gallery.enrolment import enrol
from ridgeline.gallery.folder import GalleryFolder
from ridgeline.gallery.snapshot import GalleryView
from ridgeline.inputs.prints import PrintInput
from ridgeline.inputs.sources import Sources
from ridgeline.logs import Row
from ridgeline.model import Model
from ridgeline.search.fusion import threshold
from ridgeline.search.probes import Probe
from ridgeline.search.router import search
from ridgeline_bench import sets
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
    with TemporaryDirectory() as scratch:
        fingers = _enrol(Path(scratch) / "fingers", model, list(sets.open_set(data, "minex", "enrol.csv")))
        yield _row("one finger", fingers, single, SearchOptions())
        yield _row("one finger, --all-classes", fingers, single, SearchOptions(all_classes=True))
        yield _row("one finger, --exhaustive", fingers, single, SearchOptions(exhaustive=True))
        gallery = _enrol(Path(scratch) / "people", model, [each for each in people if each.impression == 1])
        yield _row("two fingers", gallery, list(by_kind.values()), SearchOptions())
        swapped = [[replace(each, finger=(each.finger + 4) % 10 + 1) for each in probe] for probe in by_kind.values()]
        yield _row("two fingers, hands swapped", gallery, swapped, SearchOptions())
        yield _row("all fingers", gallery, list(by_person.values()), SearchOptions())


def _enrol(path: Path, model: Model, prints: list[PrintInput]) -> GalleryView:
    view = GalleryView(GalleryFolder(path))
    view.folder.create(model)
    list(enrol(view, [Sources([prints])]))
    return view


def _row(name: str, gallery: GalleryView, probes: list[list[PrintInput]], options: SearchOptions) -> Row:
    results = [search(gallery, Probe(prints[0].subject, prints), options) for prints in probes]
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
