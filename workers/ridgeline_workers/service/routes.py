"""The routes under /v1. None opens a path or a URL that a caller names: images come only as uploads."""

from dataclasses import replace
from pathlib import PurePosixPath
from typing import Annotated, Any, TypeVar
from urllib.parse import unquote

from fastapi import APIRouter, Depends, Form, HTTPException, Path, Query, Request, Response, UploadFile
from fastapi.security import HTTPBearer
from pydantic import Field
from pydantic_core import to_json

from ridgeline.errors import NotEnrolledError, RidgelineError
from ridgeline.inputs.captures import Capture, parse_encounter, parse_subject
from ridgeline.inputs.probes import Probe
from ridgeline.operations import comparing, enrolling, searching, subjects
from ridgeline.prints.attributes import parse_attributes, split_pairs
from ridgeline.prints.positions import parse_finger
from ridgeline_schemas import http
from ridgeline_schemas.requests import DEFAULT_FMR, SearchOptions
from ridgeline_schemas.results import Claim, Deletion, Identification, Subject, Verification
from ridgeline_workers.service.backend import Backend

MOST_IMAGES = 100
Chosen = TypeVar("Chosen", bound=http.Fields)

_PROBLEMS = {
    400: "The body is not a well-formed multipart form",
    401: "No token, or a wrong one",
    403: "The search token may not do this",
    404: "Not enrolled",
    408: "The upload stalled",
    413: "The upload is too large",
    429: "The queue is full",
    503: "A node, a worker or the gallery's disk failed; nothing was decided",
}
router = APIRouter(
    prefix="/v1",
    dependencies=[Depends(HTTPBearer(auto_error=False))],  # The gate checks it; this shows it in the docs.
    responses={status: {"model": http.Problem, "description": text} for status, text in _PROBLEMS.items()},
)


class Images(http.Fields):
    image: list[UploadFile] = Field(min_length=1, max_length=MOST_IMAGES, description="Images or exchange files.")


class IdentifyForm(http.IdentifyFields, Images):
    pass


class EnrolForm(http.EnrolFields, Images):
    pass


class CompareForm(http.ImageFields, Images):
    pass


class ClaimForm(http.ClaimFields, Images):
    pass


class VerifyForm(http.VerifyFields):
    image: list[UploadFile] = Field(min_length=2, max_length=2)


async def _backend(request: Request) -> Backend:
    return request.app.state.backend


async def _subject(subject: Annotated[str, Path(description="Any text, percent-encoded.")]) -> str:
    return parse_subject(unquote(subject, errors="surrogateescape"))


async def _full_access(request: Request) -> None:
    if not request.scope["full_access"]:
        raise HTTPException(403, "the search token may not enrol, delete or fetch images")


Service = Annotated[Backend, Depends(_backend)]
SubjectId = Annotated[str, Depends(_subject)]
FULL_ACCESS = [Depends(_full_access)]
MULTIPART = Form(media_type="multipart/form-data")


@router.post("/identify", response_model=Identification)
async def identify(
    service: Service, query: Annotated[http.IdentifyFields, Query()], form: Annotated[IdentifyForm, MULTIPART]
) -> Response:
    """Whose fingers are these? All the images are of one person."""
    fields = _together(query, form)
    rows = await _rows(form.image, fields.dpi, fields.finger)
    probe = Probe(rows[0].subject, rows)
    found = await service.timed(service.run(searching.identify, service.gallery, probe, _search_options(fields)))
    return _answer(found, refusal=None if found.prints else found.reason)


@router.post("/verify", response_model=Verification)
async def verify(
    service: Service, query: Annotated[http.VerifyFields, Query()], form: Annotated[VerifyForm, MULTIPART]
) -> Response:
    """Are these two images of one finger?"""
    fields = _together(query, form)
    first, second = await _rows(form.image, fields.dpi)
    result = await service.compute(comparing.verify, service.gallery.model(), first, second, fields.fmr or DEFAULT_FMR)
    return _answer(result, refusal=result.reason)


@router.post("/subjects/{subject}/verify", response_model=Claim)
async def verify_claim(
    service: Service,
    subject: SubjectId,
    query: Annotated[http.ClaimFields, Query()],
    form: Annotated[ClaimForm, MULTIPART],
) -> Response:
    """Are these fingers this subject's? All the images are of one person."""
    fields = _together(query, form)
    probe = Probe(subject, await _rows(form.image, fields.dpi, fields.finger))
    claim = await service.compute(searching.verify_claim, service.gallery, subject, probe, fields.fmr or DEFAULT_FMR)
    return _answer(claim, refusal=claim.reason if claim.score is None else None)


