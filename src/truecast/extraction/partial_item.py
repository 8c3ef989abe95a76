"""The list item that was partly written when a reply was truncated. The next reply must complete it."""

import re
from dataclasses import dataclass
from typing import Any

from truecast.core.json_value import JsonValue, Path, dump_json, iter_paths
from truecast.extraction.conversions import convert_to_decimal
from truecast.extraction.exchange import ModelExchange
from truecast.extraction.list_overlap import normalize_item
from truecast.extraction.paths import ABSENT, get_or_absent, set_at_path
from truecast.parsing.pipeline import ParsePipeline
from truecast.syntax.grammar import JsonSyntaxError

# A model words a longer string differently each time, so it does not identify an item.
_MAX_IDENTIFYING_WORDS = 5


@dataclass(frozen=True, slots=True)
class PartialItem:
    # The scalars that were complete, by their path in the item.
    complete_scalars: dict[Path, JsonValue]
    # The start of the string or number that was open, by its path in the item.
    prefixes: dict[Path, str]
    # What was written of an object, or None for any other item.
    members: JsonValue

    def is_completed_by(self, item: JsonValue) -> bool:
        return all(
            (value := get_or_absent(item, path)) is not ABSENT
            and normalize_item(value) == normalize_item(scalar)
            for path, scalar in self.complete_scalars.items()
        ) and all(_has_prefix(get_or_absent(item, path), prefix) for path, prefix in self.prefixes.items())


def find_partial_item(exchange: ModelExchange) -> PartialItem | None:
    """Return the partial item of the open list of `exchange.draft`, if anything in it identifies it."""
    draft, text, pipeline = exchange.draft, exchange.reply.text, exchange.spec.parse_pipeline
    if draft.open_list is None or not isinstance(items := get_or_absent(draft.data, draft.open_list), list):
        return None
    tree, truncation_path = _scan_reply(text, pipeline)
    depth = next((depth for depth, segment in enumerate(truncation_path) if isinstance(segment, int)), None)
    if depth is None or re.search(
        r"(?:\.\.\.|…)\s*[,\]]", text
    ):  # An item after an ellipsis is not the next.
        return None
    reply_path = truncation_path[: depth + 1]
    written = get_or_absent(tree, reply_path)
    item_path = (*draft.open_list, len(items))
    coerced = pipeline.create_draft(
        set_at_path(draft.data, item_path, None if written is ABSENT else written)
    )
    nodes = coerced.coercion or exchange.spec.resolve_nodes(coerced)
    complete_scalars = {
        path: scalar
        for path, scalar in _get_scalars(get_or_absent(coerced.data, item_path)).items()
        if (node := nodes.get_node(item_path + path)) and node.is_valid(scalar)
    }
    # A terminator makes the scanner emit the open scalar, which is only ever used as a prefix.
    terminated = [
        _get_scalars(get_or_absent(_scan_reply(text + end, pipeline)[0], reply_path)) for end in ('",', ",")
    ]
    known_paths = _get_scalars(written).keys()
    prefixes = {
        path: _format_scalar(scalar)
        for scalars in terminated
        for path, scalar in scalars.items()
        if path not in known_paths
        and (node := nodes.get_declared_node(item_path + path))
        and _is_written_verbatim(scalar, {option.kind for option in node.options})
    }
    if not (complete_scalars or prefixes):
        return None
    members: JsonValue = written
    for path, prefix in prefixes.items():
        members = set_at_path(members, path, f"{prefix}…")
    return PartialItem(complete_scalars, prefixes, members if isinstance(members, dict) else None)


def _scan_reply(text: str, pipeline: ParsePipeline[Any]) -> tuple[JsonValue, Path]:
    """Return the tree of the truncated value in `text`, and the path at which it is truncated."""
    # The scanner is slow to import, and a clean reply does not need it.
    from truecast.parsing.candidates import collect_candidates
    from truecast.syntax.reply_text import ReplyText

    try:
        candidates = collect_candidates(ReplyText(text, pipeline.limits), pipeline.compiled_schema)
    except JsonSyntaxError:
        return None, ()
    return next(((c.tree, c.truncation_path or ()) for c in candidates if c.is_truncated), (None, ()))


def _get_scalars(item: JsonValue) -> dict[Path, JsonValue]:
    return {
        path: value
        for path, value in iter_paths(item)
        if convert_to_decimal(value) is not None
        or (isinstance(value, str) and 0 < len(value.split()) <= _MAX_IDENTIFYING_WORDS)
    }


def _is_written_verbatim(scalar: JsonValue, kinds: set[str]) -> bool:
    """Return whether coercion leaves the start of the completed scalar as it is."""
    if isinstance(scalar, str):
        return "string" in kinds and type(scalar) is str
    return not kinds.isdisjoint({"integer", "number", "decimal"})


def _has_prefix(value: JsonValue, prefix: str) -> bool:
    if value is ABSENT:
        return False
    return _format_scalar(value).casefold().startswith(prefix.casefold()) or (
        convert_to_decimal(value) is not None and convert_to_decimal(value) == convert_to_decimal(prefix)
    )


def _format_scalar(scalar: JsonValue) -> str:
    return scalar if isinstance(scalar, str) else dump_json(scalar).strip('"')
