"""Completing a truncated reply.

A truncated list is continued in rounds. Each round is a new conversation that starts with the last complete
item, unless the model can resume its own reply. If no list item is complete, `max_tokens` is increased once.
No request is sent that is certain to be truncated again.
"""

from dataclasses import replace
from typing import Any, Protocol

from truecast.core.errors import ProviderError, ReplyError
from truecast.core.json_value import JsonValue, Path, dump_json, format_path
from truecast.core.results import Repair, Result
from truecast.extraction import prompts
from truecast.extraction.correction import check_replacement
from truecast.extraction.exchange import ModelExchange, Response
from truecast.extraction.list_overlap import has_repetition_loop, join_lists
from truecast.extraction.partial_item import find_partial_item
from truecast.extraction.paths import ABSENT, get_or_absent, set_at_path
from truecast.extraction.remaining_schema import build_remaining_schema, build_trailing_schema
from truecast.extraction.request_schema import ValueSpec, create_subschema_pipeline
from truecast.extraction.state import ExtractionState
from truecast.extraction.steps import EmitPreview, Steps
from truecast.extraction.token_limits import get_increased_max_tokens, has_reached_max_tokens
from truecast.extraction.transport import send_request
from truecast.parsing.draft import Draft


class ValueRequester(Protocol):
    """`workflow.request_value`, bound to an extraction and a model."""

    def __call__(self, spec: ValueSpec, *, max_tokens: int | None) -> Steps[tuple[Response, Result[Any]]]: ...


def complete_response(
    state: ExtractionState, exchange: ModelExchange, request_value: ValueRequester
) -> Steps[Response]:
    """Return the response that `exchange` begins, with further requests if its reply is truncated."""
    first = exchange
    if not _has_open_items(first.draft):
        exchange = yield from _repeat_with_more_tokens(state, exchange)
    draft = exchange.draft
    if (
        exchange.binding.profile.resumes
        and has_reached_max_tokens(exchange)
        and draft.error
        and draft.error.items
    ):
        response = yield from _resume_reply(state, exchange)
    elif _has_open_items(draft):
        response = yield from _ListContinuation(state, exchange).request_remainder(request_value)
    else:
        response = Response(exchange, is_single_reply=exchange.reply.stop == "complete")
    if exchange is first or response.draft.error is not None:
        return response
    list_path = first.draft.open_list or ()
    partial_item = find_partial_item(first)
    if partial_item and not partial_item.is_completed_by(get_or_absent(response.draft.data, (*list_path, 0))):
        return Response(first, is_single_reply=False)
    return check_replacement(state, first.draft, (), response) or Response(first, is_single_reply=False)


def _has_open_items(draft: Draft) -> bool:
    return draft.open_list is not None and get_or_absent(draft.data, draft.open_list) not in (ABSENT, [])


def _repeat_with_more_tokens(state: ExtractionState, exchange: ModelExchange) -> Steps[ModelExchange]:
    """Repeat `exchange` with a higher `max_tokens` if that can help. Otherwise, return it."""
    if max_tokens := get_increased_max_tokens(state, exchange):
        try:
            return (
                yield from send_request(
                    state, exchange.binding, exchange.spec, "reask", max_tokens=max_tokens
                )
            )
        except ProviderError as error:
            if error.kind not in ("bad_request", "too_long"):  # These mean that `max_tokens` is too high.
                raise
    return exchange


def _resume_reply(state: ExtractionState, exchange: ModelExchange) -> Steps[Response]:
    """Extend the truncated reply itself, so that no overlap needs to be matched."""
    change = Repair("continued", exchange.draft.open_list or (), "resumed at the truncation point")
    while has_reached_max_tokens(exchange) and state.budget_tracker.allows_call():
        draft = exchange.draft
        if draft.open_list is not None and has_repetition_loop(get_or_absent(draft.data, draft.open_list)):
            break
        exchange = yield from send_request(
            state,
            exchange.binding,
            exchange.spec,
            "continue",
            previous=exchange,
            max_tokens=exchange.request.max_tokens,
        )
        if exchange.draft.data in (None, draft.data):
            break
        if exchange.spec.is_root:
            yield EmitPreview(dump_json(exchange.draft.data))
    return Response(exchange, is_single_reply=False, changes=(change,))


