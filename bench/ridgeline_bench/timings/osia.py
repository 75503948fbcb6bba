"""Timing OSIA's operations, without callbacks."""

import base64
from pathlib import Path

from ridgeline_bench.client import Client, serving
from ridgeline_bench.timings.clock import Clock, rounds
from ridgeline_bench.timings.routes import Asker
from ridgeline_bench.timings.samples import Samples


def on_gallery(clock: Clock, samples: Samples, gallery: Path) -> None:
    def ask(route: str, given: str = "", body: object = None) -> None:
        asker(route + ("&" if "?" in route else "?") + "transactionId=1", given, body=body)

    with serving(gallery) as server:
        asker = Asker(clock, Client(server, "/osia/v1"), {})
        for number in rounds():
            asker.values |= {each: f"{each}{number}" for each in "abc"}
            first, second = map(_finger, samples.pairs[number])
            encounter = {"status": "ACTIVE", "encounterType": "enrolment", "galleries": ["G"], "biometricData": first}
            ask("POST /persons/{a}/encounters/e", "1 print", encounter)
            ask("PUT /persons/{a}/encounters/e", "1 print", encounter | {"biometricData": second})
            ask("POST /identify/ALL", "1 print", {"filter": {}, "biometricData": first})
            ask("POST /identify/G", "1 print", {"filter": {}, "biometricData": first})
            ask("POST /identify/ALL/{a}")
            ask("POST /verify/ALL/{a}", "1 print", {"biometricData": first})
            ask("POST /verify", "2 prints", {"biometricData1": first, "biometricData2": second})
            for path in ("persons/{a}/encounters", "persons/{a}/encounters/e/templates", "galleries", "galleries/G"):
                ask(f"GET /{path}")
            ask("GET /galleries/ALL", "the first page")
            ask("PUT /persons/{a}/encounters/e/galleries", body=["G", "H"])
            ask("PUT /persons/{a}/encounters/e/status?status=INACTIVE")
            ask("POST /persons/{b}/encounters/f", "1 print", encounter)
            ask("POST /persons/{a}/merge/{b}")
            ask("POST /persons/{c}/move/{a}/encounters/f")
            ask("DELETE /persons/{a}")


def _finger(image: bytes) -> list[dict[str, str]]:
    return [{"biometricType": "FINGER", "biometricSubType": "RIGHT_INDEX", "image": base64.b64encode(image).decode()}]
