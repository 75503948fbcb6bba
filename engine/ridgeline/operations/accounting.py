"""The audit and the tokens."""

import re
from collections.abc import Iterable, Iterator
from functools import partial
from operator import attrgetter

from ridgeline.errors import RidgelineError
from ridgeline.gallery import journal
from ridgeline.ledger import audit, recording, tokens, verifying
from ridgeline.operations.galleries import OpenGallery
from ridgeline.operations.subjects import stored_id
from ridgeline_schemas.registry import Action, AuditCheck, AuditEntry, NewToken, Right, Token

TOKEN_VARIABLES = "RIDGELINE_TOKEN", "RIDGELINE_SEARCH_TOKEN"  # which are those tokens' names in the audit


def read_audit(
    gallery: OpenGallery, subject: str | None = None, actor: str | None = None, after: int = 0
) -> Iterator[AuditEntry]:
    """The entries after that one, oldest first: all, or only those that name a subject or are an actor's."""
    journal.catch_up(gallery.folder)
    subject = subject if subject is None else stored_id(gallery, subject)
    gallery.record(Action.LIST, of="audit")
    read = partial(audit.read, subject=subject, actor=actor)
    yield from gallery.folder.ledger.in_pages(read, attrgetter("entry"), after)


def verify_audit(gallery: OpenGallery, earlier_seal: str | None = None) -> AuditCheck:
    """Check that no entry has been changed or removed, and that the audit has the gallery's latest changes."""
    folder = gallery.folder
    with folder.reading() as catalogue:
        changes = [folder.partition(name).catalogue().change for name in ("", *catalogue.partitions)]
    journal.catch_up(folder)
    return verifying.verify(folder.ledger, changes, earlier_seal)


def last_entry(gallery: OpenGallery) -> int:
    with gallery.folder.ledger.reading() as database:
        return audit.head(database)[0]


def has_committed(gallery: OpenGallery, task: str, after: int) -> bool:
    """Whether a task that was begun after that entry has changed the gallery."""
    journal.catch_up(gallery.folder)
    with gallery.folder.ledger.reading() as database:
        return audit.has_task(database, task, after)


def add_token(gallery: OpenGallery, name: str, rights: Iterable[Right | str]) -> NewToken:
    """Make a token. A service that is running takes it at once."""
    if not re.fullmatch(r"\w[\w.@+-]{0,63}", name) or name in TOKEN_VARIABLES:
        raise RidgelineError(f"a token's name must be up to 64 letters, digits and _.@+-, and not {name[:80]!r}")
    if not (rights := set(rights)) or rights - set(Right):
        raise RidgelineError(f"a token needs one or more of the rights {', '.join(Right)}, and no other")
    gallery.folder.catalogue()
    with recording.transaction(gallery.folder.ledger) as database:
        return tokens.add(database, gallery.actor, name, set(map(Right, rights)))


def revoke_token(gallery: OpenGallery, name: str) -> Token:
    """End a token, from the very next request."""
    gallery.folder.catalogue()
    with recording.transaction(gallery.folder.ledger) as database:
        return tokens.revoke(database, gallery.actor, name)


def list_tokens(gallery: OpenGallery) -> list[Token]:
    gallery.folder.catalogue()
    with gallery.folder.ledger.reading() as database:
        return tokens.listed(database)


def token_of(gallery: OpenGallery, offered: bytes) -> Token | None:
    """The named token that this is, unless it has been revoked."""
    with gallery.folder.ledger.reading() as database:
        return tokens.holder(database, offered)
