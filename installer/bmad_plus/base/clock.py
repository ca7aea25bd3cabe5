"""Read the times that files hold."""

from contextlib import suppress
from datetime import UTC, datetime


def moment(value: object) -> datetime | None:
    """A time written as ISO or as epoch milliseconds."""
    with suppress(ValueError, OverflowError, OSError):
        if isinstance(value, int | float) or (isinstance(value, str) and value.isdigit()):
            return datetime.fromtimestamp(float(value) / 1000, UTC)
        if isinstance(value, str):
            parsed = datetime.fromisoformat(value)
            return parsed if parsed.tzinfo else parsed.replace(tzinfo=UTC)
    return None
