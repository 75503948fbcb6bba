"""Exchange files, which hold a person's prints as records."""

from dataclasses import replace

from ridgeline.errors import BadPrintError, UnreadableError, UnusableError
from ridgeline.inputs.exchange import ansi_nist, iso, xml
from ridgeline.inputs.exchange.records import Record
from ridgeline.inputs.prints import PrintInput

_READERS = {each.SIGNATURE: each.read for each in (ansi_nist, iso, xml)}


def unpack(given: PrintInput) -> list[PrintInput]:
    """The prints in a file, with their bytes or their fault: itself if it is an image, or one for each record.

    A stated finger picks that finger's records out of several, and overrules the position of a lone record.
    """
    try:
        data = given.read()
        read = next((read for signature, read in _READERS.items() if signature.match(data)), None)
        if not read:
            return [replace(given, image=data)]
        prints = [_print(given, record) for record in read(data)]
        if not given.finger:
            return prints
        if len(prints) == 1:
            return [replace(prints[0], finger=given.finger)]
        if chosen := [each for each in prints if each.finger == given.finger]:
            return chosen
        raise UnusableError(f"none of its {len(prints)} records is of finger {given.finger} alone")
    except BadPrintError as error:
        return [replace(given, image=b"", fault=error.with_traceback(None))]


def lone_print(given: PrintInput) -> PrintInput:
    """The one print in a file, for callers that take exactly one. It carries a fault if there are several."""
    prints = unpack(given)
    if len(prints) == 1:
        return prints[0]
    if all(each.fault for each in prints):
        return replace(given, fault=UnusableError("; ".join(str(each.fault) for each in prints)))
    several = f"it has {len(prints)} records where one print is expected; `ingest` and `identify` take such files"
    return replace(given, fault=UnreadableError(several))


def _print(given: PrintInput, record: Record) -> PrintInput:
    given = replace(given, source=f"{given.source}, {record.name}", image=b"", finger=0)
    try:
        return replace(given, finger=record.finger(), image=record.image(), container_dpi=record.dpi())
    except BadPrintError as error:
        return replace(given, fault=error.with_traceback(None))
