"""What a request must pass before its body is read: a token, the size limit, and a place in the queue.

FastAPI reads a form before it runs a route's dependencies, so these checks are middleware.
"""

import secrets
from dataclasses import dataclass

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ridgeline_workers.service.metrics import Metrics

GUARDED = ("/v1/", "/metrics")
NOT_QUEUED = ("/v1/info", "/metrics")
HEADERS = {
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    # Swagger UI, at /docs, starts from an inline script.
    "Content-Security-Policy": "default-src 'self' 'unsafe-inline'; img-src 'self' blob: data:; frame-ancestors 'none'",
}


@dataclass(frozen=True)
class Rules:
    token: str
    search_token: str | None
    upload_bytes: int
    requests: int  # at once, those that wait included


class Gate:
    def __init__(self, app: ASGIApp, rules: Rules, metrics: Metrics) -> None:
        self._app, self._rules, self._metrics, self._admitted = app, rules, metrics, 0
        self._too_large = HTTPException(413, f"the request is larger than {rules.upload_bytes / 1e6:g} MB")
        metrics.admitted.set_function(lambda: self._admitted)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        scope["path"] = path = scope["raw_path"].decode("latin-1")  # Routed undecoded, a subject may hold a slash.
        received, queued = 0, path.startswith(GUARDED) and path not in NOT_QUEUED

        async def receive_within_limit() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > self._rules.upload_bytes:
                raise HTTPException(self._too_large.status_code, self._too_large.detail)
            return message

        async def send_counted(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
                self._metrics.requests.labels(getattr(scope.get("route"), "name", ""), message["status"]).inc()
            await send(message)

        if refusal := self._refusal(scope, queued):
            response = JSONResponse({"detail": refusal.detail}, refusal.status_code, refusal.headers)
            return await response(scope, receive, send_counted)
        self._admitted += queued
        try:
            await self._app(scope, receive_within_limit, send_counted)
        finally:
            self._admitted -= queued

    def _refusal(self, scope: Scope, queued: bool) -> HTTPException | None:
        headers, rules = Headers(scope=scope), self._rules
        scheme, _, token = headers.get("authorization", "").partition(" ")
        offered = token.strip().encode("latin-1") if scheme.lower() == "bearer" else b""
        full, searching = (
            bool(own) and secrets.compare_digest(offered, (own or "").encode())
            for own in (rules.token, rules.search_token)
        )
        scope["full_access"] = full
        if scope["path"].startswith(GUARDED) and not (full or searching):
            return HTTPException(401, "send the token as 'Authorization: Bearer TOKEN'", {"WWW-Authenticate": "Bearer"})
        if int(headers.get("content-length", 0)) > rules.upload_bytes:
            return self._too_large
        if queued and self._admitted >= rules.requests:
            return HTTPException(429, "the queue is full; try again", {"Retry-After": "1"})
        return None
