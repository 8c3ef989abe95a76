"""The evidence of a journal entry in the output format."""

import re
from bisect import bisect_right
from collections import defaultdict
from typing import Any

from truecast.batch.outputs.columns import ColumnType
from truecast.core.json_value import Path, get_at_path, iter_paths
from truecast.storage.masking import WITHHELD_SOURCE, load_masked_json
from truecast.storage.records import Entry

EVIDENCE_TYPES: dict[str, ColumnType] = {
    "status": "text",
    "page": "integer",
    "line": "integer",
    "start": "integer",
    "end": "integer",
    "confidence": "float",
}


def serialize_evidence(entry: Entry) -> dict[Path, dict[str, Any]]:
    """The evidence of each scalar of the output value. Pages, and the lines of each page, count from 1."""
    if not entry.ok:
        return {}
    line_starts = [0, *(match.end() for match in re.finditer(r"[\n\f]", entry.source))]
    page_starts = [0, *(match.end() for match in re.finditer(r"\f", entry.source))]
    records: dict[Path, dict[str, Any]] = {}
    reordered_lists = _find_reordered_lists(entry)
    for path, evidence in entry.result.evidence.items():
        if entry.review and get_at_path(entry.value, path, ...) != get_at_path(entry.result.value, path):
            continue
        if any(path[:depth] in reordered_lists for depth in range(len(path))):
            continue
        page, line = None, None
        if evidence.start is not None:
            page = evidence.page or 1
            if entry.source != WITHHELD_SOURCE:
                page_start = page_starts[bisect_right(page_starts, evidence.start) - 1]
                line = bisect_right(line_starts, evidence.start) - bisect_right(line_starts, page_start) + 1
        cells = evidence.status, page, line, evidence.start, evidence.end, evidence.confidence
        records[path] = dict(zip(EVIDENCE_TYPES, cells, strict=True))
    for path, value in iter_paths(entry.value) if entry.review else ():
        if not isinstance(value, dict | list | None) and not records.keys() & {path, path[:-1]}:
            records[path] = dict.fromkeys(EVIDENCE_TYPES) | {"status": "corrected"}
    return records


def _find_reordered_lists(entry: Entry) -> set[Path]:
    """The lists that a validator sorted or filtered. Their evidence is indexed as the model wrote them."""
    reordered = set()
    for path, written in iter_paths(load_masked_json(entry.result.accepted or "null")):
        items = get_at_path(entry.result.value, path) if isinstance(written, list) else None
        if isinstance(written, list) and isinstance(items, list):
            before, after = _index_scalars(written), _index_scalars(items)
            # A default or a normalization adds indexes to a scalar, but only a move also removes one.
            shared = before.keys() & after.keys()
            has_moved = any(after[key] - before[key] and before[key] - after[key] for key in shared)
            if has_moved or len(items) != len(written):
                reordered.add(path)
    return reordered


def _index_scalars(items: list[Any]) -> dict[tuple[Path, str], set[int]]:
    """For each field and text of a scalar, the indexes of the items that have it."""
    indexes = defaultdict(set)
    for index, item in enumerate(items):
        for path, value in iter_paths(item):
            if not isinstance(value, dict | list | bool | None):
                indexes[path, str(value)].add(index)
    return indexes
