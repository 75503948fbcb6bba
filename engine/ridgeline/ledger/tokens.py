"""Named tokens. A token is 256 random bits, so a plain hash of it is safe to store."""

import hashlib
import secrets
from collections.abc import Collection
from datetime import datetime

from ridgeline.errors import ConflictError, NotFoundError
from ridgeline.ledger import audit
from ridgeline.ledger.database import Database
from ridgeline.ledger.entries import Actor, Entry
from ridgeline_schemas.registry import Action, NewToken, Right, Token


def add(database: Database, actor: Actor, name: str, rights: Collection[Right]) -> NewToken:
    """A name is never used twice, so that the audit's actors stay distinct."""
    if _read(database, "name = ?", name):
        raise ConflictError(f"there is, or has been, a token named {name!r}")
    token, listed = secrets.token_urlsafe(32), [each for each in Right if each in rights]
    entry = Entry(actor, Action.ADD_TOKEN, detail={"name": name, "rights": listed})
    row = name, _digest(token.encode()), " ".join(listed), audit.moment(entry.at)
    database.execute("INSERT INTO tokens VALUES (?, ?, ?, ?, NULL)", row)
    audit.append(database, entry)
    return NewToken(**vars(_read(database, "name = ?", name)[0]), token=token)


def revoke(database: Database, actor: Actor, name: str) -> Token:
    entry = Entry(actor, Action.REVOKE_TOKEN, detail={"name": name})
    query = "UPDATE tokens SET revoked_at = ? WHERE name = ? AND revoked_at IS NULL"
    if database.execute(query, (audit.moment(entry.at), name)).rowcount:
        audit.append(database, entry)
    if not (found := _read(database, "name = ?", name)):
        raise NotFoundError(f"there is no token named {name!r}")
    return found[0]


def listed(database: Database) -> list[Token]:
    return _read(database, "1")


def holder(database: Database, offered: bytes) -> Token | None:
    """The token that this is, unless it has been revoked."""
    return next(iter(_read(database, "digest = ? AND revoked_at IS NULL", _digest(offered))), None)


def _read(database: Database, condition: str, *values: object) -> list[Token]:
    query = f"SELECT name, rights, created_at, revoked_at FROM tokens WHERE {condition} ORDER BY name"
    return [
        Token(name, tuple(map(Right, rights.split())), datetime.fromisoformat(at), end and datetime.fromisoformat(end))
        for name, rights, at, end in database.execute(query, values)
    ]


def _digest(token: bytes) -> bytes:
    return hashlib.sha256(token).digest()
