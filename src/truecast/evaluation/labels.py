"""Labelled rows, and their validation against the schema before any model call."""

from collections.abc import Iterable, Mapping
from dataclasses import is_dataclass
from datetime import date
from decimal import Decimal
from os import PathLike
from typing import Any, NamedTuple

from pydantic import BaseModel
from pydantic_core import PydanticSerializationError

from truecast.core.errors import Issue, ReplyError, SchemaError, sanitize_text
from truecast.core.json_value import NumberLiteral
from truecast.core.results import to_json_data
from truecast.parsing.pipeline import ParserOptions, get_parse_pipeline
from truecast.runtime.inputs import parse_input
from truecast.runtime.pipeline import ExtractionPipeline
from truecast.storage.errors import BatchError

_MAX_ERRORS_SHOWN = 10


class Label(NamedTuple):
    """`expected` is an instance of the schema, plain data, or None if the source holds no answer."""

    id: Any
    source: Any
    expected: Any


# (source, expected), (id, source, expected), or a mapping with `text`, `expected` and optionally `id`.
type LabelRows = Iterable[tuple[Any, Any] | tuple[Any, Any, Any] | Mapping[str, Any]]


def collect_labels(rows: LabelRows) -> list[Label]:
    """Return a label with a text source for each of `rows`."""
    if isinstance(rows, str | bytes | PathLike | Mapping) or hasattr(rows, "columns"):
        raise TypeError(
            f"rows must be (source, expected) pairs, not a {type(rows).__name__}; "
            "use truecast.evaluation.read_labels for a file"
        )
    if not (labels := [_unpack_row(position, row) for position, row in enumerate(rows, 1)]):
        raise BatchError("there are no labelled rows")
    return labels


def _unpack_row(position: int, row: Any) -> Label:
    match row:
        case [source, expected]:
            row_id = position
        case [row_id, source, expected]:
            pass
        case {"text": source, "expected": expected}:
            row_id = row.get("id", position)
        case _:
            raise TypeError(f"row {position} is not (source, expected) or (id, source, expected)")
    try:
        parsed = parse_input(source)
    except SchemaError as error:
        raise BatchError(f"row {position}: {error}") from None
    parts = [part for message in parsed.messages for part in message.parts]
    if parsed.system or len(parts) != 1 or not isinstance(parts[0], str):
        raise BatchError(f"row {position}: the source must be one text, not an image, a PDF or a chat")
    return Label(row_id, parts[0], expected)


def coerce_labels(pipeline: ExtractionPipeline[Any], labels: list[Label], today: date) -> list[Any]:
    """Return each expected value with the schema's types, or raise BatchError for the invalid rows."""
    values, errors = [], []
    for position, label in enumerate(labels, 1):
        try:
            values.append(_coerce_label(pipeline, label, today))
        except ReplyError as error:
            row_id = "" if label.id == position else f" (id {sanitize_text(str(label.id), 60)})"
            errors.append(f"row {position}{row_id}: {'; '.join(map(str, error.issues[:3])) or error.message}")
    if errors:
        summary = f"{len(errors):,} of {len(labels):,} labels are invalid:"
        raise BatchError("\n  ".join([summary, *errors[:_MAX_ERRORS_SHOWN]]))
    return values


def _coerce_label(pipeline: ExtractionPipeline[Any], label: Label, today: date) -> Any:
    if not label.source.strip():
        raise ReplyError("invalid", "the source is empty")
    # An instance's validators have already run.
    if label.expected is None or _is_instance(label.expected, pipeline.schema):
        return label.expected
    options = pipeline.config.parse_pipeline.options
    # `strict` and `forbid_sensitive` apply to replies, not to labels.
    label_options = ParserOptions(locale=options.get("locale"), day_first=options.get("day_first"))
    parser = get_parse_pipeline(pipeline.schema, **label_options)
    context = parser.create_validation_context(pipeline.context, label.source, today)
    result = parser.validate_and_verify(parser.create_draft(_to_json_value(label.expected)), context)
    # A misspelled key would otherwise make the expected value null.
    if unknown := [repair for repair in result.repairs if repair.kind == "unknown_key"]:
        issues = [Issue(repair.path, "is not a field of the schema") for repair in unknown]
        raise ReplyError("invalid", "unknown keys", issues)
    return result.unwrap() if result.candidate is None else result.candidate


def _is_instance(expected: Any, schema: Any) -> bool:
    if isinstance(expected, list) and getattr(schema, "__origin__", None) is list:
        return bool(expected) and all(_is_instance(item, schema.__args__[0]) for item in expected)
    return (isinstance(expected, BaseModel) or is_dataclass(expected)) and type(expected) is schema


def _to_json_value(value: Any) -> Any:
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        return {key: _to_json_value(member) for key, member in value.items()}
    if isinstance(value, list):
        return list(map(_to_json_value, value))
    if isinstance(value, Decimal):
        return NumberLiteral(f"{value:f}")  # As a string, it would be read in the extractor's locale.
    if isinstance(value, NumberLiteral) or type(value) in (str, int, bool):
        return value
    try:
        return to_json_data(value)
    except PydanticSerializationError:
        raise ReplyError("invalid", f"a {type(value).__name__} is not JSON data") from None
