"""Routes that enrol, correct, delete and erase."""

from dataclasses import replace
from typing import Annotated

from fastapi import APIRouter, Query, Response

from ridgeline.errors import NotEnrolledError
from ridgeline.inputs.captures import parse_encounter
from ridgeline.operations import correcting, enrolling, erasing, subjects
from ridgeline.prints.attributes import parse_pairs
from ridgeline_schemas import http
from ridgeline_schemas.registry import Correction, Receipt, Refusal
from ridgeline_schemas.requests import OnDuplicate, SearchOptions
from ridgeline_schemas.results import Deletion
from ridgeline_workers.service.routes.calls import Corrector, Encounter, Enroller, Eraser, SubjectId
from ridgeline_workers.service.routes.uploads import MULTIPART, EnrolForm, captures, together

router = APIRouter(tags=["Change"])
Why = Annotated[http.Reason, Query()]


@router.post("/subjects/{subject}/prints", response_model=http.Enrolment, responses={409: {"model": Refusal}})
async def enrol(
    call: Enroller,
    subject: SubjectId,
    query: Annotated[http.EnrolFields, Query()],
    form: Annotated[EnrolForm, MULTIPART],
) -> Response:
    """Check an encounter and enrol it. Look at `rejected`, `inconsistencies` and `cases`."""
    fields = together(query, form)
    attributes, encounter = parse_pairs(fields.attribute or (), "attribute"), parse_encounter(fields.encounter)
    rows = await captures(form.image, fields.dpi, fields.finger)
    rows = [replace(row, attributes=attributes, encounter=encounter) for row in rows]
    check = fields.on_duplicate or OnDuplicate.REFUSE, fields.fpir or SearchOptions.fpir
    report = await call.service.run(enrolling.enrol, call.gallery, subject, rows, *check)
    reasons = "; ".join(f"{each.source}: {each.reason}" for each in report.rejections)
    result = http.Enrolment.of(subject, report)
    return call.answer(result, refusal=None if report.enrolled or report.already_enrolled else reasons)


@router.delete("/subjects/{subject}", response_model=Deletion)
async def delete(call: Corrector, subject: SubjectId, why: Why) -> Response:
    """Take a subject out of the gallery at once. The prints are purged from the disk in the background."""
    [deletion] = await call.service.run(subjects.delete, call.gallery, [subject], why.reason)
    if not deletion.deleted:
        raise NotEnrolledError(subject)
    return call.answer(deletion)


@router.delete("/subjects/{subject}/prints/{print_id}", response_model=Correction)
async def delete_print(call: Corrector, subject: SubjectId, print_id: str, why: Why) -> Response:
    """Delete one print."""
    return await call.run(correcting.delete_prints, subject, print_id, None, why.reason)


@router.patch("/subjects/{subject}/prints/{print_id}", response_model=Correction)
async def change_position(call: Corrector, subject: SubjectId, print_id: str, body: http.Position) -> Response:
    """Say which finger a print really is. It gets a new id."""
    return await call.run(correcting.change_position, subject, print_id, body.finger, body.reason)


@router.delete("/subjects/{subject}/encounters/{encounter}", response_model=Correction)
async def delete_encounter(call: Corrector, subject: SubjectId, encounter: Encounter, why: Why) -> Response:
    """Delete all prints of one encounter."""
    return await call.run(correcting.delete_prints, subject, None, encounter, why.reason)


@router.post("/subjects/{subject}/encounters/{encounter}/move", response_model=Correction)
async def move(call: Corrector, subject: SubjectId, encounter: Encounter, body: http.Move) -> Response:
    """Give an encounter to another subject, who may be new."""
    return await call.run(correcting.move, subject, encounter, body.to, body.reason)


@router.post("/subjects/{subject}/merge", response_model=Correction)
async def merge(call: Corrector, subject: SubjectId, body: http.Merge) -> Response:
    """Give all of another subject's encounters to this one, who is the same person."""
    return await call.run(correcting.merge, subject, body.other, body.reason)


@router.post("/subjects/{subject}/erase", response_model=Receipt)
async def erase(call: Eraser, subject: SubjectId) -> Response:
    """Remove a person from the prints, logs, cases and audit. It is answered once nothing is left on the disk."""
    [receipt] = await call.service.run(erasing.erase, call.gallery, [subject])
    return call.answer(receipt)


@router.post("/erasures", response_model=list[Receipt])
async def erase_again(call: Eraser, receipts: list[Receipt]) -> Response:
    """In a restored backup: apply those of these erasures that it has not had."""
    return await call.run(erasing.erase_again, receipts)
