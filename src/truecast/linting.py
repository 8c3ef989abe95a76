"""Static checks of a schema, without a model call."""

import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from math import ceil
from operator import itemgetter
from typing import Any, Literal

from truecast.coercion.compiled_schema import CompiledSchema
from truecast.core.json_value import JsonSchema, Path, format_path
from truecast.schema import extensions
from truecast.schema.codec import SchemaCodec
from truecast.schema.constraints import format_literal
from truecast.schema.dialects import DIALECTS, UnsupportedSchemaError
from truecast.schema.rendering import render_instructions
from truecast.schema.wire import WireField, WireType, build_wire_graph, list_types

MAX_LEVELS = 3
MAX_FIELDS_PER_OBJECT = 20
MAX_FIELDS = 50
MAX_TOKENS = 1500

_SPLIT_ADVICE = f"fill it in several calls with Extractor(split={MAX_FIELDS_PER_OBJECT})."

# These patterns match a key that was converted to space-separated lowercase words.
_DATE_NAME = (
    r"\b(date|datetime|deadline|timestamp|birthday|dob)$|^date (of|from|to)\b|(ed|due) (at|on)$"
    "|(날짜|일자|일시|기한|(생|월|마감|배송|주문|시작|종료|발행|납기)일)$"
)
_AMOUNT_NAME = (
    r"\b(amount|price|cost|total|subtotal|fee|tax|salary|balance|budget|revenue)s?$"
    "|(금액|가격|단가|합계|총액|비용|요금|급여|잔액)$"
)


@dataclass(frozen=True, slots=True)
class Finding:
    """A problem or a note about a schema, with advice. In `path`, "*" means any item or key."""

    code: str
    path: Path
    message: str
    advice: str
    level: Literal["warning", "note"] = "warning"

    def __str__(self) -> str:
        return f"{self.level}: {format_path(self.path)}: {self.message} {self.advice} [{self.code}]"


def lint(schema: Any) -> list[Finding]:
    """Return what makes `schema` hard for a model or a provider: warnings, notes, then the token cost."""
    json_schema = CompiledSchema(schema).json_schema
    root = build_wire_graph(json_schema)
    findings = [*_check_depth(root), *_check_width(root), *_check_dialects(json_schema)]
    for path, field, new_types in _iter_fields(root):
        findings += [*_check_description(path, field), *_check_default(path, field)]
        findings += [finding for wire_type in new_types for finding in _report_rewrite(path, wire_type)]
    return [*sorted(findings, key=lambda finding: finding.level == "note"), _report_token_cost(json_schema)]


def _iter_children(path: Path, wire_type: WireType) -> Iterator[tuple[Path, WireField]]:
    for key, field in wire_type.fields.items():
        yield (*path, int(key) if wire_type.kind == "tuple" else key), field
    if wire_type.rest:
        yield (*path, "*"), wire_type.rest


def _iter_fields(root: WireField) -> Iterator[tuple[Path, WireField, list[WireType]]]:
    """Yield each field once, with its shortest path and its options that were not visited before."""
    visited: set[WireType] = set()
    pending: deque[tuple[Path, WireField]] = deque([((), root)])
    while pending:
        path, field = pending.popleft()
        # All untyped fields share one type, but each gets its own finding.
        new_types = [
            wire_type for wire_type in field.options if wire_type not in visited or wire_type.kind == "any"
        ]
        visited.update(new_types)
        yield path, field, new_types
        pending.extend(child for wire_type in new_types for child in _iter_children(path, wire_type))


def _check_depth(root: WireField) -> Iterator[Finding]:
    max_depths: dict[WireType, tuple[int, Path]] = {}
    for wire_type in list_types(root):
        child_depths = [
            (max_depths[child][0], path + max_depths[child][1])
            for path, field in _iter_children((), wire_type)
            for child in field.options
            if child in max_depths and max_depths[child][0]
        ]
        levels, path = max(child_depths, key=itemgetter(0), default=(0, ()))
        max_depths[wire_type] = levels + (wire_type.kind == "object"), path
    levels, path = max(
        (max_depths[wire_type] for wire_type in root.options), key=itemgetter(0), default=(0, ())
    )
    if levels > MAX_LEVELS:
        message = f"Objects nest {levels} levels deep, and models become unreliable beyond {MAX_LEVELS}."
        yield Finding("too_deep", path, message, f"Flatten it, or {_SPLIT_ADVICE}")


def _check_width(root: WireField) -> Iterator[Finding]:
    advice = f"Drop what you do not use, or {_SPLIT_ADVICE}"
    widths = [(path, len(wire_type.fields)) for path, _, types in _iter_fields(root) for wire_type in types]
    for path, width in widths:
        if width > MAX_FIELDS_PER_OBJECT:
            yield Finding("too_wide", path, f"This object has {width} fields.", advice)
    total = sum(width for _, width in widths)
    if total > MAX_FIELDS and not any(path == () and width > MAX_FIELDS_PER_OBJECT for path, width in widths):
        yield Finding("too_wide", (), f"The schema has {total} fields in all.", advice)


