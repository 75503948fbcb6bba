"""What the HTTP service takes, and what it gives beyond the command line's results."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from ridgeline_schemas.registry import AuditEntry, Case, CaseState, Right
from ridgeline_schemas.requests import Effort, ExportFormat, OnDuplicate
from ridgeline_schemas.results import GalleryInfo, Inconsistency, IngestReport, Rejection

Fpir = Annotated[float | None, Field(gt=0, lt=1, description="The share of strangers who may match; 0.001 by default.")]


class Fields(BaseModel):
    """A request's fields. A misspelt one is an error."""

    model_config = ConfigDict(extra="forbid")


class ImageFields(Fields):
    dpi: float | None = Field(None, ge=200, le=4000, description="The images' resolution, if you know it.")


class PrintFields(ImageFields):
    finger: list[str] | None = Field(
        None,
        description="0 to 15, or a name such as 'right index' or 'left slap': one for all images, or one for each.",
    )


class EnrolFields(PrintFields):
    attribute: list[str] | None = Field(None, description="KEY=VALUE, to keep with these prints; one for each key.")
    encounter: str | None = Field(None, description="Your id for the occasion on which these images were taken.")
    on_duplicate: OnDuplicate | None = Field(None, description="`refuse` by default; `allow` enrols and opens a case.")
    fpir: Fpir = None


class SearchFields(Fields):
    top: int | None = Field(None, ge=1, le=1000, description="How many candidates to list; 10 by default.")
    fpir: Fpir = None
    effort: Effort | None = None
    where: list[str] | None = Field(None, description="KEY=VALUE: search only the subjects with these attributes.")


class IdentifyFields(PrintFields, SearchFields):
    all_classes: bool | None = Field(None, description="Scan the unlikely classes as closely as the likely ones.")


class VerifyFields(ImageFields):
    fmr: float | None = Field(None, gt=0, lt=1, description="The share of strangers who may pass; 0.00001 by default.")


class ClaimFields(PrintFields, VerifyFields):
    pass


class Reason(Fields):
    reason: str | None = Field(None, description="Why, for the audit.")


class Position(Reason):
    finger: int | str = Field(description="0 to 10, or a name.", examples=["right index"])


class Move(Reason):
    to: str = Field(description="Whose the encounter really is. The id may be new.")


class Merge(Reason):
    other: str = Field(description="The id that is to go.")


class Decision(Reason):
    model_config = ConfigDict(json_schema_extra={"examples": [{"decision": "different", "reason": "..."}]})

    decision: Literal["same", "different"]
    keep: str | None = Field(None, description="If two subjects are the same: the id that stays.")


class TokenFields(Fields):
    name: str
    rights: list[Right]


class Beside(Fields):
    other_subject: str | None = Field(None, description="Whose the other print is, if not the same subject's.")
    other_print_id: str | None = None


class ExportFields(Fields):
    format: ExportFormat = ExportFormat.PARQUET
    subject: list[str] | None = None


class EarlierSeal(Fields):
    seal: str | None = Field(None, description="A seal that was kept elsewhere, which the audit must still have.")


class Paging(Fields):
    limit: int = Field(100, ge=1, le=1000)


class SubjectPaging(Paging):
    after: str | None = Field(None, description="The last page's `next`.")


class NumberedPaging(Paging):
    after: int = Field(0, ge=0, le=2**53, description="The last page's `next`.")
    subject: str | None = None


class CasePaging(NumberedPaging):
    state: CaseState | None = None


class AuditPaging(NumberedPaging):
    actor: str | None = None


@dataclass(frozen=True)
class CasePage:
    cases: list[Case]
    next: int | None


@dataclass(frozen=True)
class AuditPage:
    entries: list[AuditEntry]
    next: int | None


@dataclass(frozen=True)
class Problem:
    """Why a request failed. If the images were refused, the fields of the usual result come with it."""

    detail: str


@dataclass(frozen=True)
class Health:
    status: str


@dataclass(frozen=True)
class Enrolment:
    subject: str
    enrolled: int
    already_enrolled: int
    rejected: int
    rejections: tuple[Rejection, ...]
    updated: int  # of those already enrolled: the prints whose attributes changed
    inconsistencies: tuple[Inconsistency, ...]
    cases: tuple[int, ...]  # that it has opened

    @classmethod
    def of(cls, subject: str, report: IngestReport) -> Enrolment:
        return cls(subject, **{name: getattr(report, name) for name in cls.__dataclass_fields__ if name != "subject"})


@dataclass(frozen=True)
class ServiceInfo(GalleryInfo):
    recent_searches: int
    p50_ms: float | None  # of those, with their time in the queue
    p99_ms: float | None
    token: str  # the name of the caller's
    rights: tuple[Right, ...]
