"""Listing what is enrolled and what was rejected, to reconcile a gallery with other records."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import islice
from operator import attrgetter

from ridgeline.errors import RidgelineError
from ridgeline.gallery.briefs import briefs_of
from ridgeline.gallery.records import StoredPrint
from ridgeline.gallery.view import GalleryState
from ridgeline.inputs.captures import composed
from ridgeline.logs.reading import Logs
from ridgeline.logs.writing import Row
from ridgeline.operations.galleries import OpenGallery
from ridgeline.runtime.parallel import batches
from ridgeline_schemas.registry import Action, SubjectPage, SubjectSummary
from ridgeline_schemas.results import Rejection, Status

COLUMNS = tuple(SubjectSummary.__dataclass_fields__)
SORTED_TOGETHER = 10_000  # subjects
_LATEST_REJECTIONS = """
SELECT source, subject, status, reason, run FROM rejections
WHERE $all OR nfc_normalize(subject) IN (SELECT unnest($subjects::VARCHAR[]))
QUALIFY row_number() OVER (PARTITION BY source, subject ORDER BY run DESC) = 1
ORDER BY run, regexp_replace(source, '(line|row|record) ([0-9]+).*', ''),
    try_cast(regexp_extract(source, '(line|row|record) ([0-9]+)', 2) AS BIGINT), source
"""


def all_subjects(gallery: OpenGallery) -> Iterator[SubjectSummary]:
    """Every subject, as of one moment. They come in the order of their ids' hashes, sorted by id in lots."""
    with gallery.view.latest() as state:
        gallery.record(Action.LIST, of="subjects")
        rejections = _rejected(gallery, state)
        for lot in batches(state.subjects_from(0), SORTED_TOGETHER):
            yield from _summaries(lot, rejections)


def page_of_subjects(gallery: OpenGallery, start: str | None, limit: int) -> SubjectPage:
    """`start` is an earlier page's `next`. Whoever stays enrolled comes on exactly one page."""
    if start is not None and not re.fullmatch("[0-9a-f]{16}", start):
        raise RidgelineError("a page's start must be the `next` of an earlier page")
    with gallery.view.latest() as state:
        following = state.subjects_from(int(start or "0", 16))
        lot, after = list(islice(following, limit)), next(following, None)
        gallery.record(Action.LIST, of="subjects", count=len(lot))
        rejections = _rejected(gallery, state, [own[0].subject for own in lot])
        return SubjectPage(tuple(_summaries(lot, rejections)), f"{after[0].subject_key:016x}" if after else None)


def as_row(summary: SubjectSummary) -> Row:
    """A summary's COLUMNS, as a table has them."""
    return vars(summary) | {
        "fingers": " ".join(map(str, summary.fingers)),
        "quality": " ".join(map(str, summary.quality)),
        "attributes": "; ".join(f"{key}={value}" for key, value in summary.attributes.items()),
        "rejections": len(summary.rejections),
    }


def rejected(gallery: OpenGallery) -> list[Row]:
    """List each refused row once, with its latest reason, unless its source and subject have been enrolled since."""
    with gallery.view.latest() as state:
        gallery.record(Action.LIST, of="rejections")
        return _rejected(gallery, state)


def _rejected(gallery: OpenGallery, state: GalleryState, subjects: Collection[str] | None = None) -> list[Row]:
    gallery.flush_log()
    logs, wanted = gallery.folder.logs, {"all": subjects is None, "subjects": list(map(composed, subjects or ()))}
    rows = Logs(logs).query(_LATEST_REJECTIONS, wanted) if (logs / "rejections").exists() else []
    ids = state.stored_ids(row["subject"] for row in rows)
    held = state.prints_of(ids.values())
    sources = {subject: {each.source for each in held[stored]} for subject, stored in ids.items()}
    return [row for row in rows if row["source"] not in sources[row["subject"]]]


def _summaries(subjects: list[list[StoredPrint]], rejected_rows: list[Row]) -> Iterator[SubjectSummary]:
    rejections = defaultdict[str, list[Rejection]](list)
    for row in rejected_rows:
        each = Rejection(row["source"], row["subject"], Status(row["status"]), row["reason"])
        rejections[composed(each.subject)].append(each)
    ordered = sorted((own[0].subject, own) for own in subjects)
    briefs = iter(briefs_of([each for _, own in ordered for each in own]))
    for subject, own in ordered:
        prints = sorted(islice(briefs, len(own)), key=attrgetter("enrolled_at"))
        best = dict(sorted((each.finger, each.quality) for each in prints))
        yield SubjectSummary(
            subject,
            tuple(best),
            tuple(best.values()),
            len(prints),
            len({each.encounter for each in prints}),
            {key: value for each in prints for key, value in each.attributes or ()},
            tuple(rejections.get(composed(subject), ())),
        )
