"""What the HTTP service takes, and what it gives beyond the command line's results."""

from dataclasses import dataclass

from pydantic import BaseModel, ConfigDict, Field

from ridgeline_schemas.requests import Effort
from ridgeline_schemas.results import GalleryInfo, Inconsistency, Rejection


class Fields(BaseModel):
    """A request's fields. Each may come in the query or as a part of the form. A misspelt one is an error."""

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


class SearchFields(Fields):
    top: int | None = Field(None, ge=1, le=1000, description="How many candidates to list; 10 by default.")
    fpir: float | None = Field(None, gt=0, lt=1, description="The share of strangers who may match; 0.001 by default.")
    effort: Effort | None = None
    where: list[str] | None = Field(None, description="KEY=VALUE: search only the subjects with these attributes.")


class IdentifyFields(PrintFields, SearchFields):
    all_classes: bool | None = Field(None, description="Scan the unlikely classes as closely as the likely ones.")


class VerifyFields(ImageFields):
    fmr: float | None = Field(None, gt=0, lt=1, description="The share of strangers who may pass; 0.00001 by default.")


class ClaimFields(PrintFields, VerifyFields):
    pass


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


@dataclass(frozen=True)
class ServiceInfo(GalleryInfo):
    recent_searches: int
    p50_ms: float | None  # of those, with their time in the queue
    p99_ms: float | None
