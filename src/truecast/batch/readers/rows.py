"""What every reader yields, and the size limit that they share."""

from dataclasses import dataclass
from typing import Any

from truecast.core.errors import ErrorKind

# In characters, for a row of a table, a line of JSON Lines or a file in a directory. It is more than ten
# times what a context window of a million tokens holds.
MAX_ROW_LENGTH = 50_000_000
# The id of a row in a table that has no id column.
NO_ID = object()


@dataclass(frozen=True, slots=True)
class InvalidRow:
    """Replaces the text of a row that cannot be read, where the rows around it can."""

    message: str
    kind: ErrorKind = "invalid"


@dataclass(frozen=True, slots=True)
class DatedCell:
    """A text cell, with the cell that holds its reference date."""

    text: Any
    date: Any


# A row's id cell and its text cell, before conversion. The text may be an InvalidRow or a DatedCell.
type RawRow = tuple[Any, Any]


def reject_oversized_row(location: str) -> InvalidRow:
    return InvalidRow(f"{location}: exceeds the size limit of {MAX_ROW_LENGTH:,} characters", "too_large")


def validate_text(text: str, location: str) -> str | InvalidRow:
    """Return `text`, unless it exceeds the size limit or is not valid Unicode."""
    if len(text) > MAX_ROW_LENGTH:
        return reject_oversized_row(location)
    try:
        text.encode()
    except UnicodeEncodeError as error:
        return InvalidRow(
            f"{location}: the text has a lone surrogate (U+{ord(text[error.start]):04X}) at offset "
            f"{error.start}, usually half of a truncated emoji. Remove it"
        )
    return text
