"""An export's `as_enrolled` column: what a gallery knew of a capture beyond the usual columns, as JSON."""

from dataclasses import dataclass, field, replace
from datetime import UTC
from typing import Annotated

from pydantic import AwareDatetime, Field, TypeAdapter, ValidationError

from ridgeline.errors import RidgelineError
from ridgeline.inputs.captures import Capture, parse_dpi
from ridgeline.prints.attributes import parse_attributes
from ridgeline.prints.hands import SlapHints

COLUMN = "as_enrolled"


@dataclass(frozen=True)
class _Provenance:
    source: str
    enrolled_at: AwareDatetime
    attributes: dict[str, str] = field(default_factory=dict)
    named_from: str | None = None
    container_dpi: float | None = None
    hints: SlapHints | None = None
    record: Annotated[int, Field(ge=0)] | None = None
    active: bool = True
    document: bool = False


_JSON = TypeAdapter(_Provenance)


def describe(given: Capture) -> str | None:
    """None unless the capture comes from a gallery."""
    known = {name: getattr(given, name) for name in _Provenance.__dataclass_fields__}
    return _JSON.dump_json(_Provenance(**known), exclude_defaults=True).decode() if given.enrolled_at else None


def restore(given: Capture, described: str) -> Capture:
    try:
        known = _JSON.validate_json(described)
        enrolled_at = known.enrolled_at.astimezone(UTC).replace(microsecond=0)
    except ValidationError, OverflowError:
        raise RidgelineError(f"its {COLUMN} column is not as an export writes it") from None
    if any(finger not in (None, *range(11)) for _, finger in (known.hints or SlapHints()).corrections):
        raise RidgelineError(f"its {COLUMN} column corrects a print to a position that is not 0 to 10")
    attributes, dpi = parse_attributes(known.attributes | given.attributes), parse_dpi(known.container_dpi)
    return replace(given, **vars(replace(known, enrolled_at=enrolled_at, attributes=attributes, container_dpi=dpi)))
