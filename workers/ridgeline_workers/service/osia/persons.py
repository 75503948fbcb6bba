"""OSIA's operations on persons, encounters and galleries. A gallery is one of Ridgeline's groups."""

import hashlib
import json
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from typing import Any

from ridgeline.errors import NotEnrolledError, NotFoundError, RidgelineError
from ridgeline.operations import correcting, encounters, exporting, subjects
from ridgeline.operations.galleries import OpenGallery
from ridgeline.prints.attributes import GROUP, MOST_ATTRIBUTES, parse_attributes
from ridgeline_workers.service.osia import biometrics
from ridgeline_workers.service.osia.messages import SUBTYPES, Encounter
from ridgeline_workers.service.osia.outbound import Outbound

EVERYONE = "ALL"  # the gallery that all are in
MOST_LISTED = 100_000
TEMPLATE_FORMAT, QUALITY_FORMAT = "ISO_19794_2", "ISO_19794"


@dataclass(frozen=True)
class Asked:
    """One request, once it has been checked."""

    gallery: OpenGallery
    outbound: Outbound
    ids: dict[str, str]  # from its path, and those that were made for it
    query: dict[str, Any]
    body: Any


def create(asked: Asked) -> dict[str, Any]:
    return _put(asked, datetime.now(UTC).isoformat(timespec="seconds"), replacing=False)


def update(asked: Asked) -> dict[str, Any]:
    return _put(asked, read_one(asked)["createdDate"], replacing=True)


def ids_of(asked: Asked) -> dict[str, Any]:
    return {"personId": asked.ids["person"], "encounterId": asked.ids["encounter"]}


def read_all(asked: Asked) -> list[dict[str, Any]]:
    held = asked.gallery.runner.compute(encounters.read, asked.gallery, asked.ids["person"], asked.ids.get("encounter"))
    return list(map(_as_message, held))


def read_one(asked: Asked) -> dict[str, Any]:
    return read_all(asked)[0]


def delete_encounter(asked: Asked) -> None:
    correcting.delete_prints(asked.gallery, asked.ids["person"], None, asked.ids["encounter"])


def delete_person(asked: Asked) -> None:
    if not subjects.delete(asked.gallery, [asked.ids["person"]])[0].deleted:
        raise NotEnrolledError(asked.ids["person"])


def merge(asked: Asked) -> None:
    correcting.merge(asked.gallery, asked.ids["person"], asked.ids["source"], renaming=False)


def move(asked: Asked) -> None:
    correcting.move(asked.gallery, asked.ids["source"], asked.ids["encounter"], asked.ids["person"], renaming=False)


def set_status(asked: Asked) -> None:
    encounters.change(asked.gallery, asked.ids["person"], asked.ids["encounter"], asked.query["status"] == "ACTIVE")


def set_galleries(asked: Asked) -> None:
    encounters.change(asked.gallery, asked.ids["person"], asked.ids["encounter"], in_groups=asked.body)


def read_templates(asked: Asked) -> list[dict[str, Any]]:
    query, found = asked.query, []
    for name, own in (("templateFormat", TEMPLATE_FORMAT), ("qualityFormat", QUALITY_FORMAT)):
        if query.get(name, own) != own:
            raise RidgelineError(f"the only {name} that is given is {own}")
    items = read_one(asked)["biometricData"]
    items = [
        e for e in items if all(e.get(name) == query[name] for name in ("biometricType", "instance") if name in query)
    ]
    wanted = query.get("biometricSubType")
    for place, given in biometrics.captures(items, asked.outbound).items():
        for each, quality in asked.gallery.runner.compute(exporting.templates_of, asked.gallery.model(), given):
            if wanted in (None, SUBTYPES[each.finger], items[place].get("biometricSubType")):
                made = {"biometricSubType": SUBTYPES[each.finger], "template": biometrics.encoded(each.read())}
                made |= {name: items[place][name] for name in ("biometricType", "instance") if name in items[place]}
                found.append(
                    made | {"templateFormat": TEMPLATE_FORMAT, "quality": quality, "qualityFormat": QUALITY_FORMAT}
                )
    chosen = {"biometricType", "biometricSubType", "instance"} & set(query)
    if chosen and not found and not any(wanted in (None, each.get("biometricSubType")) for each in items):
        raise NotFoundError("the encounter has no such biometric data")
    return found


