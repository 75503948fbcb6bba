"""What OSIA's requests may hold. They stay plain dictionaries, so that an encounter is returned as it was given."""

import base64
import re
from datetime import datetime
from typing import Annotated, Any, Literal, Required, TypedDict

from pydantic import AfterValidator, ConfigDict, Field, with_config

_HANDS = ("RIGHT", "LEFT")
_DIGITS = ("THUMB", "INDEX", "MIDDLE", "RING", "LITTLE")
POSITIONS = {f"{hand}_{digit}": 5 * h + d for h, hand in enumerate(_HANDS) for d, digit in enumerate(_DIGITS, 1)} | {
    "UNKNOWN": 0,
    "PLAIN_RIGHT_FOUR_FINGERS": 13,
    "PLAIN_LEFT_FOUR_FINGERS": 14,
    "PLAIN_THUMBS": 15,
}
SUBTYPES = {position: name for name, position in POSITIONS.items()}
_RUNS = ("_AND_".join(_DIGITS[start : start + size]) for size in (2, 3) for start in range(1, 6 - size))
FINGER_SETS = {f"{hand}_{run}" for run in _RUNS for hand in _HANDS} | {"RIGHT_INDEX_AND_LEFT_INDEX"}
_OF_A_HAND = "FULL_PALM WRITERS_PALM LOWER_PALM UPPER_PALM OTHER INTERDIGITAL THENAR HYPOTHENAR PROFILE"
_OTHERS = {f"{hand}_{part}" for hand in _HANDS for part in _OF_A_HAND.split()} | {"UNKNOWN_PALM", "PORTRAIT"}
_EYES = {f"EYE_{each}" for each in ("UNDEF", "BOTH", *_HANDS)}
LATENTS = {f"LATENT_{palm}{kind}" for palm in ("", "PALM_") for kind in ("IMPRESSION", "TRACING", "PHOTO", "LIFT")}
_SCANS = {f"{live}_SCAN_{kind}" for live in ("LIVE", "NONLIVE") for kind in ("PLAIN", "ROLLED", "PALM")}
_LIVE_SCANS = {f"LIVE_SCAN_{kind}" for kind in ("SWIPE", "VERTICAL_ROLL", "OPTICAL_CONTACTLESS_PLAIN")}
_TIME = re.compile(r"\d{4}-\d\d-\d\d[Tt]\d\d:\d\d:\d\d(\.\d+)?([Zz]|[+-]\d\d:[0-5]\d)", re.ASCII)


def _one_of(*groups: Any) -> AfterValidator:
    def check(value: str) -> str:
        if not any(value in each for each in groups):
            raise ValueError("it is not one of the values that OSIA lists")
        return value

    return AfterValidator(check)


def _time(value: str) -> str:
    if not _TIME.fullmatch(value):
        raise ValueError("it is not a time as in 2024-11-18T14:21:00+01:00")
    datetime.fromisoformat(value.upper())
    return value


def _base64(value: str) -> str:
    base64.b64decode(value, validate=True)
    return value


def _distinct(values: list[str]) -> list[str]:
    if len(set(values)) < len(values):
        raise ValueError("a gallery is named twice")
    return values


closed = with_config(ConfigDict(extra="forbid", allow_inf_nan=False))
Time = Annotated[str, AfterValidator(_time)]
Uri = Annotated[
    str, Field(pattern=r"^[A-Za-z][A-Za-z0-9+.-]*:(?:[A-Za-z0-9._~:/?#\[\]@!$&'()*+,;=-]|%[0-9A-Fa-f]{2})*$")
]
Kind = Literal["FACE", "FINGER", "IRIS", "SIGNATURE", "UNKNOWN"]
Subtype = Annotated[str, _one_of(POSITIONS, FINGER_SETS, _OTHERS, _EYES)]
Status = Literal["ACTIVE", "INACTIVE"]
Galleries = Annotated[list[str], Field(min_length=1), AfterValidator(_distinct)]
Filter = dict[str, Any]


@closed
class Encryption(TypedDict):
    type: Literal["JWE", "PKCS7"]
    scope: str


@closed
class Integrity(TypedDict, total=False):
    id: str
    type: Literal["NONE", "JWS", "PKCS7"]
    scope: Required[str]
    alg: Required[str]
    encrypted: bool
    followRef: bool
    hash: Required[str]
    signature: str
    signatureRef: Uri


class Protected(TypedDict, total=False):
    encryption: Encryption
    integrity: list[Integrity]


@closed
class Missing(TypedDict, total=False):
    biometricSubType: Subtype
    presence: Literal["BANDAGED", "AMPUTATED", "DAMAGED"]


@closed
class Biometric(Protected, total=False):
    biometricType: Required[Kind]
    biometricSubType: Subtype
    instance: str
    encounterId: str
    image: str
    imageRef: Uri
    captureDate: Time
    captureDevice: str
    impressionType: Annotated[str, _one_of(_SCANS, _LIVE_SCANS, LATENTS, ("OTHER", "UNKNOWN"))]
    width: int
    height: int
    bitdepth: int
    mimeType: str
    resolution: int
    compression: Literal["NONE", "WSQ", "JPEG", "JPEG2000", "PNG"]
    missing: list[Missing]
    metadata: str
    comment: str
    template: str
    templateRef: Uri
    templateFormat: str
    quality: Annotated[int, Field(ge=-(2**63), lt=2**63)]
    qualityFormat: str
    algorithm: str
    vendor: str


@closed
class Encounter(Protected, total=False):
    encounterId: str
    status: Required[Status]
    encounterType: Required[str]
    createdDate: Time
    updatedDate: Time
    galleries: Required[Galleries]
    clientData: Annotated[str, AfterValidator(_base64)]
    contextualData: Any
    biographicData: Any
    biometricData: Required[list[Biometric]]


@closed
class Claim(Protected):
    biometricData: list[Biometric]


@closed
class Search(Claim):
    filter: Filter


@closed
class Pair(Protected):
    biometricData1: list[Biometric]
    biometricData2: list[Biometric]


# The queries.


@closed
class Transaction(TypedDict):
    transactionId: str


@closed
class Deferrable(Transaction, total=False):
    callback: Uri


@closed
class Ordinary(Deferrable, total=False):
    priority: int


@closed
class Creation(Ordinary, total=False):
    algorithm: str


@closed
class NewStatus(Deferrable):
    status: Status


@closed
class TemplateChoice(Ordinary, total=False):
    biometricType: Kind
    biometricSubType: Subtype
    instance: str
    templateFormat: str
    qualityFormat: str


@closed
class Verification(Ordinary, total=False):
    threshold: float
    accuracyLevel: str
    serviceLevel: int


@closed
class Identification(Verification, total=False):
    maxNbCand: Annotated[int, Field(ge=1)]


@closed
class Paging(Ordinary, total=False):
    offset: Annotated[int, Field(ge=0)]
    limit: Annotated[int, Field(ge=0)]
