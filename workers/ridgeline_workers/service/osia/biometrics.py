"""Between OSIA's biometric data and captures."""

import base64
import binascii
from collections.abc import Iterator, Sequence
from typing import Any

from ridgeline.errors import BadPrintError, RidgelineError
from ridgeline.inputs import minutiae
from ridgeline.inputs.captures import Capture, parse_dpi
from ridgeline.inputs.records import Record
from ridgeline.prints.hands import SlapHints
from ridgeline_workers.service.osia.messages import FINGER_SETS, LATENTS, POSITIONS, SUBTYPES, Biometric
from ridgeline_workers.service.osia.outbound import Outbound

FORMS = ("image", "imageRef", "template", "templateRef")  # in which an item may bring a finger, the best first


def captures(items: Sequence[Biometric], outbound: Outbound) -> dict[int, Capture]:
    """The captures of those items that are fingers, by their place in the list. References are fetched."""
    found = {}
    for place, item in enumerate(items):
        subtype, form = item.get("biometricSubType", "UNKNOWN"), form_of(item)
        is_finger = subtype in POSITIONS or subtype in FINGER_SETS
        if item["biometricType"] == "FINGER" and is_finger and form and item.get("impressionType") not in LATENTS:
            source, value = f"biometricData[{place}]", str(item.get(form))
            content = outbound.fetch(value) if form.endswith("Ref") else decoded(value, source)
            missing = tuple(
                filter(None, (POSITIONS.get(e.get("biometricSubType", "")) for e in item.get("missing", ())))
            )
            dpi = parse_dpi(item.get("resolution") or None) if form.startswith("image") else None
            image, hints = _as_file(item, content), SlapHints(missing=missing[:10]) if missing else None
            found[place] = Capture(source, image, "probe", POSITIONS.get(subtype, 0), dpi, hints=hints)
    return found


def probe(items: Sequence[Biometric], outbound: Outbound) -> list[Capture]:
    if not (found := list(captures(items, outbound).values())):
        raise RidgelineError("biometricData has no image or template of a finger, and nothing else is matched")
    return found


def form_of(item: Biometric) -> str | None:
    return next((each for each in FORMS if item.get(each)), None)


def as_item(given: Capture) -> dict[str, Any]:
    """A capture that was not enrolled through OSIA."""
    form = "template" if minutiae.SIGNATURE.match(given.read()) else "image"
    item = {"biometricType": "FINGER", "biometricSubType": SUBTYPES[given.finger], form: encoded(given.read())}
    return item | ({"resolution": round(dpi)} if (dpi := given.dpi or given.container_dpi) else {})


def refuse_encrypted(body: Any) -> None:
    if isinstance(body, dict) and any("encryption" in each for each in (body, *_items(body))):
        raise RidgelineError("encrypted data is not supported; send it in the clear, over TLS")


def encoded(content: bytes) -> str:
    return base64.b64encode(content).decode()


def decoded(text: str, source: str) -> bytes:
    try:
        return base64.b64decode("".join(text.split()), validate=True)
    except binascii.Error, ValueError:
        raise RidgelineError(f"{source} is not in base64") from None


def _items(body: dict[str, Any]) -> Iterator[Biometric]:
    return (each for name in ("biometricData", "biometricData1", "biometricData2") for each in body.get(name, ()))


def _as_file(item: Biometric, content: bytes) -> bytes:
    """Raw pixels become a PGM. Anything else is taken for a file."""
    raw = item.get("width", 0), item.get("height", 0), item.get("bitdepth", 8)
    try:
        return Record("", data=content, raw=raw).image() if item.get("compression") == "NONE" else content
    except BadPrintError:
        return content