@router.post("/subjects/{subject}/prints", response_model=http.Enrolment, dependencies=FULL_ACCESS)
async def enrol(
    service: Service,
    subject: SubjectId,
    query: Annotated[http.EnrolFields, Query()],
    form: Annotated[EnrolForm, MULTIPART],
) -> Response:
    """Enrol an encounter. Once answered, it is stored and searched. Look at `rejected` and `inconsistencies`."""
    fields = _together(query, form)
    pairs = split_pairs(fields.attribute or (), "attribute")
    attributes = parse_attributes({key: values if len(values) > 1 else values[0] for key, values in pairs.items()})
    encounter, rows = parse_encounter(fields.encounter), await _rows(form.image, fields.dpi, fields.finger)
    rows = [replace(row, attributes=attributes, encounter=encounter) for row in rows]
    report = await service.run(enrolling.enrol, service.gallery, subject, rows)
    reasons = "; ".join(f"{each.source}: {each.reason}" for each in report.rejections)
    result = http.Enrolment(
        subject,
        **report.counts(),
        rejections=report.rejections,
        updated=report.updated,
        inconsistencies=report.inconsistencies,
    )
    return _answer(result, refusal=None if report.enrolled or report.already_enrolled else reasons)


@router.get("/subjects/{subject}", response_model=Subject)
async def describe(service: Service, subject: SubjectId) -> Response:
    """A subject's prints, without their images."""
    return _answer(await service.compute(subjects.describe, service.gallery, subject))


@router.delete("/subjects/{subject}", response_model=Deletion, dependencies=FULL_ACCESS)
async def delete(service: Service, subject: SubjectId) -> Response:
    """Take a subject out of the gallery at once. The prints are purged from the disk in the background."""
    [deletion] = await service.run(subjects.delete, service.gallery, [subject])
    if not deletion.deleted:
        raise NotEnrolledError(subject)
    return _answer(deletion)


@router.post("/subjects/{subject}/identify", response_model=Identification)
async def identify_subject(
    service: Service, subject: SubjectId, query: Annotated[http.SearchFields, Query()]
) -> Response:
    """Search with an enrolled subject's prints, for anyone else who has them."""
    search = service.run(searching.identify_subject, service.gallery, subject, _search_options(query))
    return _answer(await service.timed(search))


@router.get(
    "/subjects/{subject}/prints/{print_id}",
    response_class=Response,
    responses={200: {"content": {"application/octet-stream": {}}}},
    dependencies=FULL_ACCESS,
)
async def image(service: Service, subject: SubjectId, print_id: str) -> Response:
    """An enrolled print's capture, as it was received."""
    [content] = await service.compute(subjects.images, service.gallery, subject, print_id)
    return Response(content, media_type="application/octet-stream")


@router.post(
    "/subjects/{subject}/prints/{print_id}/compare",
    response_class=Response,
    responses={200: {"content": {"image/png": {}}}},
    dependencies=FULL_ACCESS,
)
async def compare(
    service: Service,
    subject: SubjectId,
    print_id: str,
    query: Annotated[http.ImageFields, Query()],
    form: Annotated[CompareForm, MULTIPART],
) -> Response:
    """A picture of an enrolled print beside the uploaded one that is most like it, with their paired minutiae."""
    rows = await _rows(form.image, _together(query, form).dpi)
    seen = await service.compute(comparing.compare, service.gallery, subject, print_id, rows)
    return Response(seen.png, media_type="image/png")


@router.get("/info", response_model=http.ServiceInfo)
def info(service: Service) -> Response:
    """The gallery's size, and the latency of recent searches."""
    return _answer(vars(service.gallery.info()) | service.metrics.recent())


def _together(query: Chosen, form: Chosen) -> Chosen:
    given = query.model_dump(exclude_none=True)
    if twice := [name for name, value in given.items() if getattr(form, name) not in (None, value)]:
        raise RidgelineError(f"{twice[0]} has one value in the query and another in the form")
    return form.model_copy(update=given)


def _search_options(fields: http.SearchFields) -> SearchOptions:
    given = fields.model_dump(include=set(vars(SearchOptions())), exclude_none=True)
    return replace(SearchOptions(**given), where=split_pairs(fields.where or (), "where"))


async def _rows(uploads: list[UploadFile], dpi: float | None, fingers: list[str] | None = None) -> list[Capture]:
    positions = list(map(parse_finger, fingers or ["0"]))
    if len(positions) not in (1, len(uploads)):
        raise RidgelineError(f"there are {len(positions)} fingers for {len(uploads)} images; give one, or one for each")
    rows = []
    for number, upload in enumerate(uploads):
        name = PurePosixPath((upload.filename or "image").replace("\\", "/")[-200:])
        rows.append(Capture(name.name, await upload.read(), name.stem, positions[number % len(positions)], dpi))
    return rows


def _answer(result: Any, refusal: str | None = None) -> Response:
    content = vars(result) | {"detail": refusal} if refusal else result
    return Response(to_json(content), 422 if refusal else 200, media_type="application/json")
