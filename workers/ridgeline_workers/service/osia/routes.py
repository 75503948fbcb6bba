"""OSIA over HTTP: checking a request, and answering it at once or by a task."""

import io
import uuid
from collections.abc import Awaitable, Callable
from functools import cache, partial
from typing import Any
from urllib.parse import unquote

from fastapi import FastAPI, Request, Response
from pydantic import TypeAdapter, ValidationError
from pydantic_core import to_json

from ridgeline.errors import RidgelineError
from ridgeline.ledger.entries import Actor
from ridgeline.prints.values import printable
from ridgeline.runtime.tables import write_rows
from ridgeline_workers.service.access import told_to
from ridgeline_workers.service.osia import biometrics, messages
from ridgeline_workers.service.osia.operations import OPERATIONS, failure
from ridgeline_workers.service.osia.persons import Asked
from ridgeline_workers.service.osia.tasks import Task
from ridgeline_workers.service.statuses import status_of

PREFIX = "/osia/v1"
_METHODS = ["GET", "PUT", "POST", "DELETE", "PATCH", "OPTIONS", "TRACE", "QUERY", "HEAD"]

Answer = Callable[[Request], Awaitable[Response]]


def add_routes(app: FastAPI) -> None:
    """They are left out of /docs: OSIA's own specification describes them."""
    answers: dict[str, dict[str, Answer]] = {
        "/tasks/{task}/status": {"GET": partial(_about_task, "status")},
        "/tasks/{task}/redeliver": {"POST": partial(_about_task, "redeliver")},
    }
    for name, operation in OPERATIONS.items():
        method, path = operation.route.split()
        answers.setdefault(path, {})[method] = partial(_operate, name)
    for path, own in answers.items():
        app.add_route(PREFIX + path, partial(_answer, own), _METHODS, "osia", include_in_schema=False)


def error(status: int, message: str) -> Response:
    return _response(*failure(status, printable(message)))


async def _answer(answers: dict[str, Answer], request: Request) -> Response:
    if request.method not in answers:
        (refusal := error(405, f"this path takes {', '.join(answers)}")).headers["Allow"] = ", ".join(answers)
        return refusal
    try:
        return await answers[request.method](request)
    except ValidationError as wrong:
        fault = wrong.errors()[0]
        return error(400, f"{'.'.join(map(str, fault['loc']))[:200] or 'the body'}: {fault['msg']}")
    except (RidgelineError, OSError) as wrong:
        return error(status := status_of(wrong), told_to(None, status, str(wrong)))


async def _operate(name: str, request: Request) -> Response:
    service, caller, operation = request.app.state.backend, request.scope["caller"], OPERATIONS[name]
    if operation.right not in caller.rights:
        return error(403, f"the token {caller.name!r} lacks the right '{operation.right}'")
    query, content = _query(request, operation.query), await request.body()
    if content and not operation.body:
        raise RidgelineError("this operation takes no body")
    optional = not operation.body or (operation.body is messages.Filter and not content)
    body = None if optional else await service.run(_checker(operation.body).validate_json, content, strict=True)
    biometrics.refuse_encrypted(None if operation.body is messages.Filter else body)
    ids = {key: unquote(value, errors="surrogateescape") for key, value in request.path_params.items()}
    if wrong := [each for each in ids.values() if printable(each).strip() != each]:
        raise RidgelineError(f"an id must be valid text, with no space at its ends, not {wrong[0][:80]!r}")
    if name.startswith("create"):
        ids = {"person": str(uuid.uuid4()), "encounter": str(uuid.uuid4())} | ids
    if "callback" in query:
        service.outbound.require_listed(query["callback"])
        return _response(
            202, {"taskId": await service.run(service.tasks.add, Task(name, caller.name, ids, query, body))}
        )
    asked = Asked(service.gallery.on_behalf_of(Actor(caller.name, "osia")), service.outbound, ids, query, body)
    status, result = await service.run(operation.outcome, asked)
    if name == "readGalleryContent" and status == 200 and request.headers.get("accept", "").startswith("text/csv"):
        write_rows(text := io.StringIO(), ("personId", "encounterId"), result)
        return Response("personId,encounterId\r\n" + text.getvalue(), media_type="text/csv")
    return _response(status, result)


async def _about_task(method: str, request: Request) -> Response:
    _query(request, messages.Transaction)
    service, name = request.app.state.backend, request.path_params["task"]
    status = await service.run(getattr(service.tasks, method), name, request.scope["caller"].name)
    return _response(200 if status else 204, status)


def _query(request: Request, kind: Any) -> dict[str, Any]:
    if repeated := [name for name in request.query_params if len(request.query_params.getlist(name)) > 1]:
        raise RidgelineError(f"{repeated[0][:60]} is given more than once")
    return _checker(kind).validate_python(dict(request.query_params))


@cache
def _checker(kind: Any) -> TypeAdapter:
    return TypeAdapter(kind)


def _response(status: int, content: Any) -> Response:
    return (
        Response(None, 204)
        if status == 204
        else Response(to_json(content, inf_nan_mode="null"), status, media_type="application/json")
    )
