"""What a request must pass before a route sees it: a token, limits on its size and time, and a place in a queue.

FastAPI reads a form before it runs a route's dependencies, so these checks are middleware.
"""

import asyncio
import re
import time
from dataclasses import dataclass

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ridgeline.errors import GalleryError
from ridgeline_workers.service.access import Tokens
from ridgeline_workers.service.metrics import Metrics
from ridgeline_workers.service.osia import routes as osia

GUARDED = ("/v1/", "/osia/", "/metrics")
SEARCHES = re.compile(r"/v1/(.*/)?(identify|verify|compare)|/osia/v1/(identify|verify).*")
NOT_QUEUED = ("/v1/info", "/metrics")
# An upload may pause for this long, and must otherwise keep up this many bytes a second.
PAUSE_SECONDS, SLOWEST_RATE = 15, 5000
STUCK_SECONDS = 10  # for which a full queue has not moved, after which the service says that it is not ready
HEADERS = {
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    # Swagger UI, at /docs, starts from an inline script.
    "Content-Security-Policy": "default-src 'self' 'unsafe-inline'; img-src 'self' blob: data:; frame-ancestors 'none'",
}


@dataclass(frozen=True)
class Rules:
    tokens: Tokens
    upload_bytes: int
    requests: int  # at once, those that wait included; writes have as many places of their own


@dataclass
class Queue:
    """The requests that have arrived whole, and are being worked on or wait."""

    places: int
    taken: int = 0
    moved_at: float = 0

    def require_room(self) -> None:
        if self.taken >= self.places:
            raise _try_again("the queue is full")

    def move(self, change: int) -> None:
        self.taken, self.moved_at = self.taken + change, time.monotonic()

    @property
    def is_stuck(self) -> bool:
        return self.taken >= self.places and time.monotonic() > self.moved_at + STUCK_SECONDS


class Gate:
    """Admits requests. An upload takes no place until it is whole, and waiting writes take none from searches."""

    def __init__(self, app: ASGIApp, rules: Rules, metrics: Metrics) -> None:
        self._app, self._rules, self._metrics = app, rules, metrics
        self._reads, self._writes, self._arriving_bytes = Queue(rules.requests), Queue(rules.requests), 0
        metrics.admitted.set_function(lambda: self._reads.taken + self._writes.taken)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        scope["path"] = path = scope["raw_path"].decode("latin-1")  # Routed undecoded, a subject may hold a slash.
        writes = scope["method"] not in ("GET", "HEAD") and not (scope["method"] == "POST" and SEARCHES.fullmatch(path))
        queued = path.startswith(GUARDED) and path not in NOT_QUEUED
        queue = (self._writes if writes else self._reads) if queued else Queue(1)

        async def send_counted(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
                self._metrics.requests.labels(getattr(scope.get("route"), "name", ""), message["status"]).inc()
            await send(message)

        try:
            headers = Headers(scope=scope)
            if path.startswith(GUARDED):
                await self._check_token(scope, headers.get("authorization", ""))
            self._require_small(stated := int(headers.get("content-length", 0)))
            queue.require_room()
            body = await self._read(receive) if path.startswith(GUARDED) else b""
            queue.require_room()
        except HTTPException as refusal:
            response: Response = JSONResponse({"detail": refusal.detail}, refusal.status_code, refusal.headers)
            if path.startswith(osia.PREFIX):
                response = osia.error(refusal.status_code, refusal.detail)
                response.headers.update(refusal.headers or {})
            return await response(scope, receive, send_counted)
        scope.update(has_body=bool(body or stated), stuck=self._reads.is_stuck)
        unread = [{"type": "http.request", "body": body}]

        async def receive_again() -> Message:
            return unread.pop() if unread else await receive()

        queue.move(1)
        try:
            await self._app(scope, receive_again, send_counted)
        finally:
            queue.move(-1)

    async def _check_token(self, scope: Scope, authorization: str) -> None:
        try:
            scope["caller"] = await self._rules.tokens.caller(authorization)
        except GalleryError:
            raise HTTPException(503, "the named tokens cannot be read") from None
        if not scope["caller"]:
            cause = "the token is wrong or has been revoked" if authorization[7:].strip() else "there is no token"
            raise HTTPException(
                401, f"{cause}; send it as 'Authorization: Bearer TOKEN'", {"WWW-Authenticate": "Bearer"}
            )

    def _require_small(self, size: int) -> None:
        if size > self._rules.upload_bytes:
            raise HTTPException(413, f"the request is larger than {self._rules.upload_bytes / 1e6:g} MB")

    async def _read(self, receive: Receive) -> bytes:
        """The whole body. Those that are arriving may together hold as much memory as a full queue."""
        parts, size, started, more = [], 0, time.monotonic(), True
        try:
            while more:
                behind = max(time.monotonic() - started - size / SLOWEST_RATE, 0)
                async with asyncio.timeout(PAUSE_SECONDS - behind):
                    message = await receive()
                if message["type"] == "http.disconnect":
                    raise HTTPException(400, "the upload was cut short")
                parts.append(message.get("body", b""))
                size, more = size + len(parts[-1]), message.get("more_body", False)
                self._arriving_bytes += len(parts[-1])
                self._require_small(size)
                if more and self._arriving_bytes > self._rules.requests * self._rules.upload_bytes:
                    raise _try_again("too many uploads are arriving")
        except TimeoutError:
            raise HTTPException(408, "the upload stalled", {"Connection": "close"}) from None
        finally:
            self._arriving_bytes -= size
        return b"".join(parts)


def _try_again(cause: str) -> HTTPException:
    return HTTPException(429, f"{cause}; try again", {"Retry-After": "1"})
