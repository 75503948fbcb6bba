"""The public sets of real prints, each a folder with a manifest.csv. docs/model-card.md says where they come from."""

import io
from dataclasses import replace
from pathlib import Path

from PIL import Image, ImageOps

from ridgeline.errors import RidgelineError
from ridgeline.inputs.captures import Capture
from ridgeline.inputs.sources import Sources

FIT = ("crossmatch", "uareu")
HEADLINE = ("minex", "fvc2002-db1", "fvc2002-db2", "fvc2002-db3", "fvc2002-db4")
MEASURE = (*HEADLINE, "upek", "sd4-binarised")


def open_set(data: Path, name: str, manifest: str = "manifest.csv") -> Sources:
    if not (data / name / manifest).exists():
        raise RidgelineError(
            f"{data / name / manifest} does not exist; docs/model-card.md lists the sets that are needed"
        )
    return Sources.open([data / name / manifest])


def mirrored(given: Capture) -> Capture:
    """A real print of a finger that nobody has."""
    ImageOps.mirror(Image.open(io.BytesIO(given.read()))).save(image := io.BytesIO(), "PNG")
    return replace(given, image=image.getvalue())
