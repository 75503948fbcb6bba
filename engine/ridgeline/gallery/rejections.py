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
        held = snapshot.prints_of(row["subject"] for row in rows)
        return [row for row in rows if all(each.value("source") != row["source"] for each in held[row["subject"]])]
