"""The public sets of real prints, each a folder with a manifest.csv. docs/model-card.md says where they come from."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ridgeline.errors import BadPrintError, RidgelineError
from ridgeline.inputs.captures import Capture
from ridgeline.inputs.images import decode, encode
from ridgeline.inputs.sources import Sources
from ridgeline.prints.features import Features
from ridgeline.runtime.parallel import Runner
from ridgeline_bench import crowd

FIT = ("crossmatch", "uareu")
HEADLINE = ("minex", "fvc2002-db1", "fvc2002-db2", "fvc2002-db3", "fvc2002-db4")
MATED = ("minex", "sd4", "fvc2002-db1", "fvc2002-db2", "fvc2002-db3")
MEASURE = (*HEADLINE, "upek", "sd4-binarised")
CALIBRATED_ON = ("sd4", *MEASURE)


def open_set(data: Path, name: str, manifest: str = "manifest.csv") -> Sources:
    if not (data / name / manifest).exists():
        raise RidgelineError(
            f"{data / name / manifest} does not exist; docs/model-card.md lists the sets that are needed"
        )
    return Sources.open([data / name / manifest])


def mirrored(given: Capture) -> Capture:
    """A real print of a finger that nobody has."""
    return replace(given, image=encode(decode(given.read()).pixels[:, ::-1]))


def mirror_images(captures: Iterable[Capture]) -> Iterator[Capture]:
    """The same, of those that can be decoded. A slap's becomes one of the other hand, so positions are dropped."""
    for given in captures:
        with suppress(BadPrintError):
            yield replace(mirrored(given), finger=0, hints=None)


def mated_pairs(data: Path, folder: Path, runner: Runner) -> Iterator[tuple[str, Features, Features]]:
    """Each real impression of MATED's fingers, with the next one of that finger. Templates are kept in `folder`."""
    for name in MATED:
        fingers = defaultdict(list)
        captures = (replace(each, subject=each.finger_name) for each in open_set(data, name))
        for finger, each in crowd.extract_sets(folder / f"real-{name}.parquet", captures, runner):
            fingers[finger].append(each)
        for finger, own in fingers.items():
            yield from ((finger, a, b) for a, b in zip(own, own[1:] + own[:1], strict=True) if a is not b)
