"""Reading a source that one request cannot hold: lists from every chunk, and scalars by their evidence."""

from collections.abc import Sequence

from truecast.core.errors import Issue
from truecast.core.json_value import JsonValue, Path, dump_json, format_path
from truecast.core.results import Repair
from truecast.extraction import prompts
from truecast.extraction.chunking.chunk_schema import (
    Fields,
    assemble_value,
    collect_fields,
    create_chunk_spec,
    get_list_option,
    is_scalar,
)
from truecast.extraction.chunking.chunks import Chunk
from truecast.extraction.chunking.overlap import join_items
from truecast.extraction.chunking.passages import MIN_CHUNK_LENGTH, PassageSearch
from truecast.extraction.chunking.requests import (
    MAX_CHUNKS_PER_STEP,
    ChunkAnswer,
    ChunkFailure,
    ChunkRequester,
    LocatedItem,
)
from truecast.extraction.chunking.scope import Scope, get_max_items, is_count_stated, request_scope
from truecast.extraction.exchange import Response
from truecast.extraction.paths import ABSENT
from truecast.extraction.request_schema import ValueSpec
from truecast.extraction.steps import Steps
from truecast.localization.text import Span
from truecast.schema.graph import SchemaNode, build_schema_graph
from truecast.verification.grounding import parse_amount

_MAX_CHUNK_LENGTH = 64_000
# A chunk repeats the end of the previous one, so that a record on the boundary is whole in one of them.
_MAX_OVERLAP_LINES, _MAX_OVERLAP_SHARE = 6, 0.15


