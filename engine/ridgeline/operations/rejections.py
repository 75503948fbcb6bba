"""The rows that were refused enrolment, from a gallery's logs."""

from ridgeline.logs.reading import Logs
from ridgeline.logs.writing import Row
from ridgeline.operations.galleries import OpenGallery

_LATEST = """
SELECT source, subject, status, reason, run FROM rejections
QUALIFY row_number() OVER (PARTITION BY source, subject ORDER BY run DESC) = 1
ORDER BY run, regexp_replace(source, '(line|row|record) ([0-9]+).*', ''),
    try_cast(regexp_extract(source, '(line|row|record) ([0-9]+)', 2) AS BIGINT), source
"""


def outstanding(gallery: OpenGallery) -> list[Row]:
    """List each refused row once, with its latest reason, unless its source and subject have been enrolled since."""
    with gallery.view.latest() as snapshot:
        rows = Logs(gallery.folder.logs).query(_LATEST) if (gallery.folder.logs / "rejections").exists() else []
        ids = snapshot.stored_ids(row["subject"] for row in rows)
        held = snapshot.prints_of(ids.values())
        sources = {subject: {each.source for each in held[stored]} for subject, stored in ids.items()}
        return [row for row in rows if row["source"] not in sources[row["subject"]]]
