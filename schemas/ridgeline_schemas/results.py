"""What Ridgeline answers. The command line prints these fields as JSON."""

from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Any, NamedTuple

from ridgeline_schemas.patterns import Pattern


class Status(StrEnum):
    MATCH = "match"
    NO_MATCH = "no_match"
    CONFLICT = "conflict"  # some fingers match a subject, while most clear ones plainly do not
    UNUSABLE = "unusable"  # decoded, but no usable print
    UNREADABLE = "unreadable"


class Box(NamedTuple):
    """Where a print lies in its capture, in that image's pixels."""

    left: int
    top: int
    width: int
    height: int


@dataclass(frozen=True)
class Rejection:
    source: str
    subject: str
    status: Status
    reason: str


class Mistake(StrEnum):
    REPEATED_FINGER = "repeated_finger"  # one finger is given for two positions
    HANDS_SWAPPED = "hands_swapped"
    OUT_OF_SEQUENCE = "out_of_sequence"  # a single print is not the finger that the slap has at its position


@dataclass(frozen=True)
class Inconsistency:
    """A way in which one person's captures contradict each other. Their prints are used all the same."""

    subject: str
    kind: Mistake
    fingers: tuple[int, ...]
    reason: str


@dataclass(frozen=True)
class IngestReport:
    enrolled: int = 0
    already_enrolled: int = 0
    rejections: tuple[Rejection, ...] = ()
    subjects: int = 0  # how many different ones the rows named
    updated: int = 0  # of those already enrolled: the prints whose attributes changed
    inconsistencies: tuple[Inconsistency, ...] = ()
    cases: tuple[int, ...] = ()  # that an enrolment has opened

    @property
    def rejected(self) -> int:
        return len(self.rejections)

    def counts(self) -> dict[str, int]:
        return {"enrolled": self.enrolled, "already_enrolled": self.already_enrolled, "rejected": self.rejected}


@dataclass(frozen=True)
class PairScore:
    """One probe print against one enrolled print. The score is the one that `verify` gives."""

    probe_source: str
    source: str
    finger: int  # of the enrolled print
    score: float
    print_id: str  # likewise
    probe_finger: int


@dataclass(frozen=True)
class Candidate:
    subject: str
    score: float
    match: bool
    pairs: tuple[PairScore, ...]  # that the score rests on, best first
    agree: int  # fingers of the probe that match one of the subject's
    disagree: int  # clear fingers of the probe that should, and plainly do not


@dataclass(frozen=True)
class Searched:
    classes: tuple[Pattern, ...] = ()
    all_fingers: bool = False
    share: float = 0  # of the gallery's prints that were searched
    codes: int = 0  # scanned in the indexes
    compared: int = 0  # pairs of prints that got the exact re-rank


@dataclass(frozen=True)
class ProbePrint:
    source: str
    finger: int
    pattern: Pattern
    quality: int
    dpi: float
    dpi_from: str  # "stated", "container", "header" or "ridges"
    box: Box | None = None  # if it was cut from a slap


@dataclass(frozen=True)
class Identification:
    probe: str
    status: Status
    reason: str | None = None
    candidates: tuple[Candidate, ...] = ()  # the matches, then the others, each best first
    more_matches: bool = False  # whether `top` cut off a candidate who reaches the threshold
    threshold: float | None = None
    searched: Searched = Searched()
    prints: tuple[ProbePrint, ...] = ()
    rejections: tuple[Rejection, ...] = ()  # the probe's prints that were left out
    milliseconds: dict[str, float] = field(default_factory=dict)
    inconsistencies: tuple[Inconsistency, ...] = ()  # among the probe's own prints

    @property
    def subject(self) -> str | None:
        """The best candidate, if it is a match."""
        return self.candidates[0].subject if self.status is Status.MATCH else None


@dataclass(frozen=True)
class Verification:
    status: Status
    reason: str | None
    score: float | None
    match: bool
    threshold: float


@dataclass(frozen=True)
class Claim(Verification):
    """A person's prints against one subject's. The fields that it adds are as in a Candidate and an Identification."""

    pairs: tuple[PairScore, ...] = ()
    agree: int = 0
    disagree: int = 0
    rejections: tuple[Rejection, ...] = ()


@dataclass(frozen=True)
class Classification:
    probe: str
    source: str
    pattern: Pattern | None
    probabilities: dict[Pattern, float]
    quality: int | None
    status: Status | None = None  # only for a print that was refused
    reason: str | None = None
    finger: int = 0
    box: Box | None = None  # if it was cut from a slap


@dataclass(frozen=True)
class Inspection:
    png: bytes
    findings: dict[str, Any]  # what the picture shows, by name


@dataclass(frozen=True)
class GalleryInfo:
    subjects: int
    fingers: int
    prints: int
    filler: int  # of the prints: made-up templates, for timing
    segments: int
    format: int
    model: str
    model_digest: str
    migrating: bool  # whether a migration is running or has stopped, and so holds a second copy of prints
    partitions: int


@dataclass(frozen=True)
class EnrolledPrint:
    print_id: str
    finger: int
    source: str
    pattern: Pattern
    quality: int
    dpi: float
    dpi_from: str
    enrolled_at: datetime
    box: Box | None  # in its capture, if it was cut from a slap
    capture_id: str
    encounter: str
    attributes: dict[str, str]
    active: bool  # whether it is searched


@dataclass(frozen=True)
class Subject:
    subject: str
    prints: tuple[EnrolledPrint, ...]


@dataclass(frozen=True)
class Deletion:
    subject: str
    deleted: int  # prints


@dataclass(frozen=True)
class Duplicate:
    """Two subjects who share a finger or, if very many share one, all of them."""

    subjects: tuple[str, ...]
    score: float
    threshold: float
    status: Status  # a match, or a conflict if their other fingers disagree
    agree: int
    disagree: int
    case: int | None = None


@dataclass(frozen=True)
class Compaction:
    segments_before: int
    segments: int
    prints: int
    purged: int  # deleted prints that have now left the disk


@dataclass(frozen=True)
class Damage:
    file: str
    problem: str
    repaired: bool
    remedy: str | None
    subjects: tuple[str, ...] = ()  # whose prints cannot be read


@dataclass(frozen=True)
class CheckReport:
    segments: int
    files: int
    damage: tuple[Damage, ...]
    migrating: bool  # as in GalleryInfo

    @property
    def sound(self) -> bool:
        """Whether no damage is left after the repairs."""
        return all(each.repaired for each in self.damage)


@dataclass(frozen=True)
class MigrationReport:
    migrated: bool  # If not, the gallery is as it was.
    model: str
    prints: int
    extracted: int  # in this run
    rejections: tuple[Rejection, ...] = ()  # the prints that could not be extracted again
