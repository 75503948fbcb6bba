"""Exchange files, which hold a person's prints as records."""

from dataclasses import replace

from ridgeline.errors import BadPrintError, UnreadableError, UnusableError
from ridgeline.inputs import minutiae
from ridgeline.inputs.captures import Capture, encounter_of
from ridgeline.inputs.exchange import ansi_nist, iso, xml
from ridgeline.inputs.records import Record

_READERS = {each.SIGNATURE: each.read for each in (ansi_nist, iso, minutiae, xml)}


def unpack(given: Capture) -> list[Capture]:
    """The captures in a file, with their bytes or their fault: itself if it is an image, or one for each record.

    A stated finger picks that finger's records out of several, and overrules the position of a lone record.
    A file's records make one encounter, unless another is stated.
    """
    try:
        data = given.read()
        read = next((read for signature, read in _READERS.items() if signature.match(data)), None)
        if not read:
            return [replace(given, image=data)]
        if given.record is not None:
            if not (records := read(data)[given.record :]):
                raise UnreadableError(f"the file lacks the record that was exported as its number {given.record + 1}")
            return [replace(given, image=records[0].image(), record=None)]
        stated = given.encounter
        given = replace(given, encounter=stated or encounter_of([data]))
        captures = [_capture(given, record) for record in read(data)]
        if read is minutiae.read and len(captures) == 1:  # It is the capture, as an image file is.
            captures = [replace(captures[0], source=given.source, encounter=stated)]
        if not given.finger:
            return captures
        if len(captures) == 1:
            return [replace(captures[0], finger=given.finger)]
        if chosen := [each for each in captures if each.finger == given.finger]:
            return chosen
        raise UnusableError(f"none of its {len(captures)} records is of finger {given.finger} alone")
    except BadPrintError as error:
        return [replace(given, image=b"", fault=error.with_traceback(None))]


def lone_capture(given: Capture) -> Capture:
    """The one capture in a file, for callers that take exactly one. It carries a fault if there are several."""
    captures = unpack(given)
    if len(captures) == 1:
        return captures[0]
    if all(each.fault for each in captures):
        return replace(given, fault=UnusableError("; ".join(str(each.fault) for each in captures)))
    several = f"it has {len(captures)} records where one image is expected; `ingest` and `identify` take such files"
    return replace(given, fault=UnreadableError(several))


def _capture(given: Capture, record: Record) -> Capture:
    given = replace(given, source=f"{given.source}, {record.name}", image=b"", finger=0)
    try:
        return replace(
            given, finger=record.finger(), image=record.image(), container_dpi=record.dpi(), hints=record.hints
        )
    except BadPrintError as error:
        return replace(given, fault=error.with_traceback(None))
