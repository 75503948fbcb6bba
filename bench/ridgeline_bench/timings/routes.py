"""Timing the service's own routes."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ridgeline.errors import RidgelineError
from ridgeline_bench.client import Client, serving
from ridgeline_bench.timings.clock import Clock, rounds
from ridgeline_bench.timings.samples import Samples


@dataclass
class Asker:
    """Times requests such as "GET /v1/cases/{case}", with the names in braces taken from `values`."""

    clock: Clock
    client: Client
    values: dict[str, object]

    def __call__(self, route: str, given: str = "", images: Sequence[bytes] = (), body: object = None) -> Any:
        method, path = route.format_map(self.values).split()
        with self.clock.timing(route.partition("?")[0], given):
            status, answer = self.client.ask(method, path, images, body)
        if status >= 300:
            raise RidgelineError(f"{method} {path} answered {status}: {answer}")
        return answer


def on_gallery(clock: Clock, samples: Samples, gallery: Path) -> None:
    with ExitStack() as stack:
        with clock.timing("serve", "until ready"):
            ask = Asker(clock, Client(stack.enter_context(serving(gallery))), {})
        for _ in rounds():
            for name, images in samples.probes.items():
                ask("POST /v1/identify", name, images)
            ask("POST /v1/verify", "2 prints", samples.ten[:2])
        for number in rounds():
            ask.values |= {each: f"{each}{number}" for each in "abcp"}
            _one_persons_life(ask, samples.kits[number], *samples.pairs[number])
            for path in ("info", "subjects", "cases", "audit", "audit/check", "erasures", "tokens"):
                ask(f"GET /v1/{path}")
            for path in ("healthz", "readyz", "metrics"):
                ask(f"GET /{path}")
        ask("GET /v1/subjects.csv")


def _one_persons_life(ask: Asker, slaps: list[bytes], first: bytes, second: bytes) -> None:
    values = ask.values
    ask("POST /v1/subjects/{p}/prints", "3 slaps", slaps)
    ask("POST /v1/subjects/{a}/prints?encounter=first", "1 print", [first])
    ask("POST /v1/subjects/{a}/verify", "1 print", [second])
    ask("POST /v1/subjects/{a}/identify", "1 print")
    duplicate = ask("POST /v1/subjects/{b}/prints?encounter=second&on_duplicate=allow", "a duplicate", [second])
    values |= {"case": duplicate["cases"][0], "id": ask("GET /v1/subjects/{a}")["prints"][0]["print_id"]}
    ask("GET /v1/cases/{case}")
    ask("POST /v1/cases/{case}/decision", body={"decision": "different"})
    ask("GET /v1/subjects/{a}/prints/{id}")
    ask("GET /v1/subjects/{a}/prints/{id}/picture")
    ask("POST /v1/subjects/{a}/prints/{id}/compare", "1 print", [second])
    ask("PATCH /v1/subjects/{a}/prints/{id}", body={"finger": 2})
    ask("POST /v1/subjects/{b}/encounters/second/move", body={"to": values["c"]})
    ask("POST /v1/subjects/{a}/merge", body={"other": values["c"]})
    ask("GET /v1/export?subject={a}", "1 subject")
    ask("DELETE /v1/subjects/{a}/encounters/second")
    ask("DELETE /v1/subjects/{a}")
    ask("POST /v1/subjects/{p}/erase", "a new subject")
    ask("POST /v1/tokens", body={"name": values["a"], "rights": ["search"]})
    ask("DELETE /v1/tokens/{a}")
