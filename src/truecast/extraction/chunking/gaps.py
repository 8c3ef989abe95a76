"""The lists of a value that leave records of the source uncovered, and the error that reports them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from statistics import median_low
from typing import Any

from truecast.core.errors import Issue, ReplyError
from truecast.core.evidence import Evidence
from truecast.core.json_value import JsonValue, Path, format_path
from truecast.core.results import Result
from truecast.extraction.chunking.chunks import ChunkableSource
from truecast.extraction.chunking.scope import get_max_items
from truecast.extraction.paths import get_or_absent
from truecast.extraction.request_schema import ResolvedNodes
from truecast.extraction.state import ExtractionState
from truecast.localization.text import Span
from truecast.schema.graph import SchemaNode
from truecast.verification.claims import get_item_path
from truecast.verification.coverage import Coverage, group_spans, measure_coverage

_MAX_CONTEXT_LINES = 2
_MAX_CONTEXT_LINE_LENGTH = 400


@dataclass(frozen=True, slots=True)
class ListGap:
    # For a list inside the items of another, each outer index is -1.
    path: Path
    node: SchemaNode
    coverage: Coverage
    # The part of `coverage.uncovered` that is still open.
    records: dict[int, bool]

    @property
    def is_nested(self) -> bool:
        return -1 in self.path

    @property
    def item_count(self) -> int:
        return len(self.coverage.records) - len(self.coverage.uncovered)

    def get_context(self, source: ChunkableSource, *, with_ending: bool) -> list[Span]:
        """The lines around the records: they name the columns, and may state the task."""
        lines, first = source.lines, max(0, self.coverage.records[0] - self.coverage.lead)
        start, end = source.get_message_span(lines.spans[self.coverage.records[0]][0])
        spans = lines.spans[max(0, first - _MAX_CONTEXT_LINES) : first]
        if with_ending:
            after, stop = self.coverage.records[-1] + self.coverage.trail + 1, lines.find_line(end - 1) + 1
            spans += lines.spans[max(after, stop - _MAX_CONTEXT_LINES) : stop]
        spans = [span for span in spans if span[0] >= start and span[1] - span[0] <= _MAX_CONTEXT_LINE_LENGTH]
        return source.get_preamble(max(start, lines.spans[first][0])) + spans


def iter_gaps(
    source: ChunkableSource,
    evidence: Mapping[Path, Evidence],
    get_nodes: Callable[[], tuple[JsonValue, ResolvedNodes]],
) -> Iterator[ListGap]:
    """Yield the outer lists first. `get_nodes` is called only if a list has uncovered records."""
    if not (lists := group_spans(evidence)) or len(source.lines.spans) < 2:
        return
    lines, get_nodes = source.lines, cache(get_nodes)
    key_lines = {
        path: set(lines.find_key_lines(items).values()) for path, items in lists.items() if len(lists) > 1
    }
    field_lines = {
        lines.find_line(own.start)
        for path, own in evidence.items()
        if own.start is not None and not get_item_path(path)
    }
    for path, items in sorted(lists.items(), key=lambda entry: entry[0].count(-1)):
        other_lines = {line for other, own in key_lines.items() if other != path for line in own}
        bounds = source.get_message_span(median_low(spans[0][0] for spans in items.values()))
        coverage = measure_coverage(lines, items, other_lines, field_lines, bounds)
        if coverage is None or not coverage.uncovered:
            continue
        (data, nodes), list_path = get_nodes(), next(iter(items))[:-1]
        node, value = nodes.get_declared_node(list_path), get_or_absent(data, list_path)
        if node is None or (node.get_only_option("array") or node).prefix_items:
            continue
        if isinstance(value, list) and len(value) != get_max_items(node):
            yield ListGap(path, node, coverage, coverage.uncovered)


def reject_incomplete(result: Result[Any], source: ChunkableSource, gaps: Sequence[ListGap]) -> Result[Any]:
    """`result`, or the error `incomplete` if `gaps` has a line that is certainly a record."""
    issues = []
    for gap in gaps:
        if spans := [source.lines.spans[line] for line, is_certain in gap.records.items() if is_certain]:
            count = "1 record" if len(spans) == 1 else f"{len(spans):,} records"
            path = tuple(step for step in gap.path if step != -1)
            issues.append(Issue(path, f"lacks {count} on {source.describe_spans(spans)}", "uncovered"))
    if not issues:
        return result
    message = f"the list {format_path(issues[0].path)} {issues[0].message}"
    return _replace_value(result, ReplyError("incomplete", message, issues))


def recheck_stored(state: ExtractionState, result: Result[Any], stored: Result[Any]) -> Result[Any]:
    """Give the revalidated `result` the coverage outcome of `stored`. No model is called."""
    if state.config.verify == "off" or result.accepted is None:
        return result
    if isinstance(stored.error, ReplyError) and stored.error.kind == "incomplete":
        return _replace_value(result, stored.error)
    # After a scope request, the uncovered records are those that the task does not want.
    if not result.ok or any(attempt.purpose == "scope" for attempt in stored.attempts):
        return result

    def get_nodes() -> tuple[JsonValue, ResolvedNodes]:
        coercion = state.config.parse_pipeline.load_accepted(result.accepted or "null")
        return coercion.data, coercion

    source = ChunkableSource(state.input, state.validation_context.source or "")
    return reject_incomplete(result, source, list(iter_gaps(source, result.evidence, get_nodes)))


def _replace_value(result: Result[Any], error: ReplyError) -> Result[Any]:
    return replace(result, value=None, error=error, candidate=result.value if result.ok else result.candidate)
