"""Routes for cases."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from ridgeline.operations import deciding
from ridgeline_schemas import http
from ridgeline_schemas.registry import Case, CaseFile
from ridgeline_workers.service.routes.calls import Decider, Viewer

router = APIRouter(tags=["Cases"])


@router.get("/cases", response_model=http.CasePage)
async def list_cases(call: Viewer, query: Annotated[http.CasePaging, Query()]) -> Response:
    """A page of the cases, oldest first."""
    listed = deciding.list_cases(call.gallery, query.state, query.subject, query.after)
    page, more = await call.first(listed, query.limit)
    return call.answer(http.CasePage(page, page[-1].case if more else None))


@router.get("/cases/{case}", response_model=CaseFile)
async def show_case(call: Viewer, case: int) -> Response:
    """A case, with the pairs of prints that it turns on."""
    return await call.compute(deciding.show_case, case)


@router.post("/cases/{case}/decision", response_model=Case)
async def decide(call: Decider, case: int, body: http.Decision) -> Response:
    """Close a case. Two subjects who are the same are merged; two who are different are not raised again."""
    return await call.run(deciding.decide, case, body.decision == "same", body.keep, body.reason)
