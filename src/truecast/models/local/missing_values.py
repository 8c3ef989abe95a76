"""The meaning of a null that only the grammar allows: a missing field, or a source without an answer."""

import json
from collections.abc import Iterator

from truecast.coercion.scalars import is_null_word
from truecast.core.json_value import JsonValue, Path
from truecast.core.messages import TokenLogprobs
from truecast.models.local.answer_schema import AnswerSchema, is_constant, is_list
from truecast.schema.decoding import select_container_type
from truecast.schema.rewriting import ABSENT_MARKER, ENVELOPE_KEY
from truecast.schema.unions import BranchSelector
from truecast.schema.wire import WireField
from truecast.syntax.scalar_spans import find_scalar_spans


def resolve_nulls(tokens: TokenLogprobs, answer: AnswerSchema, source: str) -> TokenLogprobs:
    """Rewrite a complete reply of the grammar to the way in which the request's schema states absence."""
    text = "".join(token for token, _ in tokens)
    try:
        document = json.loads(text)
    except ValueError, RecursionError:  # It exceeds a limit of the parser, which the core reports.
        return tokens
    if _has_no_answer(document, answer, source):
        return ((json.dumps(({} if answer.is_bare else document) | {ENVELOPE_KEY: None}), 0.0),)
    if not (paths := list(_find_missing_paths(document, answer.root, (), BranchSelector()))):
        return tokens
    deleted = _locate_members(text, paths)
    remaining, offset = [], 0
    for token, logprob in tokens:
        if kept := "".join(char for index, char in enumerate(token, offset) if index not in deleted):
            remaining.append((kept, logprob))
        offset += len(token)
    return tuple(remaining)


def _has_no_answer(document: JsonValue, answer: AnswerSchema, source: str) -> bool:
    """Whether required fields are empty and none is stated. One empty field among values is only missing."""
    if answer.record is None or not (members := document if answer.is_bare else document[ENVELOPE_KEY]):
        return False
    fields = {key: field for key, field in answer.record.fields.items() if not is_constant(field)}
    required = {key for key, field in fields.items() if not (field.is_nullable or is_list(field))}
    filled = {key for key in fields if _has_data(members[key], source)}
    if any(not _is_default_guess(members[key], fields[key], source) for key in required & filled):
        return False
    # A zero is the model's placeholder for a number, but only beside a field that is certainly empty.
    zeros = {key for key in required & filled if members[key] == 0 and members[key] is not False}
    empty = required - filled
    return len(empty) > 1 or bool(empty and (zeros or not filled))


def _has_data(value: JsonValue, source: str) -> bool:
    if isinstance(value, dict | list):
        children = value.values() if isinstance(value, dict) else value
        return any(_has_data(child, source) for child in children)
    if is_null_word(value):
        return bool(value) and _is_in_source(value, source)
    return value is not None and value != ABSENT_MARKER


def _is_default_guess(value: JsonValue, field: WireField, source: str) -> bool:
    """Whether `value` is a zero, a boolean or an enum value, which the model also writes for "hello?"."""
    is_choice = isinstance(value, bool) or any(value in option.values for option in field.options)
    return (is_choice or value == 0) and not _is_in_source(value, source)


def _is_in_source(value: JsonValue, source: str) -> bool:
    return str(value).casefold() in source.casefold()


def _find_missing_paths(
    value: JsonValue, field: WireField | None, path: Path, selector: BranchSelector
) -> Iterator[Path]:
    """Yield the null properties that are not nullable. The request's schema makes optional ones nullable."""
    if isinstance(value, dict | list) and (container := select_container_type(selector, field, value)):
        for step, child in value.items() if isinstance(value, dict) else enumerate(value):
            if child is None and step in container.fields and not container.fields[step].is_nullable:
                yield (*path, step)
            yield from _find_missing_paths(child, container.get_field(step), (*path, step), selector)


def _locate_members(text: str, paths: list[Path]) -> set[int]:
    """Return the offsets of the members at `paths`, each with one adjacent separator."""
    spans, offsets = find_scalar_spans(text), set[int]()
    for path in paths:
        value_start, end = spans[path]
        start = value_start - len(json.dumps(path[-1], ensure_ascii=False) + ": ")
        if text[start - 1] == " " and start - 1 not in offsets:
            start -= len(", ")
        elif text[end] == ",":
            end += len(", ")
        offsets.update(range(start, end))
    return offsets
