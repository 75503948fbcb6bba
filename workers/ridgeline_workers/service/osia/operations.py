"""OSIA's operations, each with its route, the right that it needs and the messages that it takes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ridgeline.errors import NotFoundError, RidgelineError
from ridgeline.prints.values import printable
from ridgeline_schemas.registry import Right
from ridgeline_workers.service.access import told_to
from ridgeline_workers.service.osia import matching, messages, persons
from ridgeline_workers.service.osia.persons import Asked
from ridgeline_workers.service.statuses import status_of


@dataclass(frozen=True)
class Operation:
    route: str  # its method and path
    right: Right
    work: Callable[[Asked], Any]
    query: Any = messages.Ordinary
    body: Any = None
    may_be_unknown: bool = True  # whether OSIA lets it answer 404

    def outcome(self, asked: Asked) -> tuple[int, Any]:
        """Do it. Gives the status, and the result or the error."""
        try:
            result = self.work(asked)
        except (RidgelineError, OSError) as error:
            status = 400 if isinstance(error, NotFoundError) and not self.may_be_unknown else status_of(error)
            return failure(status, printable(told_to(None, status, str(error))))
        return (204, "OK") if result is None else (200, result)


def failure(status: int, message: str) -> tuple[int, dict[str, Any]]:
    """OSIA knows few statuses, so an error's `code` has the one that Ridgeline's own routes would give."""
    known = status if status in (403, 404, 405, 409) else 403 if status == 401 else 500 if status >= 429 else 400
    return known, {"code": status, "message": message}


_PERSON, _IDENTIFY = "/persons/{person}", "POST /identify/{gallery}"
_ENCOUNTER = _PERSON + "/encounters/{encounter}"
_CREATION = Right.ENROL, persons.create, messages.Creation, messages.Encounter
_SEARCH = Right.SEARCH, matching.identify, messages.Identification

OPERATIONS = {
    "createEncounterNoIds": Operation("POST /persons", *_CREATION),
    "createEncounterNoId": Operation(f"POST {_PERSON}/encounters", *_CREATION),
    "createEncounter": Operation(f"POST {_ENCOUNTER}", *_CREATION),
    "readAllEncounters": Operation(f"GET {_PERSON}/encounters", Right.VIEW, persons.read_all),
    "readEncounter": Operation(f"GET {_ENCOUNTER}", Right.VIEW, persons.read_one),
    "updateEncounter": Operation(f"PUT {_ENCOUNTER}", Right.CORRECT, persons.update, *_CREATION[2:]),
    "deleteEncounter": Operation(f"DELETE {_ENCOUNTER}", Right.CORRECT, persons.delete_encounter),
    "deleteAll": Operation(f"DELETE {_PERSON}", Right.CORRECT, persons.delete_person),
    "mergeEncounter": Operation(f"POST {_PERSON}/merge/{{source}}", Right.CORRECT, persons.merge),
    "moveEncounter": Operation(f"POST {_PERSON}/move/{{source}}/encounters/{{encounter}}", Right.CORRECT, persons.move),
    "updateEncounterStatus": Operation(
        f"PUT {_ENCOUNTER}/status", Right.CORRECT, persons.set_status, messages.NewStatus, None, False
    ),
    "updateEncounterGalleries": Operation(
        f"PUT {_ENCOUNTER}/galleries",
        Right.CORRECT,
        persons.set_galleries,
        messages.Deferrable,
        messages.Galleries,
        False,
    ),
    "readTemplate": Operation(
        f"GET {_ENCOUNTER}/templates", Right.VIEW, persons.read_templates, messages.TemplateChoice
    ),
    "identify": Operation(_IDENTIFY, *_SEARCH, messages.Search),
    "identifyFromId": Operation(_IDENTIFY + "/{person}", *_SEARCH, messages.Filter),
    "identifyFromEncounterId": Operation(_IDENTIFY + "/{person}/encounters/{encounter}", *_SEARCH, messages.Filter),
    "verifyFromId": Operation(
        "POST /verify/{gallery}/{person}", Right.SEARCH, matching.verify_claim, messages.Verification, messages.Claim
    ),
    "verifyFromBio": Operation(
        "POST /verify", Right.SEARCH, matching.verify_pair, messages.Verification, messages.Pair
    ),
    "readGalleries": Operation("GET /galleries", Right.SEARCH, persons.read_galleries),
    "readGalleryContent": Operation("GET /galleries/{gallery}", Right.VIEW, persons.read_gallery, messages.Paging),
}
