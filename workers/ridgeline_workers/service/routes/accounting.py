"""Routes for the audit, the receipts of erasures, and tokens."""

from typing import Annotated
from urllib.parse import unquote

from fastapi import APIRouter, Query, Response

from ridgeline.operations import accounting, erasing
from ridgeline_schemas import http
from ridgeline_schemas.registry import AuditCheck, NewToken, Receipt, Token
from ridgeline_workers.service.routes.calls import Admin, Auditor

router = APIRouter(tags=["Account"])


@router.get("/audit", response_model=http.AuditPage)
async def read_audit(call: Auditor, query: Annotated[http.AuditPaging, Query()]) -> Response:
    """A page of the audit, oldest first."""
    listed = accounting.read_audit(call.gallery, query.subject, query.actor, query.after)
    page, more = await call.first(listed, query.limit)
    return call.answer(http.AuditPage(page, page[-1].entry if more else None))


@router.get("/audit/check", response_model=AuditCheck)
async def verify_audit(call: Auditor, query: Annotated[http.EarlierSeal, Query()]) -> Response:
    """Whether the audit has been tampered with."""
    return call.answer(await call.service.compute_apart(accounting.verify_audit, call.gallery, query.seal))


@router.get("/erasures", response_model=list[Receipt])
async def receipts(call: Auditor) -> Response:
    """The receipts of all erasures."""
    return await call.run(erasing.receipts)


@router.get("/tokens", response_model=list[Token])
async def list_tokens(call: Admin) -> Response:
    """The named tokens, without their secrets."""
    return await call.run(accounting.list_tokens)


@router.post("/tokens", response_model=NewToken)
async def add_token(call: Admin, body: http.TokenFields) -> Response:
    """Make a token. Its secret is shown only in this answer."""
    return await call.run(accounting.add_token, body.name, body.rights)


@router.delete("/tokens/{name}", response_model=Token)
async def revoke_token(call: Admin, name: str) -> Response:
    """End a token, from the very next request."""
    return await call.run(accounting.revoke_token, unquote(name))
