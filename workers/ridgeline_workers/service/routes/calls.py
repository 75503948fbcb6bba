"""What the routes share: a request's right, its gallery and its answer."""

import tarfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path as FilePath
from typing import Annotated, Any, Concatenate
from urllib.parse import unquote

from fastapi import Depends, HTTPException, Path, Request, Response
from fastapi.responses import StreamingResponse
from pydantic_core import to_json, to_jsonable_python

from ridgeline.inputs.captures import parse_subject
from ridgeline.ledger.entries import Actor
from ridgeline.operations.galleries import OpenGallery
from ridgeline_schemas.registry import Right
from ridgeline_workers.service.access import Caller, without_paths
from ridgeline_workers.service.backend import Backend

CHUNK_BYTES = 1 << 20

type Operation[**Arguments] = Callable[Concatenate[OpenGallery, Arguments], Any]


@dataclass(frozen=True)
class Call:
    service: Backend
    caller: Caller
    gallery: OpenGallery  # which names the caller in the audit

    def answer(self, result: Any, refusal: str | None = None) -> Response:
        """With a `refusal`, it is an error that has the result's fields too."""
        return answer(self.caller, vars(result) | {"detail": refusal} if refusal else result, 422 if refusal else 200)

    async def run[**Arguments](
        self, operation: Operation[Arguments], *given: Arguments.args, **named: Arguments.kwargs
    ) -> Response:
        """Answer with the result of an operation that hands its own heavy parts to the workers."""
        return self.answer(await self.service.run(operation, self.gallery, *given, **named))

    async def compute[**Arguments](
        self, operation: Operation[Arguments], *given: Arguments.args, **named: Arguments.kwargs
    ) -> Response:
        """Answer with the result of an operation that a worker runs whole."""
        return self.answer(await self.service.compute(operation, self.gallery, *given, **named))

    async def first[Item](self, items: Iterator[Item], count: int) -> tuple[list[Item], bool]:
        """So many items of a listing, and whether it has more."""
        taken = await self.service.run(lambda: list(islice(items, count + 1)))
        return taken[:count], len(taken) > count


def answer(caller: Caller | None, content: Any, status: int) -> Response:
    shown = content if caller and caller.sees_paths else without_paths(to_jsonable_python(content))
    return Response(to_json(shown), status, media_type="application/json")


def _needing(*rights: Right) -> Any:
    """A dependency that lets in callers with any of these rights."""

    async def call(request: Request) -> Call:
        service, caller = request.app.state.backend, request.scope["caller"]
        if set(rights).isdisjoint(caller.rights):
            raise HTTPException(403, f"the token {caller.name!r} lacks the right '{rights[0]}'")
        return Call(service, caller, service.gallery.on_behalf_of(Actor(caller.name, "http")))

    return Depends(call)


Anyone = Annotated[Call, _needing(*Right)]
Searcher = Annotated[Call, _needing(Right.SEARCH)]
Enroller = Annotated[Call, _needing(Right.ENROL)]
Viewer = Annotated[Call, _needing(Right.VIEW)]
SearcherOrViewer = Annotated[Call, _needing(Right.SEARCH, Right.VIEW)]
Corrector = Annotated[Call, _needing(Right.CORRECT)]
Decider = Annotated[Call, _needing(Right.DECIDE)]
Eraser = Annotated[Call, _needing(Right.ERASE)]
Exporter = Annotated[Call, _needing(Right.EXPORT)]
Auditor = Annotated[Call, _needing(Right.AUDIT)]
Admin = Annotated[Call, _needing(Right.ADMIN)]

PathText = Annotated[str, Path(description="Any text, percent-encoded.")]


async def _subject(subject: PathText) -> str:
    return parse_subject(unquote(subject, errors="surrogateescape"))


async def _encounter(encounter: PathText) -> str:
    return unquote(encounter)


def _until_answered() -> Iterator[ExitStack]:
    with ExitStack() as stack:
        yield stack


SubjectId = Annotated[str, Depends(_subject)]
Encounter = Annotated[str, Depends(_encounter)]
UntilAnswered = Annotated[ExitStack, Depends(_until_answered)]


def giving(*kinds: str) -> dict[str, Any]:
    """The options of a route whose answer is a file."""
    return {"response_class": Response, "responses": {200: {"content": {kind: {} for kind in kinds}}}}


def archive(folder: FilePath, name: str) -> Response:
    """A folder as a tar file, which is made as it is sent."""

    def chunks() -> Iterator[bytes]:
        for path in (each for each in sorted(folder.rglob("*")) if each.is_file()):
            member, found = tarfile.TarInfo(f"{name}/{path.relative_to(folder)}"), path.stat()
            member.size, member.mtime, member.mode = found.st_size, int(found.st_mtime), 0o600
            yield member.tobuf()
            with path.open("rb") as file:
                yield from iter(partial(file.read, CHUNK_BYTES), b"")
            yield bytes(-member.size % tarfile.BLOCKSIZE)
        yield bytes(2 * tarfile.BLOCKSIZE)

    headers = {"Content-Disposition": f'attachment; filename="{name}.tar"'}
    return StreamingResponse(chunks(), headers=headers, media_type="application/x-tar")
