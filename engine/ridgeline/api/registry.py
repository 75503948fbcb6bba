"""The methods of `Gallery` that read no new image: listing, deciding, correcting, erasing and accounting."""

from collections.abc import Iterable, Iterator
from os import PathLike
from pathlib import Path

from ridgeline import operations
from ridgeline.errors import RidgelineError
from ridgeline.operations.galleries import OpenGallery
from ridgeline_schemas.registry import (
    AuditCheck,
    AuditEntry,
    Backup,
    Case,
    CaseFile,
    CaseState,
    Correction,
    Export,
    NewToken,
    Receipt,
    Right,
    SubjectSummary,
    Token,
)
from ridgeline_schemas.requests import ExportFormat

Location = str | PathLike[str]


class Registry:
    """Each `reason` goes into the audit."""

    _gallery: OpenGallery

    def subjects(self) -> Iterator[SubjectSummary]:
        """Every subject, with their fingers, quality, attributes and rejections."""
        return operations.listing.all_subjects(self._gallery)

    def cases(self, state: CaseState | str | None = None, subject: str | None = None) -> list[Case]:
        """The cases, oldest first: all, or only those in a state or of a subject."""
        if state not in (None, *CaseState):
            raise RidgelineError(f"the state must be one of {', '.join(CaseState)}, not {state!r}")
        return list(operations.deciding.list_cases(self._gallery, CaseState(state) if state else None, subject))

    def case(self, case: int) -> CaseFile:
        """One case, with the pairs of prints that it turns on."""
        return operations.deciding.show_case(self._gallery, case)

    def decide(self, case: int, *, same: bool, keep: str | None = None, reason: str | None = None) -> Case:
        """Close a case. Two subjects who are the `same` are merged into `keep`; others are not raised again."""
        return operations.deciding.decide(self._gallery, case, same, keep, reason)

    def merge(self, keep: str, other: str, *, reason: str | None = None) -> Correction:
        """Give all of the other subject's encounters to `keep`, who is the same person."""
        return operations.correcting.merge(self._gallery, keep, other, reason)

    def move(self, subject: str, encounter: str, to: str, *, reason: str | None = None) -> Correction:
        """Give an encounter to another subject, who may be new."""
        return operations.correcting.move(self._gallery, subject, encounter, to, reason)

    def change_position(
        self, subject: str, print_id: str, finger: int | str, *, reason: str | None = None
    ) -> Correction:
        """Say which finger a print really is. It gets a new id."""
        return operations.correcting.change_position(self._gallery, subject, print_id, finger, reason)

    def delete(
        self, subject: str, *, print_id: str | None = None, encounter: str | None = None, reason: str | None = None
    ) -> int:
        """Take out a subject, or one print or encounter, and count the prints. `compact` removes them from the disk."""
        if print_id is None and encounter is None:
            return operations.subjects.delete(self._gallery, [subject], reason)[0].deleted
        return operations.correcting.delete_prints(self._gallery, subject, print_id, encounter, reason).prints

    def erase(self, subject: str) -> Receipt:
        """Remove a person from the prints, logs, cases and audit. When it returns, nothing is left on the disk."""
        return operations.erasing.erase(self._gallery, [subject])[0]

    def erasures(self) -> list[Receipt]:
        """The receipts of all erasures."""
        return operations.erasing.receipts(self._gallery)

    def erase_again(self, receipts: Iterable[Receipt] | Location) -> list[Receipt]:
        """In a restored backup: apply the erasures that it has not had. A path is a file of receipts, or a gallery."""
        erasing = operations.erasing
        given = erasing.read_receipts(Path(receipts)) if isinstance(receipts, str | PathLike) else receipts
        return erasing.erase_again(self._gallery, given)

    def export(self, folder: Location, *subjects: str, format: ExportFormat | str = ExportFormat.PARQUET) -> Export:
        """Write these subjects' captures, or everyone's, into a new folder. Ingesting that gives the same subjects."""
        return operations.exporting.export(self._gallery, Path(folder), format, subjects)

    def backup(self, folder: Location) -> Backup:
        """Copy the gallery, with its cases, tokens, audit and logs, into a new folder."""
        return operations.exporting.backup(self._gallery, Path(folder))

    def audit(self, subject: str | None = None, actor: str | None = None, after: int = 0) -> Iterator[AuditEntry]:
        """The audit's entries after that one: all, or only those that name a subject or are an actor's."""
        return operations.accounting.read_audit(self._gallery, subject, actor, after)

    def verify_audit(self, seal: str | None = None) -> AuditCheck:
        """Check the audit for tampering. `seal` is an earlier one, which it must still have."""
        return operations.accounting.verify_audit(self._gallery, seal)

    def tokens(self) -> list[Token]:
        """The service's named tokens, without their secrets."""
        return operations.accounting.list_tokens(self._gallery)

    def add_token(self, name: str, *rights: Right | str) -> NewToken:
        """Make a token for the service. Its secret is shown only this once."""
        return operations.accounting.add_token(self._gallery, name, rights)

    def revoke_token(self, name: str) -> Token:
        """End a token, also in a running service."""
        return operations.accounting.revoke_token(self._gallery, name)
