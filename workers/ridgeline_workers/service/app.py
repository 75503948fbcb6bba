"""The FastAPI application: the routes, the page, health, and how errors become answers."""

from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.datastructures import FormData
from starlette.formparsers import MultiPartParser
from starlette.routing import compile_path

from ridgeline.errors import RefusedError, RidgelineError, WorkerError
from ridgeline.prints.values import printable
from ridgeline_schemas.http import Health, Problem
from ridgeline_workers.service import routes
from ridgeline_workers.service.access import told_to
from ridgeline_workers.service.backend import Backend
from ridgeline_workers.service.gate import Gate, Rules
from ridgeline_workers.service.osia import routes as osia
from ridgeline_workers.service.routes.calls import answer
from ridgeline_workers.service.statuses import STATUSES, status_of

PAGE = Path(__file__).with_name("page")


def application(backend: Backend, rules: Rules, samples: Path | None = None) -> FastAPI:
    """Build the application. `samples` is a folder of generated prints for the page to offer."""
    app = FastAPIOffline(
        title="Ridgeline",
        summary="Whose finger is this?",
        version=version("ridgeline"),
        redoc_url=None,
        redirect_slashes=False,
        swagger_ui_parameters={"validatorUrl": None},
        generate_unique_id_function=lambda route: route.name,
        dependencies=[Depends(_ignore_nothing)],
        responses={422: {"model": Problem, "description": "A bad field or body, or images that cannot be used"}},
    )
    app.state.backend = backend
    app.include_router(routes.router)
    osia.add_routes(app)
    app.add_middleware(Gate, rules=rules, metrics=backend.metrics)
    MultiPartParser.spool_max_size = rules.upload_bytes  # Otherwise large prints would pass through temporary files.
    for kind in (*STATUSES, RequestValidationError):
        app.add_exception_handler(kind, _problem)
    app.add_exception_handler(405, _wrong_method)

    @app.get("/healthz")
    async def alive() -> Health:
        """The service is running."""
        return Health("ok")

    @app.get("/readyz", responses={503: {"model": Problem}})
    def ready(request: Request) -> Health:
        """The gallery can be read, the queue moves and, on a cluster, its nodes answer."""
        if request.scope["stuck"]:
            raise WorkerError("not ready: the queue is full, and does not move")
        try:
            backend.require_ready()
        except RidgelineError:  # It needs no token, so it names no path.
            raise WorkerError("not ready") from None
        return Health("ready")

    @app.get(
        "/metrics",
        response_class=Response,
        responses={200: {"content": {"text/plain": {}}}, 401: {"model": Problem}},
        dependencies=[Depends(HTTPBearer(auto_error=False))],
    )
    def metrics() -> Response:
        """Counts and timings, for Prometheus."""
        return Response(generate_latest(backend.metrics.registry), media_type=CONTENT_TYPE_LATEST)

    @app.get("/", include_in_schema=False)
    async def page() -> Response:
        return FileResponse(PAGE / "index.html")

    @app.get("/samples.json", include_in_schema=False)
    def sample_names() -> list[str]:
        return sorted(path.name for path in samples.iterdir()) if samples else []

    app.mount("/page", StaticFiles(directory=PAGE))
    if samples:
        app.mount("/samples", StaticFiles(directory=samples))
    return app


async def _ignore_nothing(request: Request) -> None:
    """Refuse a parameter or a body that the route would not use, since its caller means something else."""
    if not (operation := _operations(request.app).get(request.scope["route"].name)):
        return
    known = [each["name"] for each in operation.get("parameters", ()) if each["in"] == "query"]
    if unknown := [name for name in request.query_params if name not in known]:
        raise RidgelineError(f"{unknown[0][:60]}: this route takes {', '.join(known) or 'no parameter'} in the query")
    if request.scope["has_body"] and "requestBody" not in operation:
        raise RidgelineError("this route takes no body")
    lists = ["image", *(each["name"] for each in operation.get("parameters", ()) if "array" in str(each["schema"]))]
    for fields in (request.query_params, await request.form() if "requestBody" in operation else FormData()):
        if repeated := [name for name in fields if name not in lists and len(fields.getlist(name)) > 1]:
            raise RidgelineError(f"{repeated[0][:60]} is given more than once")


@cache
def _operations(app: FastAPI) -> dict[str, dict[str, Any]]:
    return {each["operationId"]: each for methods in app.openapi()["paths"].values() for each in methods.values()}


async def _problem(request: Request, error: Exception) -> Response:
    caller = request.scope.get("caller")
    if isinstance(error, RequestValidationError):
        takes_images = "multipart" in str(_operations(request.app)[request.scope["route"].name].get("requestBody"))
        status, detail = 422, _describe(error.errors()[0], takes_images)
    else:
        status, detail = status_of(error), str(error)
    detail = told_to(caller, status, detail)
    fields = vars(error.refusal) if isinstance(error, RefusedError) else {}
    return answer(caller, fields | {"detail": printable(detail)}, status)


def _describe(fault: dict[str, Any], takes_images: bool) -> str:
    """Say what is wrong with a field. Only the first fault is told, since a body that is no form has many."""
    field = "".join(map(str, fault["loc"][1:2]))[:60]
    how = "upload each image as a multipart/form-data part named 'image'" if takes_images else "send application/json"
    return f"{field or 'body'}: {fault['msg']}" + (f"; {how}" if field in ("", "image") else "")


async def _wrong_method(request: Request, error: Exception) -> Response:
    """Answer 405 with all of a path's methods. FastAPI would list only those of its first route."""
    paths = request.app.openapi()["paths"]
    methods = next((paths[path] for path in paths if compile_path(path)[0].match(request.scope["path"])), ["get"])
    allowed = ", ".join(methods).upper()
    return JSONResponse({"detail": f"this path takes {allowed}"}, 405, {"Allow": allowed})
