"""The workflow's entry point for long sources: what one model has read of one source, and what it lacks."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from truecast.core.evidence import Evidence
from truecast.core.json_value import Path, iter_paths
from truecast.core.results import Repair, Result
from truecast.extraction.chunking.chunks import ChunkableSource
from truecast.extraction.chunking.gaps import ListGap, iter_gaps, reject_incomplete
from truecast.extraction.chunking.requests import (
    ChunkRequester,
    ValueRequester,
    find_draft_evidence,
    locate_items,
)
from truecast.extraction.chunking.scope import Scope, get_instructions, is_count_stated, request_scope
from truecast.extraction.exchange import ModelExchange, Response
from truecast.extraction.paths import get_or_absent, set_at_path
from truecast.extraction.request_schema import ModelBinding, ValueSpec
from truecast.extraction.state import ExtractionState
from truecast.extraction.steps import Steps
from truecast.extraction.token_limits import has_reached_max_tokens
from truecast.parsing.draft import Draft
from truecast.verification.claims import get_item_path

if TYPE_CHECKING:
    from truecast.extraction.chunking.oversized import OversizedReader

# New items may reveal records of another shape, which the next pass requests.
_MAX_PASSES = 3
# Each continuation sends the whole source again, so chunks are cheaper for a list that needs more.
_MAX_CONTINUATIONS = 3


class SourceReader:
    """Its steps raise the `ChunkFailure` or `ProviderError` of a chunk that fails."""

    def __init__(self, state: ExtractionState, binding: ModelBinding, request_value: ValueRequester) -> None:
        self._state, self.binding = state, binding
        self._source = ChunkableSource(state.input, state.validation_context.source or "")
        self._requester = ChunkRequester(state, binding, self._source, request_value)
        self._oversized: OversizedReader | None = None
        self._scopes: dict[Path, Scope] = {}
        # For each list, the records that need no further request.
        self._resolved: dict[Path, set[int]] = defaultdict(set)
        self._checked_json: str | None = None

    @property
    def has_chunks(self) -> bool:
        return self._requester.last_response is not None

    def create_sibling(self) -> SourceReader:
        """A reader for an independent reading of the same source."""
        self._state.input = self._source.input
        sibling = SourceReader(self._state, self.binding, self._requester.request_value)
        sibling._scopes = dict(self._scopes)
        return sibling

    def read_in_chunks(self, spec: ValueSpec, size: int | None = None) -> Steps[Response | None]:
        """Read the whole source in chunks of at most `size` characters. None if it cannot be split."""
        from truecast.extraction.chunking.oversized import OversizedReader

        if not (reader := OversizedReader(self._requester, spec, size)).can_split:
            return None
        self._oversized = reader
        response = yield from reader.read_value()
        self._scopes |= reader.scopes
        return response

    def estimate_chunk_size(self, exchange: ModelExchange) -> int | None:
        """For a truncated reply that is not worth continuing, the characters of source that it covered."""
        if exchange.reply.stop != "cut" or exchange.draft.open_list is None:
            return None
        draft, spans = replace(exchange.draft, coercion=None), self._source.lines.spans
        for gap in self._find_gaps(exchange.spec, draft, self._get_evidence(exchange.spec, draft)):
            if len(gap.records) > _MAX_CONTINUATIONS * gap.item_count or not has_reached_max_tokens(exchange):
                records = gap.coverage.records
                return (
                    (spans[records[-1]][1] - spans[records[0]][0]) * gap.item_count // len(records) * 3 // 4
                )
        return None

    def complete_lists(
        self, spec: ValueSpec, response: Response, result: Result[Any] | None
    ) -> Steps[tuple[Response, list[ListGap]]]:
        """Return `response` with the items that it lacked, and the gaps that remain.

        `result` is the outcome of validating `response`, if it has been validated.
        """
        if result and result.accepted:
            self._checked_json, evidence = result.accepted, result.evidence
            gaps = self._find_result_gaps(spec, result)
        elif response.draft.error is None:
            evidence = self._get_evidence(spec, response.draft)
            gaps = self._find_gaps(spec, response.draft, evidence)
        else:
            return response, []
        attempted: dict[Path, set[int]] = defaultdict(set)
        for _ in range(_MAX_PASSES if gaps else 0):
            data, changes = response.draft.data, list[Repair]()
            for gap in gaps:
                if not attempted[gap.path].issuperset(gap.records):
                    attempted[gap.path].update(gap.records)
                    data = yield from self._complete_list(spec, gap, data, evidence, changes)
            if changes:
                response = self._requester.create_response(spec, data, response, changes)
                evidence = self._get_evidence(spec, response.draft)
                gaps = self._find_gaps(spec, response.draft, evidence)
            if not (gaps := self._remove_resolved(gaps)) or not changes:
                break
        return response, gaps

    def reject_incomplete(self, result: Result[Any], gaps: list[ListGap]) -> Result[Any]:
        self._checked_json = result.accepted
        return reject_incomplete(result, self._source, gaps)

    def recheck_result(self, spec: ValueSpec, result: Result[Any]) -> Result[Any]:
        """Verification may have removed an item, and left its record uncovered."""
        if not result.ok or result.accepted == self._checked_json:
            return result
        return reject_incomplete(result, self._source, self._find_result_gaps(spec, result))

    def focus_input(self, response: Response, paths: Iterable[Path]) -> Steps[None]:
        """If the source does not fit, let the next requests send only the passages about `paths`."""
        if self._oversized is None:
            return
        from truecast.extraction.chunking.passages import PassageSearch

        queries = []
        for path in paths:
            item = get_or_absent(response.draft.data, get_item_path(path) or path)
            values = [value for _, value in iter_paths(item) if isinstance(value, str | int | float)]
            queries.append(" ".join(map(str, [*values, *(step for step in path if isinstance(step, str))])))
        if queries:
            search = PassageSearch(self._requester, self._oversized.region, self._oversized.size)
            if chunk := (yield from search.select_passages(queries)):
                self._state.input = self._source.create_input(chunk)

    def _complete_list(
        self,
        spec: ValueSpec,
        gap: ListGap,
        data: Any,
        evidence: Mapping[Path, Evidence],
        changes: list[Repair],
    ) -> Steps[Any]:
        from truecast.extraction.chunking.list_completion import ListCompletion

        if gap.path not in self._scopes:
            self._scopes[gap.path] = yield from self._determine_scope(spec, gap)
        scope = self._scopes[gap.path]
        if gap.is_nested or self._source.input.has_media or scope == "selection":
            self._resolved[gap.path].update(() if scope == "all" else gap.records)
            return data
        items = locate_items(get_or_absent(data, gap.path), gap.path, evidence)
        completion = ListCompletion(self._requester, gap, items, is_filter=scope == "filter")
        before = completion.get_items()
        reply_sizes = self._oversized.reply_sizes if self._oversized else {}
        yield from completion.request_records(spec, reply_sizes.get(gap.path, len(items)))
        self._resolved[gap.path] |= completion.resolved
        if (merged := completion.get_items()) == before:
            return data
        changes.append(
            Repair("continued", gap.path, f"{len(merged) - len(items)} more items after {len(items)}")
        )
        return set_at_path(data, gap.path, merged)

    def _determine_scope(self, spec: ValueSpec, gap: ListGap) -> Steps[Scope]:
        """A model that stopped early may call its answer a selection, so that claim needs corroboration."""
        context, count = gap.get_context(self._source, with_ending=True), gap.item_count
        records = [self._source.lines.spans[line] for line in gap.records]
        scope = yield from request_scope(self._requester, spec, gap.path, records, context)
        if scope is None:
            return "selection" if is_count_stated(self._requester, gap.node, count) else "all"
        if scope != "selection":
            return scope
        is_prefix = min(gap.records) > gap.coverage.records[count - 1]
        is_scattered = not is_prefix and count <= len(gap.records)
        is_stated = is_count_stated(self._requester, gap.node, count, context)
        is_superlative = count == 1 and bool(get_instructions(self._requester, gap.node))
        return "selection" if is_superlative or is_scattered or is_stated else "all"

    def _get_evidence(self, spec: ValueSpec, draft: Draft) -> Mapping[Path, Evidence]:
        if self._state.config.verify == "off":
            return {}
        return find_draft_evidence(spec, draft, self._state.validation_context)

    def _find_result_gaps(self, spec: ValueSpec, result: Result[Any]) -> list[ListGap]:
        if self._state.config.verify == "off" or "[" not in (accepted := result.accepted or ""):
            return []

        def get_nodes() -> Any:
            coercion = spec.parse_pipeline.load_accepted(accepted)
            return coercion.data, coercion

        return self._remove_resolved(iter_gaps(self._source, result.evidence, get_nodes))

    def _find_gaps(self, spec: ValueSpec, draft: Draft, evidence: Mapping[Path, Evidence]) -> list[ListGap]:
        gaps = iter_gaps(self._source, evidence, lambda: (draft.data, spec.resolve_nodes(draft)))
        return self._remove_resolved(gaps)

    def _remove_resolved(self, gaps: Iterable[ListGap]) -> list[ListGap]:
        remaining = []
        for gap in gaps:
            records = {line: own for line, own in gap.records.items() if line not in self._resolved[gap.path]}
            if records and self._scopes.get(gap.path) != "selection":
                remaining.append(replace(gap, records=records))
        return remaining
