"""Reads Markdown tables: a row for each object, or a row for each field of one object."""

import re
from collections.abc import Iterator

from truecast.core.json_value import JsonValue
from truecast.syntax.candidates import Candidate
from truecast.syntax.formats import CellText, FieldPredicate, add_member
from truecast.syntax.grammar import ELLIPSIS, JsonSyntaxError

_ROW = r"[^\n|]*+\|[^\n]*+"
_find_tables = re.compile(
    rf"""^(?P<header>{_ROW})\n(?=[^\n]*?-)[ \t:\-]*+\|[ \t\r:|\-]*+$
    (?P<rows>(?:\n{_ROW} | \n[ ]*+{ELLIPSIS}[^\n]*+
        | (?:\n[ \t\r]*+)++\|[^\n]*+(?!\n[ |:]*+-) )*+)""",
    re.X | re.M,
).finditer
_split_cells = re.compile(r"(?<!\\)\|").split
_match_emphasis = re.compile(r"\*\*([^*]++)\*\*|`([^`]++)`").fullmatch
_replace_line_breaks = re.compile(r"<br ?/?>").sub
_unescape_punctuation = re.compile(r"\\([|*_])").sub
_match_omission = re.compile(rf"[(\[]?{ELLIPSIS}").match
# Any other heading, such as `Example` or `Type`, shows that the column does not hold the values.
_match_value_heading = re.compile(r"(?:(?:extracted )?(?:values?|data|details?)|값|내용)?", re.I).fullmatch
_match_summary_label = re.compile(
    r"(?:(?:sub|grand )?total|sum|average|[합소총]?계|총합|평균):?", re.I
).fullmatch


def find_tables(text: str, is_field: FieldPredicate) -> Iterator[Candidate]:
    """Yield each table whose header or first column names a field."""
    for table in _find_tables(text):
        header, lines = _parse_row(table["header"]), table["rows"].split("\n")
        rows = [_parse_row(line) for line in lines if line.strip()]
        is_vertical = (
            len(header) == 2
            and _match_value_heading(header[1]) is not None
            and not all(map(is_field, header))
            and any(is_field(row[0]) for row in rows)
        )
        if not (is_vertical or any(map(is_field, header))):
            continue
        candidate = Candidate(
            table.start(), table.start() + len(table[0].rstrip()), {} if is_vertical else []
        )
        if rows and table["header"].rstrip().endswith("|") and not table[0].rstrip().endswith("|"):
            rows.pop()
            candidate.error = JsonSyntaxError("truncated", "the last table row never closes", candidate.end)
        try:
            for row in rows:
                _add_row(candidate.tree, header, row, candidate.start)
        except JsonSyntaxError as error:
            candidate.error = error.with_traceback(None)
        if candidate.is_truncated and not is_vertical:
            candidate.truncation_path = (len(candidate.tree),)
        yield candidate


def _add_row(tree: JsonValue, header: list[str], row: list[str], offset: int) -> None:
    label = next(filter(None, row), "")
    if _match_omission(label):
        raise JsonSyntaxError("truncated", "table rows were omitted", offset)
    if len(row) != len(header):
        message = f"a table row has {len(row)} cells, and the header has {len(header)}"
        raise JsonSyntaxError("invalid", message, offset)
    if isinstance(tree, dict):
        add_member(tree, row[0], CellText(row[1]), offset)
        return
    if tree and _match_summary_label(label):
        raise JsonSyntaxError("ambiguous", "a table row may be a summary instead of an item", offset)
    if row == header or not "".join(row).strip("-: "):
        raise JsonSyntaxError("invalid", "a table row is empty or repeats the header", offset)
    members: dict[str, JsonValue] = {}
    for key, cell in zip(header, row, strict=True):
        add_member(members, key, CellText(cell), offset)
    tree.append(members)


def _parse_row(line: str) -> list[str]:
    cells = _split_cells(line.strip().removeprefix("|"))
    return [_parse_cell(cell.strip()) for cell in (cells if cells[-1] or len(cells) == 1 else cells[:-1])]


def _parse_cell(cell: str) -> str:
    if emphasis := _match_emphasis(cell):
        cell = emphasis[1] or emphasis[2]
    return _replace_line_breaks("\n", _unescape_punctuation(r"\1", cell))
