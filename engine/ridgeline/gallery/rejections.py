"""The rows that were refused enrolment, from a gallery's logs."""

from ridgeline.gallery.snapshot import GalleryView
from ridgeline.logs import Logs, Row

_LATEST = """
SELECT source, subject, status, reason, run FROM rejections
QUALIFY row_number() OVER (PARTITION BY source, subject ORDER BY run DESC) = 1
ORDER BY run, regexp_replace(source, '(line|row|record) ([0-9]+).*', ''),
    try_cast(regexp_extract(source, '(line|row|record) ([0-9]+)', 2) AS BIGINT), source
"""


def outstanding(view: GalleryView) -> list[Row]:
    """Each once, with its latest reason, and only if no print of that source and subject has been enrolled."""
    with view.latest() as snapshot:
        rows = Logs(view.folder.logs).query(_LATEST) if (view.folder.logs / "rejections").exists() else []
        ids = snapshot.stored_ids(row["subject"] for row in rows)
        held = snapshot.prints_of(ids.values())
        sources = {subject: {each.value("source") for each in held[stored]} for subject, stored in ids.items()}
        return [row for row in rows if row["source"] not in sources[row["subject"]]]
