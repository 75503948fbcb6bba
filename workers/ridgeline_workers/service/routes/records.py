"""Routes that show what a gallery holds, or hand it out."""

import io
from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import APIRouter, Query, Response
from fastapi.responses import StreamingResponse

from ridgeline.errors import RidgelineError
from ridgeline.operations import comparing, exporting, listing, subjects
from ridgeline.runtime.tables import write_rows
from ridgeline_schemas import http
from ridgeline_schemas.registry import SubjectPage
from ridgeline_schemas.results import Subject
from ridgeline_workers.service.routes.calls import (
    Admin,
    Anyone,
    Exporter,
    SearcherOrViewer,
    SubjectId,
    UntilAnswered,
    Viewer,
    archive,
    giving,
)
from ridgeline_workers.service.routes.uploads import MULTIPART, CompareForm, captures, together

CSV_PAGE, MOST_EXPORTED = 5000, 1000  # subjects

router = APIRouter(tags=["Look up"])


@router.get("/info", response_model=http.ServiceInfo)
def info(call: Anyone) -> Response:
    """The gallery's size, the latency of recent searches, and the token's name and rights."""
    caller = {"token": call.caller.name, "rights": call.caller.rights}
    return call.answer(vars(call.gallery.info()) | call.service.metrics.recent() | caller)


@router.get("/subjects", response_model=SubjectPage)
async def list_subjects(call: Viewer, query: Annotated[http.SubjectPaging, Query()]) -> Response:
    """A page of the subjects, with their fingers, quality and rejections."""
    return await call.compute(listing.page_of_subjects, query.after, query.limit)


@router.get("/subjects.csv", **giving("text/csv"))
async def subjects_as_csv(call: Viewer) -> Response:
    """All of those pages, for a spreadsheet."""

    async def lines(page: SubjectPage) -> AsyncIterator[str]:
        yield "\N{BYTE ORDER MARK}" + ",".join(listing.COLUMNS) + "\r\n"
        while True:
            write_rows(text := io.StringIO(), listing.COLUMNS, map(listing.as_row, page.subjects))
            yield text.getvalue()
            if not page.next:
                return
            page = await call.service.compute(listing.page_of_subjects, call.gallery, page.next, CSV_PAGE)

    first = await call.service.compute(listing.page_of_subjects, call.gallery, None, CSV_PAGE)
    return StreamingResponse(lines(first), media_type="text/csv")


@router.get("/subjects/{subject}", response_model=Subject)
async def describe(call: SearcherOrViewer, subject: SubjectId) -> Response:
    """A subject's prints, without their images."""
    return await call.compute(subjects.describe, subject)


@router.get("/subjects/{subject}/prints/{print_id}", **giving("application/octet-stream"))
async def image(call: Viewer, subject: SubjectId, print_id: str) -> Response:
    """An enrolled print's capture, as it was received."""
    [content] = await call.service.compute(subjects.images, call.gallery, subject, print_id)
    return Response(content, media_type="application/octet-stream")


@router.get("/subjects/{subject}/prints/{print_id}/picture", **giving("image/png"))
async def picture(call: Viewer, subject: SubjectId, print_id: str, query: Annotated[http.Beside, Query()]) -> Response:
    """A picture of an enrolled print with its minutiae: alone, or beside another that is enrolled."""
    if query.other_subject is not None and query.other_print_id is None:
        raise RidgelineError("other_subject goes with other_print_id")
    other = [] if query.other_print_id is None else [(query.other_subject or subject, query.other_print_id)]
    seen = await call.service.compute(comparing.picture, call.gallery, (subject, print_id), *other)
    return Response(seen.png, media_type="image/png")


@router.post("/subjects/{subject}/prints/{print_id}/compare", **giving("image/png"))
async def compare(
    call: Viewer,
    subject: SubjectId,
    print_id: str,
    query: Annotated[http.PrintFields, Query()],
    form: Annotated[CompareForm, MULTIPART],
) -> Response:
    """A picture of an enrolled print beside the uploaded one that is most like it, with their paired minutiae."""
    fields = together(query, form)
    rows = await captures(form.image, fields.dpi, fields.finger)
    seen = await call.service.compute(comparing.compare, call.gallery, subject, print_id, rows)
    return Response(seen.png, media_type="image/png")


@router.get("/export", **giving("application/x-tar"))
async def export(call: Exporter, stack: UntilAnswered, query: Annotated[http.ExportFields, Query()]) -> Response:
    """Some subjects' captures, or all of a small gallery's, as a folder that can be ingested."""
    named, folder = query.subject or [], call.gallery.folder
    if (len(named) or (await call.service.run(folder.totals)).subjects) > MOST_EXPORTED:
        raise RidgelineError(f"one request exports at most {MOST_EXPORTED} subjects; name them with `subject`")
    path = await call.service.run(stack.enter_context, folder.workspace()) / "export"
    await call.service.compute_apart(exporting.export, call.gallery, path, query.format, named)
    return archive(path, "export")


@router.get("/backup", **giving("application/x-tar"))
async def backup(call: Admin, stack: UntilAnswered) -> Response:
    """The whole gallery as of one moment, with its ledger and logs."""
    return archive(await call.service.run(stack.enter_context, exporting.held_still(call.gallery)), "gallery")
