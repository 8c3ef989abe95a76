"""Format instructions: a schema rendered in a compact type notation.

Keys are quoted, because a small model copies the notation's style. There is no indentation: it costs a token
per line in the prompt, and again in the reply.
"""

from dataclasses import dataclass

from truecast.core.json_value import JsonSchema
from truecast.schema.constraints import DECIMAL_NOTE, format_literal
from truecast.schema.wire import WireField, WireType, build_wire_graph, list_types, name_shared_types

_TYPE_NAMES = {"integer": "int", "boolean": "bool"}


def render_instructions(schema: JsonSchema) -> str:
    """Return the instructions to answer in the format of `schema`."""
    return f"Answer in JSON of this type:\n{render_schema(schema)}"


def render_schema(schema: JsonSchema) -> str:
    """Return the type of `schema` on one line, then one line for each recursive or shared type."""
    root = build_wire_graph(schema)
    renderer = _Renderer(name_shared_types(root), _select_separator(root))
    definitions = (
        f"{name} = {_attach_notes(renderer.render_type(wire_type), wire_type.notes)}"
        for wire_type, name in reversed(renderer.type_names.items())
    )
    return "\n".join([renderer.render_field(root), *definitions])


def _select_separator(root: WireField) -> str:
    """Return the text that follows each key. A space costs a token per field, so it is used only if needed.

    Without the space, a small model starts `"555-0110"` without its quote. If a grammar then allows only
    a quote or null, the model writes null.
    """
    unions = (field for parent in list_types(root) for field in parent.all_fields if len(field.options) > 1)
    options = (option for union in unions for option in union.options)
    return (
        ": "
        if any(option.kind == "string" and DECIMAL_NOTE not in option.notes for option in options)
        else ":"
    )


@dataclass(frozen=True)
class _Renderer:
    type_names: dict[WireType, str]
    key_separator: str

    def render_field(self, field: WireField) -> str:
        options = field.options
        if any(option.kind == "number" for option in options):
            options = [option for option in options if DECIMAL_NOTE not in option.notes]
        notes = (["optional"] if field.is_optional and not field.defaults_to_null else []) + field.notes
        notes_by_option = {option: [] if option in self.type_names else option.notes for option in options}
        # A note that all non-null options share is written once, after the union.
        if non_null := [own_notes for option, own_notes in notes_by_option.items() if option.kind != "null"]:
            notes += [note for note in non_null[0] if all(note in own_notes for own_notes in non_null)]
        rendered_options = (
            _attach_notes(
                self.type_names.get(option) or self.render_type(option),
                [note for note in own_notes if note not in notes],
            )
            for option, own_notes in notes_by_option.items()
        )
        return _attach_notes("|".join(dict.fromkeys(rendered_options)) or "nothing", notes)

    def render_type(self, wire_type: WireType) -> str:
        if wire_type.kind == "choice":
            return "|".join(map(format_literal, wire_type.values))
        if wire_type.kind == "object":
            fields = [*wire_type.fields.items(), *([("<key>", wire_type.rest)] if wire_type.rest else [])]
            members = (
                format_literal(key) + self.key_separator + self.render_field(field) for key, field in fields
            )
            return "{" + ",".join(members) + "}"
        if wire_type.kind in ("array", "tuple"):
            return "[" + ",".join(map(self.render_field, wire_type.all_fields)) + "]"
        return _TYPE_NAMES.get(wire_type.kind, wire_type.kind)


def _attach_notes(text: str, notes: list[str]) -> str:
    if not notes:
        return text
    note = f"({'; '.join(dict.fromkeys(notes))})"
    # A note precedes an object, because after it the note would be far from its key.
    return f"{note} {text}" if text.lstrip("[").startswith(("{", "(")) else f"{text} {note}"
