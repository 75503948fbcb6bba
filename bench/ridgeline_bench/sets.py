"""The public sets of real prints, each a folder with a manifest.csv. docs/model-card.md says where they come from."""

from pathlib import Path

from ridgeline.errors import RidgelineError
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
