"""OSIA's operations that identify and verify."""

import json
from collections.abc import Iterable
from typing import Any

from ridgeline.errors import NotEnrolledError, RidgelineError
from ridgeline.inputs.probes import Probe
from ridgeline.operations import comparing, encounters, searching, subjects
from ridgeline.prints.attributes import group_attributes, groups_of
from ridgeline_schemas.requests import DEFAULT_FMR, Between, Effort, SearchOptions
from ridgeline_schemas.results import Claim, Identification, PairScore
from ridgeline_workers.service.osia import biometrics
from ridgeline_workers.service.osia.messages import SUBTYPES, Filter
from ridgeline_workers.service.osia.persons import Asked, group_of, require_gallery

MOST_CANDIDATES = 1000


def identify(asked: Asked) -> list[dict[str, Any]]:
    """With the request's own prints, or with those of a person or an encounter. It lists who reaches the threshold."""
    person, query = asked.ids.get("person"), asked.query
    effort = query["accuracyLevel"] if query.get("accuracyLevel") in list(Effort) else Effort.NORMAL
    top, where = min(query.get("maxNbCand", SearchOptions.top), MOST_CANDIDATES), _where(asked)
    options = SearchOptions(top, effort=effort, where=where, threshold=query.get("threshold"))
    try:
        if person is None:
            probe = Probe("", biometrics.probe(asked.body["biometricData"], asked.outbound))
            found = searching.identify(asked.gallery, probe, options)
        else:
            found = searching.identify_subject(asked.gallery, person, options, asked.ids.get("encounter"))
    except RidgelineError:
        require_gallery(asked)
        raise
    if not found.candidates:
        require_gallery(asked)
    return _candidates(asked, found)


def verify_claim(asked: Asked) -> dict[str, Any]:
    person, gallery = asked.ids["person"], asked.gallery
    encounters.require_member(gallery, person, group_of(asked))
    probe = Probe(person, biometrics.probe(asked.body["biometricData"], asked.outbound))
    try:
        claim = gallery.runner.compute(
            searching.verify_claim, gallery, person, probe, DEFAULT_FMR, asked.query.get("threshold")
        )
    except NotEnrolledError:  # The person is known, and has no active finger.
        return {"decision": False, "scores": []}
    return _decision(claim, _details(asked, person, claim.pairs))


def verify_pair(asked: Asked) -> dict[str, Any]:
    first, second = (biometrics.probe(asked.body[f"biometricData{each}"], asked.outbound) for each in (1, 2))
    gallery, threshold = asked.gallery, asked.query.get("threshold")
    claim = gallery.runner.compute(comparing.verify_people, gallery.model(), first, second, DEFAULT_FMR, threshold)
    return _decision(claim, list(map(_detail, claim.pairs)))


def _where(asked: Asked) -> dict[str, object]:
    wanted: Filter = dict(asked.body["filter"] if "person" not in asked.ids else asked.body or {})
    if "FINGER" not in json.dumps(wanted.pop("biometricType", "FINGER")):
        raise RidgelineError("the filter leaves out FINGER, and nothing else is matched")
    where: dict[str, object] = {}
    for key, value in wanted.items():
        if key.endswith(("Min", "Max")) and (name := key[:-3]):
            where[name] = Between(wanted.get(f"{name}Min"), wanted.get(f"{name}Max"))
        else:
            where[key] = json.dumps(value) if isinstance(value, bool) else value
    return where | group_attributes([group] if (group := group_of(asked)) else [])


def _candidates(asked: Asked, found: Identification) -> list[dict[str, Any]]:
    if found.threshold is None:
        raise RidgelineError(found.reason)
    return [
        {
            "personId": each.subject,
            "rank": rank,
            "score": each.score,
            "scores": _details(asked, each.subject, each.pairs),
            "others": {"status": "match" if each.match else "conflict", "agree": each.agree, "disagree": each.disagree},
        }
        for rank, each in enumerate((each for each in found.candidates if each.score >= found.threshold), 1)
    ]


def _decision(claim: Claim, details: list[dict[str, Any]]) -> dict[str, Any]:
    if claim.score is None:
        raise RidgelineError(claim.reason)
    return {"decision": claim.match, "scores": [each | {"others": {"fusedScore": claim.score}} for each in details]}


def _details(asked: Asked, subject: str, pairs: Iterable[PairScore]) -> list[dict[str, Any]]:
    held = {each.print_id: each for each in asked.gallery.runner.compute(subjects.prints_of, asked.gallery, subject)}
    details = []
    for pair in pairs:
        own = held.get(pair.print_id)
        groups = {"galleries": groups} if own and (groups := groups_of(own.attributes)) else {}
        details.append(_detail(pair) | ({"encounterId": own.encounter} if own else {}) | groups)
    return details


def _detail(pair: PairScore) -> dict[str, Any]:
    return {"score": pair.score, "biometricType": "FINGER", "biometricSubType": SUBTYPES[pair.finger]}