class _ListContinuation:
    """Requests the remainder of a value that was truncated inside a list.

    The private methods raise `ReplyError` if the value cannot be completed.
    """

    def __init__(self, state: ExtractionState, first: ModelExchange) -> None:
        self.state, self.spec = state, first.spec
        self.first = self.last = first
        self.data = first.draft.data
        # The list that is being continued.
        self.path = first.draft.open_list or ()
        self.repairs = list(first.draft.repairs)
        self.changes: list[Repair] = []
        self.partial_item = find_partial_item(first)

    def request_remainder(self, request_value: ValueRequester) -> Steps[Response]:
        try:
            while not (yield from self._request_round()):
                if self.spec.is_root:
                    yield EmitPreview(dump_json(self.data))
            self._check_declared_counts()
            yield from self._request_trailing_fields(request_value)
        except ReplyError as error:
            is_refusal = error.kind == "refused"
            draft = Draft(error=error) if is_refusal else Draft(self.data, self.repairs, error)
            error.__traceback__ = None  # Its frames reference the unredacted reply.
        else:
            draft = self.spec.parse_pipeline.create_merged_draft(self.data, self.repairs)
        return Response(self.first, draft, is_single_reply=False, changes=tuple(self.changes))

    def _request_round(self) -> Steps[bool]:
        """Request and merge the next items. Return whether the reply was complete."""
        items = get_or_absent(self.data, self.path)
        if has_repetition_loop(items):
            raise self._create_error("the model is in a repetition loop")
        if not self.state.budget_tracker.allows_call():
            raise self._create_error("the budget was exhausted before it was complete")
        schema = build_remaining_schema(self.spec.request_schema, self.data, self.path)
        partial_members = self.partial_item.members if self.partial_item else None
        prompt = prompts.format_continuation_prompt(self.path, items, partial_members)
        exchange = yield from send_request(
            self.state,
            self.first.binding,
            ValueSpec(self.spec.request_schema.replace_schema(schema), self.spec.parse_pipeline, prompt),
            "continue",
            max_tokens=self.first.request.max_tokens,
            reply_parser=self._parse_round,
        )
        self._merge_round(exchange, items)
        return exchange.draft.error is None

    def _parse_round(self, exchange: ModelExchange) -> Draft:
        """Parse a continuation. An error has no data unless the list can be merged."""
        draft = self._parse_object_or_list(exchange)
        kind = draft.error.kind if draft.error else None
        has_list = isinstance(get_or_absent(draft.data, self.path), list)
        if kind == "refused" or (has_list and kind in (None, "truncated")):
            return draft
        return Draft(error=self._create_error("the model did not continue it"))

    def _parse_object_or_list(self, exchange: ModelExchange) -> Draft:
        """Parse a reply into the shape of the entire value, even if it contains only the list."""
        draft = exchange.parse_draft(self.spec.parse_pipeline)
        if not self.path or isinstance(get_or_absent(draft.data, self.path), list):
            return draft
        node = self.spec.request_schema.resolve_nodes(self.data).get_declared_node(self.path)
        schema = node.to_json_schema() if node else {}
        draft = exchange.parse_draft(create_subschema_pipeline(schema, self.spec.parse_pipeline))
        open_list = None if draft.open_list is None else self.path
        return replace(draft, data=set_at_path({}, self.path, draft.data), open_list=open_list)

    def _merge_round(self, exchange: ModelExchange, items: list[JsonValue]) -> None:
        draft, path = exchange.draft, self.path
        continuation = get_or_absent(draft.data, path)
        if draft.error and not isinstance(continuation, list):
            raise draft.error
        if (joined := join_lists(items, continuation, is_final=draft.open_list != path)) is None:
            raise self._create_error("the continuation has no unique overlap with its last item")
        data = set_at_path(self.data, path, joined)
        data_with_new_fields = _add_new_fields(data, draft.data, path)
        next_path = draft.open_list or ()
        opens_next_list = (
            _has_open_items(draft)
            and get_or_absent(self.data, next_path) is ABSENT
            and get_or_absent(data_with_new_fields, next_path) is not ABSENT
        )
        is_list_closed = draft.error is None or opens_next_list
        # A model may repeat the last item and close the list although the source has more items.
        if len(joined) == len(items) and not (is_list_closed and self._may_list_have_ended()):
            raise self._create_error("the continuation added no items")
        if self.partial_item and not self.partial_item.is_completed_by(get_or_absent(joined, (len(items),))):
            raise self._create_error("the continuation omits the item that was partly written")
        self.last = exchange
        # A field that follows the list may itself be truncated.
        self.data = data_with_new_fields if is_list_closed or draft.open_list == path else data
        self.partial_item = (
            find_partial_item(exchange) if opens_next_list or draft.open_list == path else None
        )
        self.path = next_path if opens_next_list else path
        self.repairs += draft.repairs
        self.changes.append(
            Repair("continued", path, f"{len(joined) - len(items)} more items after {len(items)}")
        )

    def _may_list_have_ended(self) -> bool:
        """Return whether the last reply was truncated after the list, or exactly at the end of an item."""
        exchange = self.last
        if exchange.draft.open_list != self.path:
            return True
        text = exchange.reply.text.rstrip()
        if (
            exchange.reply.stop == "complete"
            or exchange.binding.profile.invents
            or not text.endswith(("}", "]", '"'))
        ):
            return False
        shortened = self._parse_object_or_list(
            replace(exchange, reply=replace(exchange.reply, text=text[:-1]))
        )
        return bool(get_or_absent(shortened.data, self.path) != get_or_absent(exchange.draft.data, self.path))

    def _check_declared_counts(self) -> None:
        for path, count in self.first.draft.counts.items():
            if isinstance(items := get_or_absent(self.data, path), list) and len(items) != count:
                raise self._create_error(f"{format_path(path)} has {len(items)} items but declares {count}")

    def _request_trailing_fields(self, request_value: ValueRequester) -> Steps[None]:
        """Request the absent fields if the last reply had only the list, so that none is lost."""
        path, last_data = self.path, self.last.draft.data
        if any(len(get_or_absent(last_data, path[:depth])) != 1 for depth in range(len(path))):
            return
        if (schema := build_trailing_schema(self.spec.request_schema, self.data, path)) is None:
            return
        if not self.state.budget_tracker.allows_call():
            raise self._create_error("the budget was exhausted before the remaining fields were requested")
        spec = self.spec.select_subschema(schema, prompts.format_trailing_fields_prompt(path))
        response, result = yield from request_value(spec, max_tokens=self.last.request.max_tokens)
        if not (result.ok or response.draft.declined):
            raise self._create_error("the request for the remaining fields failed")
        self.data = _add_new_fields(self.data, response.draft.data, path)
        self.repairs += response.draft.repairs

    def _create_error(self, reason: str) -> ReplyError:
        message = f"the list {format_path(self.path)} was truncated, and {reason}"
        return ReplyError("truncated", message, items=get_or_absent(self.data, self.path))


def _add_new_fields(data: JsonValue, continuation: JsonValue, list_path: Path) -> JsonValue:
    """Return `data` with the fields that only `continuation` has, in each ancestor object of `list_path`."""
    for path in (list_path[:depth] for depth in range(len(list_path))):
        old, new = get_or_absent(data, path), get_or_absent(continuation, path)
        if isinstance(old, dict) and isinstance(new, dict):
            data = set_at_path(data, path, old | {key: value for key, value in new.items() if key not in old})
    return data