class OversizedReader:
    """Splits the longest message of the input. Its methods raise the error of a chunk that fails."""

    def __init__(self, requester: ChunkRequester, spec: ValueSpec, size: int | None = None) -> None:
        self._requester, self._source, self._spec = requester, requester.source, spec
        self._root = build_schema_graph(spec.request_schema.schema)
        self._fields = collect_fields(self._root)
        self._lists = {path: node for path, node in self._fields.items() if get_list_option(node)}
        self.region = max(self._source.message_spans, key=lambda span: span[1] - span[0])
        # The most characters of a chunk. It is halved until the model accepts one.
        self.size = min(size or (self.region[1] - self.region[0]) * 3 // 5, _MAX_CHUNK_LENGTH)
        self.scopes: dict[Path, Scope] = {}
        # For each list, the most items that one reply had.
        self.reply_sizes: dict[Path, int] = {}

    @property
    def can_split(self) -> bool:
        """The values of a map, or of a union of objects, cannot be merged without guessing."""
        is_mergeable = all(path in self._lists or is_scalar(node) for path, node in self._fields.items())
        return is_mergeable and self.size >= MIN_CHUNK_LENGTH and not self._source.input.has_media

    def read_value(self) -> Steps[Response]:
        values: dict[Path, JsonValue] = {}
        # Beside a table, a scalar may be anywhere between its rows. Otherwise only lists need every chunk.
        options = filter(None, map(get_list_option, self._lists.values()))
        fields = self._lists if all(is_scalar(option.item) for option in options) else self._fields
        answers = (yield from self._request_all_chunks(fields)) if fields else []
        remaining = {path: node for path, node in self._fields.items() if path not in fields}
        for path, node in fields.items():
            if path in self._lists:
                values[path] = yield from self._merge_list(path, node, answers)
            elif len(candidates := self._select_scalars(path, node, answers)) == 1:
                values[path] = candidates[0]
            elif candidates:
                remaining[path] = node
        if remaining:
            search = PassageSearch(self._requester, self.region, self.size)
            required = {path for path in remaining if self._is_required(path)}
            values |= yield from search.request_fields(self._spec, remaining, required)
            self.size = search.size
        if (data := assemble_value(self._root, values)) is ABSENT:
            raise ChunkFailure("no_value", "no part of the source has a value")
        assert self._requester.last_response
        base = Response(self._requester.last_response.exchange)
        change = Repair("continued", (), f"read in parts of at most {self.size:,} characters")
        return self._requester.create_response(self._spec, data, base, [change])

    def _is_required(self, path: Path) -> bool:
        node = self._root
        for key in path:
            if "null" in node.json_kinds or key not in node.required:
                return False
            node = node.get_child(key)
        return "null" not in node.json_kinds

    def _request_all_chunks(self, fields: Fields) -> Steps[list[ChunkAnswer]]:
        spec = create_chunk_spec(self._spec, fields, prompts.CHUNK_PROMPT)
        pending, finished = self._source.split_region(self.region, self.size), list[ChunkAnswer]()
        while pending:
            # The first chunk finds a size that the model accepts.
            chunks = list(map(self._create_chunk, pending[: MAX_CHUNKS_PER_STEP if finished else 1]))
            if not (answers := (yield from self._requester.request_chunks(spec, chunks))):
                raise self._requester.create_budget_error(pending)
            rejected = []
            for span, answer in zip(pending, answers, strict=False):
                if answer.is_too_large and span[1] - span[0] >= 2 * MIN_CHUNK_LENGTH:
                    rejected.append(span)
                elif answer.error:
                    raise self._requester.create_failure(answer)
                else:
                    finished.append(answer)
            pending = rejected + pending[len(answers) :]
            if rejected:
                self.size = min(end - start for start, end in rejected) // 2
                regions = Chunk(self._source.text, pending).spans
                pending = [
                    span for region in regions for span in self._source.split_region(region, self.size)
                ]
        return sorted(finished, key=lambda answer: answer.chunk.body[-1][1])

    def _create_chunk(self, span: Span) -> Chunk:
        source, (start, end) = self._source, span
        line, limit = (
            source.lines.find_line(start),
            max(self.region[0], start - _MAX_OVERLAP_SHARE * self.size),
        )
        starts = [low for low, _ in source.lines.spans[max(0, line - _MAX_OVERLAP_LINES) : line + 1]]
        start = min([start, *(low for low in starts if low >= limit)])
        return Chunk(source.text, [(start, end)], source.get_preamble(start) + source.get_table_header(start))

    def _merge_list(self, path: Path, node: SchemaNode, answers: Sequence[ChunkAnswer]) -> Steps[JsonValue]:
        groups = [answer.get_items(path) for answer in answers]
        self.reply_sizes[path] = max(map(len, groups))
        items = join_items(self._source, groups, [answer.chunk for answer in answers])
        records = sorted({self._get_extent(item) for item in items if item.spans})
        if sum(map(bool, groups)) > 1 and records:
            context = self._source.get_preamble(records[0][0]) + self._source.get_table_header(records[0][0])
            scope = yield from request_scope(self._requester, self._spec, path, records, context)
            is_bounded = self.reply_sizes[path] == get_max_items(node)
            is_stated = is_count_stated(self._requester, node, self.reply_sizes[path], context)
            if is_bounded or (scope == "selection" and (is_stated or self.reply_sizes[path] == 1)):
                self.scopes[path] = "selection"
                return (yield from self._select_again(path, node, records, context))
            self.scopes[path] = "filter" if scope == "filter" else "all"
        return [item.value for item in items]

    def _get_extent(self, item: LocatedItem) -> Span:
        """The lines of the values of `item`, without a distant heading."""
        lines = self._source.lines
        key_line = lines.find_key_lines({(): item.spans})[()]
        own = [
            line
            for start, _ in item.spans
            if abs((line := lines.find_line(start)) - key_line) < len(item.spans)
        ]
        return lines.spans[min(own)][0], lines.spans[max(own)][1]

    def _select_again(
        self, path: Path, node: SchemaNode, records: list[Span], context: list[Span]
    ) -> Steps[JsonValue]:
        """Make the selection among the `records` that the chunks selected, in several rounds if necessary."""
        spec = create_chunk_spec(self._spec, {path: node}, "")
        while True:
            groups, length = [list[Span]()], 0
            for start, end in records:
                if (length := length + end - start + 1) > self.size and groups[-1]:
                    groups, length = [*groups, []], end - start
                groups[-1].append((start, end))
            items: list[LocatedItem] = []
            for group in groups:
                chunk = Chunk(self._source.text, group, context)
                if not (answers := (yield from self._requester.request_chunks(spec, [chunk]))):
                    raise self._requester.create_budget_error(records)
                if answers[0].error:
                    raise self._requester.create_failure(answers[0])
                items += answers[0].get_items(path)
            if len(groups) == 1:
                return [item.value for item in items]
            selected = sorted({self._get_extent(item) for item in items if item.spans})
            if not 0 < len(selected) < len(records):
                raise ChunkFailure(
                    "incomplete", f"the candidates for {format_path(path)} do not fit one request"
                )
            records = selected

    def _select_scalars(
        self, path: Path, node: SchemaNode, answers: Sequence[ChunkAnswer]
    ) -> list[JsonValue]:
        """The distinct values of the chunks, or only the supported one. Raises ChunkFailure for several."""
        values: dict[object, JsonValue] = {}
        supported: dict[object, Span] = {}
        for answer in answers:
            if (value := answer.get_value(path)) not in (ABSENT, None, ""):
                amount = parse_amount(value, node.options[0], self._requester.state.validation_context)
                key = " ".join(dump_json(value).casefold().split()) if amount is None else amount
                values.setdefault(key, value)
                own = answer.evidence.get(path)
                if own and own.start is not None and own.end is not None and node.options[0].choices is None:
                    supported.setdefault(key, (own.start, own.end))
        if len(supported) > 1:
            message = (
                f"has {len(supported)} different values, on {self._source.describe_spans(supported.values())}"
            )
            raise ChunkFailure(
                "ambiguous", f"{format_path(path)} {message}", [Issue(path, message, "ambiguous")]
            )
        return [values[key] for key in supported or values]
