"""What is told to the ledger: who did what to whom, and what that means for the cases."""

import os
import pwd
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from ridgeline_schemas.registry import Action, CaseKind, CaseState


def own_user() -> str:
    """The name of the account that this process runs under."""
    try:
        return pwd.getpwuid(os.getuid()).pw_name
    except KeyError:  # Containers often run under a number alone.
        return f"uid {os.getuid()}"


@dataclass(frozen=True)
class Actor:
    name: str = field(default_factory=own_user)
    interface: str = "python"
    task: str | None = None  # the id of the deferred request that it works on


@dataclass(frozen=True)
class Opening:
    """A case to open, unless it is open already or has been decided on the same evidence."""

    kind: CaseKind
    subjects: tuple[str, ...]
    finding: str
    score: float | None = None
    evidence: str = ""  # For a case of one subject, it stands for the prints that they then have.


@dataclass(frozen=True)
class Entry:
    actor: Actor
    action: Action
    subjects: tuple[str, ...] = ()
    detail: dict[str, Any] = field(default_factory=dict)  # It is never erased, so it must name nobody.
    reason: str | None = None
    at: datetime = field(default_factory=lambda: datetime.now(UTC))
    opens: tuple[Opening, ...] = ()
    decides: tuple[int, CaseState] | None = None
    gone: tuple[str, ...] = ()  # the subjects who are left with no prints
    heir: str | None = None  # who has all of their prints now, and so takes over their cases
