"""What Ridgeline answers about a registry's own affairs: cases, subjects, tokens, the audit, erasures and backups."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Annotated, Any

from pydantic import Field

from ridgeline_schemas.results import Candidate, Inconsistency, Rejection

Mark = Annotated[str, Field(pattern="^[0-9a-f]{32}$")]


class Objection(StrEnum):
    """Why an enrolment is refused."""

    DUPLICATE = "duplicate"  # another subject has these fingers
    CONTRADICTION = "contradiction"  # they are plainly not the subject's own
    REPEATED_FINGER = "repeated_finger"  # one finger is given as several


@dataclass(frozen=True)
class Refusal:
    subject: str
    refused: Objection
    detail: str
    candidates: tuple[Candidate, ...] = ()  # the other subjects who match
    inconsistencies: tuple[Inconsistency, ...] = ()


class CaseKind(StrEnum):
    DUPLICATE = "duplicate"  # its subjects share fingers
    OWN_PRINTS = "own_prints"  # its one subject's prints disagree with each other
    POOR_PRINTS = "poor_prints"  # its one subject's prints are too poor to rule out a duplicate


class CaseState(StrEnum):
    OPEN = "open"
    SAME = "same"
    DIFFERENT = "different"
    LAPSED = "lapsed"  # a deletion or a merge has left nothing to decide


@dataclass(frozen=True)
class Case:
    """A question for a person to decide."""

    case: int
    subjects: tuple[str, ...]
    score: float | None
    state: CaseState
    kind: CaseKind
    finding: str  # why it was opened
    opened_at: datetime
    decided_at: datetime | None
    decided_by: str | None
    reason: str | None  # for the decision


@dataclass(frozen=True)
class CasePair:
    """Two enrolled prints that a case turns on."""

    subject: str
    print_id: str
    finger: int
    other_subject: str
    other_print_id: str
    other_finger: int
    score: float


@dataclass(frozen=True)
class CaseFile(Case):
    pairs: tuple[CasePair, ...]


@dataclass(frozen=True)
class SubjectSummary:
    subject: str
    fingers: tuple[int, ...]  # the positions that are enrolled; 0 stands for those that are unknown
    quality: tuple[int, ...]  # of the best print at each of those
    prints: int
    encounters: int
    attributes: dict[str, str]  # where encounters differ, the latest one's
    rejections: tuple[Rejection, ...]  # of rows that have not been enrolled since


@dataclass(frozen=True)
class SubjectPage:
    subjects: tuple[SubjectSummary, ...]
    next: str | None  # where the next page begins; None after the last


@dataclass(frozen=True)
class Correction:
    subject: str  # whose the prints are now, or were until they were deleted
    prints: int  # that were changed
    cases: tuple[int, ...] = ()  # that the change has opened


@dataclass(frozen=True)
class Export:
    exported: int  # prints
    subjects: int
    files: int


class Right(StrEnum):
    SEARCH = "search"
    ENROL = "enrol"
    VIEW = "view"
    CORRECT = "correct"
    DECIDE = "decide"
    ERASE = "erase"
    EXPORT = "export"
    AUDIT = "audit"
    ADMIN = "admin"


@dataclass(frozen=True)
class Token:
    name: str
    rights: tuple[Right, ...]
    created_at: datetime
    revoked_at: datetime | None


@dataclass(frozen=True)
class NewToken(Token):
    token: str  # Only its hash is stored, so it cannot be shown again.


class Action(StrEnum):
    INGEST = "ingest"
    ENROL = "enrol"
    REFUSE = "refuse"
    IDENTIFY = "identify"
    VERIFY = "verify"
    DEDUP = "dedup"
    VIEW = "view"
    VIEW_IMAGE = "view_image"
    LIST = "list"
    EXPORT = "export"
    DELETE = "delete"
    DELETE_PRINTS = "delete_prints"
    CHANGE_POSITION = "change_position"
    CHANGE_ENCOUNTER = "change_encounter"  # its status or groups
    REPLACE = "replace"  # an encounter
    MOVE = "move"
    MERGE = "merge"
    OPEN_CASE = "open_case"
    DECIDE = "decide"
    ERASE = "erase"
    ADD_TOKEN = "add_token"
    REVOKE_TOKEN = "revoke_token"
    BACKUP = "backup"
    MIGRATE = "migrate"
    GAP = "gap"  # The gallery was found to have changes that the audit lacks.


@dataclass(frozen=True)
class AuditEntry:
    entry: int
    at: datetime
    actor: str
    interface: str
    action: Action
    subjects: tuple[str | None, ...]  # None for one who has been erased
    reason: str | None
    detail: dict[str, Any]
    seal: str  # a hash of this entry and all before it


@dataclass(frozen=True)
class AuditCheck:
    intact: bool
    entries: int
    seal: str  # the last entry's
    problems: tuple[str, ...]


@dataclass(frozen=True)
class Receipt:
    """Shows an erasure, and names nobody."""

    receipt: str
    erased_at: datetime
    erased_by: str
    prints: int
    cases: int
    log_rows: int
    audit_entries: int  # from which an id was taken out
    key: str  # names the gallery's secret key
    marks: tuple[Mark, ...]  # the person's ids, hashed with that key, by which a restored backup can find them

    @property
    def found(self) -> bool:
        """Whether the gallery knew the id at all."""
        return any((self.prints, self.cases, self.log_rows, self.audit_entries))


@dataclass(frozen=True)
class Backup:
    subjects: int
    prints: int
    files: int
    bytes: int
    seal: str  # of the audit's last entry