def _is_described(node: JsonSchema) -> bool:
    return node.get("description") not in (None, "", node.get(extensions.REQUEST))


def _check_description(path: Path, field: WireField) -> Iterator[Finding]:
    key = next((step for step in reversed(path) if isinstance(step, str) and step != "*"), "")
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", key).lower().strip()
    # A list's description covers its items, so the list is checked instead of them.
    items = [wire_type.rest for wire_type in field.options if wire_type.kind == "array" and wire_type.rest]
    options = [
        option.json_schema
        for position in (field, *items)
        if position.node
        for option in position.node.options
    ]
    if path and path[-1] != "*" and not any(map(_is_described, options)):
        kinds = {wire_type.kind for position in (field, *items) for wire_type in position.options}
        is_date = any(option.get("format") in ("date", "date-time", "time") for option in options)
        marks = {keyword for option in options for keyword in option}
        is_date |= extensions.RELATIVE_DATE in marks
        is_amount = bool(marks & {extensions.DECIMAL, extensions.MONEY})
        if is_date or ("string" in kinds and re.search(_DATE_NAME, words)):
            advice = "Say in a description which date is meant."
            yield Finding("undescribed_date", path, "This date has no description.", advice)
        elif is_amount or (kinds & {"number", "integer", "string"} and re.search(_AMOUNT_NAME, words)):
            advice = "Say in a description what it includes, and its unit or currency."
            yield Finding("undescribed_amount", path, "This amount has no description.", advice)


def _check_default(path: Path, field: WireField) -> Iterator[Finding]:
    has_factory = extensions.DEFAULT_FACTORY in field.keywords
    if field.is_optional and (has_factory or field.keywords.get("default") is not None):
        default = "its default" if has_factory else format_literal(field.keywords["default"])[:40]
        message = f"If the model skips this field, {default} looks like a value that it found."
        advice = "Make the field required, or let it be null and apply the default in your own code."
        yield Finding("hiding_default", path, message, advice)


def _report_rewrite(path: Path, wire_type: WireType) -> Iterator[Finding]:
    if wire_type.kind == "object" and wire_type.rest:
        dialect_names = [name for name, dialect in DIALECTS.items() if not dialect.supports_maps]
        construct, replacement, advice = (
            "arbitrary keys",
            "a list of pairs",
            "Name the keys as fields if you know them.",
        )
    elif wire_type.kind == "tuple":
        dialect_names = [name for name, dialect in DIALECTS.items() if not dialect.supports_tuples]
        construct, replacement, advice = (
            "a tuple",
            "an object keyed by position",
            "A class with named fields is clearer.",
        )
    elif wire_type.kind == "any":
        dialect_names = [name for name, dialect in DIALECTS.items() if not dialect.any_value_schemas]
        construct, replacement, advice = "an untyped value", "a scalar or JSON text", "Give it a type."
    else:
        return
    message = (
        f"{', '.join(dialect_names)} cannot express {construct}, "
        f"so truecast requests {replacement} and converts it back."
    )
    yield Finding("rewritten", path, message, advice, "note")


def _check_dialects(schema: JsonSchema) -> Iterator[Finding]:
    for dialect in DIALECTS:
        try:
            SchemaCodec(schema, dialect=dialect, end=True)
        except UnsupportedSchemaError as reason:
            advice = (
                'mode="auto" falls back to a mode that does not enforce it. Simplify it to keep enforcement.'
            )
            yield Finding("unsupported", (), f"{str(reason).replace('the', 'The', 1)}.", advice)


def _report_token_cost(schema: JsonSchema) -> Finding:
    tokens = estimate_tokens(render_instructions(schema))
    message = f"The instructions cost about {tokens:,} tokens in every call (an estimate, with no tokenizer)."
    if tokens > MAX_TOKENS:
        return Finding("tokens", (), message, "Shorten descriptions and long enums, or drop unused fields.")
    return Finding("tokens", (), message, "No action is needed.", "note")


def estimate_tokens(text: str) -> int:
    """Estimate the cl100k token count of `text` by splitting it as that tokenizer does."""
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+", text)
    numbers = re.findall(r"[0-9]{1,3}", text)
    # One punctuation mark before a word joins that word's token.
    marks = re.findall(r"[!-/:-@\[-`{-~]{2,}|[!-/:-@\[-`{-~](?![A-Za-z])|(?<= )[!-/:-@\[-`{-~]|\n", text)
    # Hangul and Han cost more than a token a letter; accented, Greek and Cyrillic letters cost less.
    non_ascii_tokens = sum(1.2 if letter >= "\u0800" else 0.45 for letter in text if not letter.isascii())
    ascii_tokens = sum(ceil(len(word) / 10) for word in words) + sum(ceil(len(mark) / 3) for mark in marks)
    return round(ascii_tokens + len(numbers) + non_ascii_tokens)
