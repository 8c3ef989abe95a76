"""JSON Lines: consecutive values, where the schema expects a list of them."""

from dataclasses import replace
from typing import Any

from truecast.coercion.compiled_schema import CompiledSchema
from truecast.coercion.result import CoercionResult
from truecast.core.json_value import JsonValue, Path
from truecast.core.results import RepairKind
from truecast.syntax.candidates import Candidate
from truecast.syntax.grammar import JsonSyntaxError
from truecast.syntax.omission_patterns import match_sequence_continuation

# Malformed input may contain thousands of sequences, and each takes two coercions to classify.
_MAX_SEQUENCES = 100


def join_json_lines(
    text: str, candidates: list[Candidate], compiled_schema: CompiledSchema[Any]
) -> list[Candidate]:
    """Return `candidates`, with each sequence of list items joined into one list."""
    sequences: list[list[Candidate]] = []
    for candidate in candidates:
        if candidate.follows_previous and sequences[-1][-1].error is None:
            sequences[-1].append(candidate)
        else:
            sequences.append([candidate])
    if len(sequences) > _MAX_SEQUENCES:
        return candidates
    return [
        candidate for sequence in sequences for candidate in _join_sequence(text, sequence, compiled_schema)
    ]


def _join_sequence(
    text: str, sequence: list[Candidate], compiled_schema: CompiledSchema[Any]
) -> list[Candidate]:
    first, last = sequence[0], sequence[-1]
    announces_more_items = last.error is None and bool(match_sequence_continuation(text, last.end))
    may_have_more = announces_more_items or (
        first.is_unclosed and type(first.tree) is dict and "array" in compiled_schema.root_node.json_kinds
    )
    if not (len(sequence) > 1 or may_have_more) or not _is_list_item(first.tree, compiled_schema):
        return sequence
    repairs: dict[RepairKind, Path] = {"json_lines": ()}
    for index, candidate in enumerate(sequence):
        for kind, path in candidate.repairs:
            repairs.setdefault(kind, (index, *path))
    joined_list = replace(
        last, start=first.start, tree=[candidate.tree for candidate in sequence], repairs=[*repairs.items()]
    )
    joined_list.comments = {offset: text for item in sequence for offset, text in item.comments.items()}
    if announces_more_items:
        joined_list.error = JsonSyntaxError("truncated", "the reply indicates more list items", last.end)
        joined_list.truncation_path = (len(sequence),)
    elif last.is_truncated:
        joined_list.truncation_path = (len(sequence) - 1,)
    return [joined_list]


def _is_list_item(tree: JsonValue, compiled_schema: CompiledSchema[Any]) -> bool:
    """Whether `tree` coerces at a lower cost as one item than as the whole answer."""
    as_item, as_root = compiled_schema.coerce([tree]), compiled_schema.coerce(tree)
    return (
        as_item.is_related and not as_root.error and _get_coercion_cost(as_item) < _get_coercion_cost(as_root)
    )


def _get_coercion_cost(coercion: CoercionResult) -> tuple[bool, bool, int]:
    return not coercion.is_related, not coercion.is_valid, len(coercion.repairs)
