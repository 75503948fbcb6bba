"""The forms that bring images. Their other fields may come in the query too, which is where the docs show them."""

from pathlib import PurePosixPath
from typing import Any

from fastapi import Form, UploadFile
from pydantic import ConfigDict, Field

from ridgeline.errors import RidgelineError
from ridgeline.inputs.captures import Capture, with_positions
from ridgeline_schemas import http

MOST_IMAGES = 100
MULTIPART = Form(media_type="multipart/form-data")


def _show_only_images(schema: dict[str, Any]) -> None:
    """Swagger UI would fill each other field of a form with a value of its own making."""
    schema["properties"] = {"image": schema["properties"]["image"]}


class Images(http.Fields):
    model_config = ConfigDict(json_schema_extra=_show_only_images)

    image: list[UploadFile] = Field(min_length=1, max_length=MOST_IMAGES, description="Images or exchange files.")


class IdentifyForm(http.IdentifyFields, Images):
    pass


class EnrolForm(http.EnrolFields, Images):
    pass


class CompareForm(http.PrintFields, Images):
    pass


class ClaimForm(http.ClaimFields, Images):
    pass


class VerifyForm(http.VerifyFields, Images):
    image: list[UploadFile] = Field(min_length=2, max_length=2)


def together[Chosen: http.Fields](query: Chosen, form: Chosen) -> Chosen:
    given = query.model_dump(exclude_none=True)
    if twice := [name for name, value in given.items() if getattr(form, name) not in (None, value)]:
        raise RidgelineError(f"{twice[0]} has one value in the query and another in the form")
    return form.model_copy(update=given)


async def captures(uploads: list[UploadFile], dpi: float | None, fingers: list[str] | None = None) -> list[Capture]:
    names = [PurePosixPath((each.filename or "image").replace("\\", "/")[-200:]) for each in uploads]
    rows = [
        Capture(name.name, await each.read(), name.stem, dpi=dpi) for name, each in zip(names, uploads, strict=True)
    ]
    return with_positions(rows, fingers)
