"""The routes under /v1. None opens a path or a URL that a caller names: images come only as uploads."""

from fastapi import APIRouter, Depends
from fastapi.security import HTTPBearer

from ridgeline_schemas.http import Problem
from ridgeline_workers.service.routes import accounting, cases, changes, records, searching

_PROBLEMS = {
    400: "The body is not well formed",
    401: "No token, or one that is wrong or revoked",
    403: "The token lacks the right",
    404: "There is no such subject, print, encounter, case or token",
    408: "The upload stalled",
    409: "It goes against what the gallery holds; nothing was changed",
    413: "The upload is too large",
    429: "The queue is full",
    503: "A node, a worker or the gallery's disk failed; nothing was decided",
}
router = APIRouter(
    prefix="/v1",
    dependencies=[Depends(HTTPBearer(auto_error=False))],  # The gate checks it; this shows it in the docs.
    responses={status: {"model": Problem, "description": text} for status, text in _PROBLEMS.items()},
)
for part in (searching, changes, records, cases, accounting):
    router.include_router(part.router)
