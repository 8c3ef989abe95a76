"""A schema as one line per field, `- name (type): notes`, with nested fields indented."""

import json

from truecast.schema.wire import WireField, WireType
from truecast.verification.claims import guess_field_policy

# Without it, the model copies a phrase of the text into a field such as `diagnosis`, or gives null.
_INFERENCE_NOTE = "Infer it; the text need not state it"
# The core's notes on null, which the prompt's rules already state.
_NULL_NOTES = ("null if not stated", "only if the source holds no answer")


def format_field_list(root: WireField) -> str:
    """Return the description of `root`, if it has one, and the list of its fields."""
    lines = _FieldListWriter().format_children(root, "", 0)
    heading = [notes] if (notes := _format_notes(root)) else []
    return "\n".join([*heading, "Fields:", *(lines or [f"- any name ({_format_types(root)})"])])


class _FieldListWriter:
    """Lists the fields of each object type once, so that the output is no larger than the schema."""

    def __init__(self) -> None:
        self._first_keys: dict[WireType, str] = {}

    def format_children(self, field: WireField, key: str, depth: int) -> list[str]:
        indent, lines = "  " * depth, []
        records = [wire_type for wire_type in _list_value_types(field) if wire_type.fields]
        for index, record in enumerate(records):
            if len(records) > 1:
                lines.append(indent + ("or:" if index else "either:"))
            if record in self._first_keys:
                lines.append(f"{indent}the same fields as {self._first_keys[record] or 'the top level'}")
                continue
            self._first_keys[record] = key
            extra_fields = [("any other name", record.rest)] if record.rest else []
            for child_key, child in [*record.fields.items(), *extra_fields]:
                lines.append(indent + _format_line(child_key, child, key))
                lines += self.format_children(child, child_key, depth + 1)
        return lines


def _format_line(key: str, field: WireField, parent_key: str) -> str:
    notes = _format_notes(field)
    is_text = any(wire_type.kind == "string" for wire_type in _list_value_types(field))
    if is_text and guess_field_policy(key, notes, parent_key) == "inferred":
        notes = f"{notes.removesuffix('.')}. {_INFERENCE_NOTE}" if notes else _INFERENCE_NOTE
    return f"- {key} ({_format_types(field)})" + (f": {notes}" if notes else "")


def _list_value_types(field: WireField) -> list[WireType]:
    """Return the options of `field` and, transitively, the element types of its lists and maps."""
    types = list(field.options)
    for wire_type in types:
        if wire_type.rest and not wire_type.fields:
            types += [option for option in wire_type.rest.options if option not in types]
    return types


def _format_notes(field: WireField) -> str:
    texts = [*field.notes, *(note for wire_type in _list_value_types(field) for note in wire_type.notes)]
    notes = dict.fromkeys(note for text in texts for note in text.split("; "))
    return "; ".join(note for note in notes if note not in _NULL_NOTES)


def _format_types(field: WireField, ancestors: tuple[WireType, ...] = ()) -> str:
    return " or ".join(dict.fromkeys(_format_type(option, ancestors) for option in field.options))


def _format_type(wire_type: WireType, ancestors: tuple[WireType, ...]) -> str:
    if wire_type.kind == "choice":
        return "one of " + ", ".join(json.dumps(value, ensure_ascii=False) for value in wire_type.values)
    if wire_type.fields or wire_type.rest is None or wire_type in ancestors:
        return wire_type.kind
    elements = _format_types(wire_type.rest, (*ancestors, wire_type))
    if len(wire_type.rest.options) > 1:
        elements = f"({elements})"
    return f"list of {elements}" if wire_type.kind == "array" else f"object from names to {elements}"
