"""ANSI/NIST-ITL transactions in XML. They are not read, but must not be passed over as other XML files are."""

import re
from pathlib import Path

from ridgeline.errors import UnreadableError
from ridgeline.inputs.records import Record

HEAD_BYTES = 1 << 16
# Each letter of the root element's name may have a zero beside it, as it does in UTF-16.
SIGNATURE = re.compile(
    rb"(?s)[\0\s\xef\xbb\xbf\xfe\xff]{0,99}<.{0,%d}?" % HEAD_BYTES
    + rb"\0?".join(b"%c" % letter for letter in b"NISTBiometricInformationExchangePackage")
)


def is_transaction(path: Path) -> bool:
    """Whether an XML file is a transaction. One that cannot be opened may be."""
    try:
        with path.open("rb") as file:
            return bool(SIGNATURE.match(file.read(HEAD_BYTES)))
    except OSError:
        return True


def read(data: bytes) -> list[Record]:
    raise UnreadableError("it is an ANSI/NIST-ITL transaction in XML; only the traditional encoding is read")
