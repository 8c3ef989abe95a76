"""The text form of a table in HTML or DOCX: one line for each row."""

import re
from collections.abc import Sequence

from truecast.documents.document import CELL_SEPARATOR, PAGE_SEPARATOR

# The limit of HTML on `colspan`.
MAX_COLUMN_SPAN = 1000


def format_row(cells: Sequence[str]) -> str:
    """One line with every cell, empty ones too. A page break inside the row moves to its start."""
    prefix = PAGE_SEPARATOR if any(PAGE_SEPARATOR in cell for cell in cells) else ""
    texts = [" ".join(cell.split()) for cell in cells]
    return f"\n{prefix}{CELL_SEPARATOR.join(texts).strip()}\n" if any(texts) else prefix


def normalize_lines(text: str) -> str:
    """Remove blank lines, and the spaces around each line."""
    pages = (re.findall(r"\S(?:.*\S)?", page) for page in text.split(PAGE_SEPARATOR))
    return PAGE_SEPARATOR.join("".join(f"{line}\n" for line in lines) for lines in pages)
