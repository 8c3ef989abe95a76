"""Types the scalars of YAML, tables and tagged arguments by the schema. Coercion converts the rest."""

import re

from truecast.coercion.keys import find_matching_fields
from truecast.core.errors import ReplyError
from truecast.core.json_value import JsonValue
from truecast.schema.graph import SchemaNode
from truecast.syntax import parse_json_value
from truecast.syntax.formats import CellText, UntypedText
from truecast.syntax.grammar import JSON_NUMBER, JsonSyntaxError, parse_json_number

_BOOLEANS = {"true": True, "false": False}
_match_json_number = re.compile(JSON_NUMBER).fullmatch


def resolve_text_types(tree: JsonValue, nodes: list[SchemaNode], offset: int) -> JsonValue:
    """Return `tree` without any `UntypedText`. `nodes` are the schemas that it may have, if any are known."""
    options = [option for node in nodes for option in node.options]
    if isinstance(tree, UntypedText):
        return _resolve_scalar(tree, options, offset)
    if isinstance(tree, list):
        return [
            resolve_text_types(item, _find_item_nodes(options, index), offset)
            for index, item in enumerate(tree)
        ]
    if not isinstance(tree, dict):
        return tree
    members = {}
    for key, value in tree.items():
        may_be_wrapper = isinstance(value, (dict, list)) or all(option.kind != "object" for option in options)
        children = _find_member_nodes(nodes, key) or (nodes if may_be_wrapper else [])
        members[key] = resolve_text_types(value, children, offset)
    return members


def _find_item_nodes(options: list[SchemaNode], index: int) -> list[SchemaNode]:
    """Coercion may remove a list of one, or put a bare list into the only field of an object."""
    fields = [field for option in options if len(option.fields) == 1 for field in option.fields.values()]
    arrays = [option for option in options if option.kind == "array"]
    if not arrays:
        arrays = [option for field in fields for option in field.options if option.kind == "array"]
    items = [array.prefix_items[index] if index < len(array.prefix_items) else array.item for array in arrays]
    return [*dict.fromkeys(items or options)]


def _find_member_nodes(nodes: list[SchemaNode], key: str) -> list[SchemaNode]:
    children: list[SchemaNode] = []
    for option in (option for node in nodes for option in node.options_and_item_options):
        if option.kind == "object" and not option.fields:
            children.append(option.get_child(key))
        elif option.kind == "object":
            names = [key] if key in option.fields else find_matching_fields(option, key)
            children += [option.fields[name] for name in names]
    return [*dict.fromkeys(children)]


def _resolve_scalar(text: UntypedText, options: list[SchemaNode], offset: int) -> JsonValue:
    kinds = {kind for option in options for kind in option.json_kinds}
    word = text.strip()
    if any(word in (option.choices or ()) for option in options):
        return word
    if word in ("null", "Null", "NULL") or (word == "None" and "null" in kinds):
        return None
    if not word:
        is_absent = "string" not in kinds or ("null" in kinds and isinstance(text, CellText))
        return None if is_absent else str(text)
    if word.lower() in _BOOLEANS and ("boolean" in kinds or not kinds):
        return _BOOLEANS[word.lower()]
    is_formatted = isinstance(text, CellText) and "." in word and "boolean" not in kinds
    if ("number" in kinds or not kinds) and _match_json_number(word) and not is_formatted:
        return parse_json_number(word)
    if kinds and kinds.isdisjoint(("object", "array")):
        return str(text)
    if word.startswith(("{", "[")):
        try:
            return parse_json_value(word)
        except ReplyError:
            pass  # Coercion reports the error, unless a string is allowed.
    if word.startswith("<") and kinds and "string" not in kinds:
        raise JsonSyntaxError("invalid", "an object or a list must be written as JSON, not as tags", offset)
    return str(text)