def read_galleries(asked: Asked) -> list[str]:
    return asked.gallery.runner.compute(encounters.all_groups, asked.gallery)


def read_gallery(asked: Asked) -> list[dict[str, str]]:
    offset, limit = asked.query.get("offset", 0), asked.query.get("limit", 1000)
    if limit > MOST_LISTED:
        raise RidgelineError(f"the limit may be at most {MOST_LISTED}")
    if not (found := asked.gallery.runner.compute(encounters.members, asked.gallery, group_of(asked), offset, limit)):
        require_gallery(asked)
    return [{"personId": subject, "encounterId": name} for subject, name in found]


def group_of(asked: Asked) -> str | None:
    return None if asked.ids["gallery"] == EVERYONE else asked.ids["gallery"]


def require_gallery(asked: Asked) -> None:
    if group_of(asked) is not None and group_of(asked) not in read_galleries(asked):
        raise NotFoundError(f"there is no gallery {asked.ids['gallery']!r}")


def _put(asked: Asked, created: str, replacing: bool) -> dict[str, Any]:
    now, given = datetime.now(UTC), biometrics.captures(asked.body["biometricData"], asked.outbound)
    message = {"createdDate": created, "updatedDate": now.isoformat(timespec="seconds")} | asked.body
    active, groups = message["status"] == "ACTIVE", message["galleries"]
    whole = encounters.Encounter(
        asked.ids["encounter"], active, _attributes(asked.body), groups, now, [*given.values()], None
    )
    describe = partial(_document, message, {place: each.read() for place, each in given.items()})
    rejections = encounters.put(asked.gallery, asked.ids["person"], whole, describe, replacing)
    refused = [{"source": each.source, "status": each.status, "reason": each.reason} for each in rejections]
    return ids_of(asked) | ({"others": {"rejections": refused}} if refused else {})


def _attributes(message: Encounter) -> dict[str, str]:
    """What filters can ask for: the type, and those plain values of the other data that an attribute can hold."""
    found = dict[str, str]()
    sections = message.get("contextualData"), message.get("biographicData"), {"encounterType": message["encounterType"]}
    for key, value in (item for each in sections if isinstance(each, dict) for item in each.items()):
        with suppress(RidgelineError):
            found |= parse_attributes({key: json.dumps(value) if isinstance(value, bool) else value})
    if (
        len(found := {k: v for k, v in found.items() if not k.startswith(GROUP)}) + len(message["galleries"])
        > MOST_ATTRIBUTES
    ):
        raise RidgelineError(f"an encounter may have {MOST_ATTRIBUTES} galleries and plain values of data in all")
    return found


def _document(message: dict[str, Any], contents: dict[int, bytes], stored: set[bytes]) -> bytes:
    """The message as JSON. Each image that is stored as a capture is there only as its hash."""
    items = list(message["biometricData"])
    for place, content in contents.items():
        form = (biometrics.form_of(item := items[place]) or "").removesuffix("Ref")
        if content in stored and (not item.get(form) or biometrics.decoded(item[form], "") == content):
            items[place] = item | {form: {"sha256": hashlib.sha256(content).hexdigest()}}
    return json.dumps(message | {"biometricData": items}).encode()


def _as_message(held: encounters.Encounter) -> dict[str, Any]:
    when, unnamed = held.enrolled_at.isoformat(), {hashlib.sha256(e.read()).hexdigest(): e for e in held.captures}
    message: dict[str, Any] = {
        "encounterType": "",
        "createdDate": when,
        "updatedDate": when,
        "biographicData": held.attributes,
    }
    message, items, named = json.loads(held.document) if held.document else message, [], set()
    for item in message.get("biometricData", ()):
        form = next((each for each in biometrics.FORMS if isinstance(item.get(each), dict)), None)
        if not form:
            items.append(item)
        elif (digest := item[form]["sha256"]) in unnamed:  # Otherwise its print has been deleted.
            items.append(item | {form: biometrics.encoded(unnamed[digest].read())})
            named.add(digest)
    items += [
        biometrics.as_item(e)
        for key, e in unnamed.items()
        if key not in named and not e.source.startswith("biometricData[")
    ]
    return message | {
        "encounterId": held.name,
        "status": "ACTIVE" if held.active else "INACTIVE",
        "galleries": held.groups or [EVERYONE],
        "biometricData": [each | {"encounterId": held.name} for each in items],
    }
