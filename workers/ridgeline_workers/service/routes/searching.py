"""Routes that identify and verify."""

from dataclasses import replace
from typing import Annotated

from fastapi import APIRouter, Query, Response

from ridgeline.inputs.probes import Probe
from ridgeline.operations import comparing, searching
from ridgeline.prints.attributes import split_pairs
from ridgeline_schemas import http
from ridgeline_schemas.requests import DEFAULT_FMR, SearchOptions
from ridgeline_schemas.results import Claim, Identification, Verification
from ridgeline_workers.service.routes.calls import Searcher, SubjectId
from ridgeline_workers.service.routes.uploads import MULTIPART, ClaimForm, IdentifyForm, VerifyForm, captures, together

router = APIRouter(tags=["Search"])


@router.post("/identify", response_model=Identification)
async def identify(
    call: Searcher, query: Annotated[http.IdentifyFields, Query()], form: Annotated[IdentifyForm, MULTIPART]
) -> Response:
    """Whose fingers are these? All the images are of one person."""
    fields = together(query, form)
    rows = await captures(form.image, fields.dpi, fields.finger)
    search = call.service.run(searching.identify, call.gallery, Probe(rows[0].subject, rows), _options(fields))
    found = await call.service.timed(search)
    return call.answer(found, refusal=None if found.prints else found.reason)


@router.post("/verify", response_model=Verification)
async def verify(
    call: Searcher, query: Annotated[http.VerifyFields, Query()], form: Annotated[VerifyForm, MULTIPART]
) -> Response:
    """Are these two images of one finger?"""
    fields = together(query, form)
    (first, second), fmr = await captures(form.image, fields.dpi), fields.fmr or DEFAULT_FMR
    result = await call.service.compute(comparing.verify, call.gallery.model(), first, second, fmr)
    return call.answer(result, refusal=result.reason)


@router.post("/subjects/{subject}/verify", response_model=Claim)
async def verify_claim(
    call: Searcher,
    subject: SubjectId,
    query: Annotated[http.ClaimFields, Query()],
    form: Annotated[ClaimForm, MULTIPART],
) -> Response:
    """Are these fingers this subject's? All the images are of one person."""
    fields = together(query, form)
    probe = Probe(subject, await captures(form.image, fields.dpi, fields.finger))
    claim = await call.service.compute(searching.verify_claim, call.gallery, subject, probe, fields.fmr or DEFAULT_FMR)
    return call.answer(claim, refusal=claim.reason if claim.score is None else None)


@router.post("/subjects/{subject}/identify", response_model=Identification)
async def identify_subject(
    call: Searcher, subject: SubjectId, query: Annotated[http.SearchFields, Query()]
) -> Response:
    """Search with an enrolled subject's prints, for anyone else who has them."""
    search = call.service.run(searching.identify_subject, call.gallery, subject, _options(query))
    return call.answer(await call.service.timed(search))


def _options(fields: http.SearchFields) -> SearchOptions:
    given = fields.model_dump(include=set(vars(SearchOptions())), exclude_none=True)
    return replace(SearchOptions(**given), where=split_pairs(fields.where or (), "where"))
