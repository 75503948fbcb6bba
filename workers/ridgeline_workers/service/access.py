"""Who a caller is, what they may do, and what is kept from them."""

import asyncio
import logging
import re
import secrets
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from ridgeline_schemas.registry import Right, Token

SEES_PATHS = {Right.EXPORT, Right.ADMIN}
_PATHS = re.compile(r"(?:\w+://|(?<![\w/])/[^\s/]).*/|(?<![\w/])/(?=[^\s/])", re.DOTALL)  # up to the last file's name
_PROSE = ("reason", "finding", "detail")


@dataclass(frozen=True)
class Caller:
    name: str
    rights: tuple[Right, ...]

    @property
    def sees_paths(self) -> bool:
        return not SEES_PATHS.isdisjoint(self.rights)


@dataclass(frozen=True)
class Tokens:
    own: Mapping[str, Caller]  # the tokens that the service was started with
    look_up: Callable[[bytes], Token | None]  # the gallery's. Nothing is cached, so a revocation counts at once.

    async def caller(self, authorization: str) -> Caller | None:
        scheme, _, token = authorization.partition(" ")
        if scheme.lower() != "bearer" or not (offered := token.strip().encode("latin-1")):
            return None
        for own, caller in self.own.items():
            if secrets.compare_digest(offered, own.encode()):
                return caller
        named = await asyncio.to_thread(self.look_up, offered)
        return Caller(named.name, named.rights) if named else None


def told_to(caller: Caller | None, status: int, message: str) -> str:
    """An error's message. A server's fault that names a path goes to its output, unless the caller may see that."""
    if status < 500 or not _PATHS.search(message) or (caller and caller.sees_paths):
        return message
    logging.getLogger(__name__).error("%s", message)
    return "the gallery is damaged or cannot be written; the server's own output has the cause"


def without_paths(value: Any, key: str = "") -> Any:
    """A result in JSON's types, without the server's paths. An upload's name has no slash, and stays."""
    if isinstance(value, dict):
        return {name: each if name == "attributes" else without_paths(each, name) for name, each in value.items()}
    if isinstance(value, list):
        return [without_paths(each) for each in value]
    if isinstance(value, str) and "/" in value:
        return "" if key.endswith("source") else _PATHS.sub("…/", value) if key in _PROSE else value
    return value
