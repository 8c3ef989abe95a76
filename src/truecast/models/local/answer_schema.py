"""The part of a request's schema that the embedded model writes.

The core wraps every answer as `{"value": <answer> | null}` and also accepts the bare answer. The model writes
an object bare, as the prompt's examples do. It reports a source without an answer by null fields.
"""

from dataclasses import dataclass

from truecast.core.json_value import JsonSchema
from truecast.schema.rewriting import ENVELOPE_KEY
from truecast.schema.wire import WireField, WireType, build_wire_graph


@dataclass(frozen=True, slots=True)
class AnswerSchema:
    # What the prompt describes and the grammar enforces.
    root: WireField
    # The envelope's content, if that is one object type with declared fields.
    record: WireType | None = None
    # Whether `root` is `record`, without the envelope.
    is_bare: bool = False


def build_answer_schema(schema: JsonSchema) -> AnswerSchema:
    root = build_wire_graph(schema)
    envelope_fields = root.options[0].fields if len(root.options) == 1 else {}
    content = envelope_fields.get(ENVELOPE_KEY)
    if content is None or not content.is_nullable:
        return AnswerSchema(root)
    options = [option for option in content.options if option.kind != "null"]
    if len(options) != 1 or not options[0].fields:
        return AnswerSchema(root)
    (record,) = options
    # Guard fields need the envelope, and so does an object that could be mistaken for one.
    if len(envelope_fields) > 1 or record.get_field(ENVELOPE_KEY):
        return AnswerSchema(root, record)
    return AnswerSchema(WireField(options, content.notes), record, is_bare=True)


def is_list(field: WireField) -> bool:
    return all(option.kind == "array" for option in field.options)


def is_constant(field: WireField) -> bool:
    return len(field.options) == 1 and len(field.options[0].values) == 1
