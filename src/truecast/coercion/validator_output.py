"""Checks what a user's before- or wrap-validator passes to Pydantic, whose own conversions lose data.

The output is coerced only to find the faults: a scalar of the reply that Pydantic would convert to another
value, and a key with data that it would drop. No value is changed, and a value that the validator computed
is trusted. A custom `__init__` and an `AliasPath` have no output to intercept, so their input is checked.
"""

import math
from collections.abc import Callable, Iterator
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import cache, cached_property, partial
from typing import Any

from pydantic import PydanticUserError, TypeAdapter
from pydantic_core import PydanticCustomError, ValidationError, core_schema

from truecast.coercion import keys, scalars, wrappers
from truecast.coercion.coercer import Coercer
from truecast.coercion.result import CoercionResult
from truecast.core.errors import IssueCode
from truecast.core.json_value import JsonValue, MissingValue, Path, dump_json, get_at_path
from truecast.core.validation_context import ValidationContext
from truecast.localization import ConversionError
from truecast.schema import extensions
from truecast.schema.core_schemas import (
    FIELD_LIST_TYPES,
    CoreSchema,
    CoreSchemaIndex,
    copy_core_schema,
    has_user_validator,
    iter_named_fields,
    replace_node,
)
from truecast.schema.discriminators import add_discriminators
from truecast.schema.generation import SchemaGenerator, get_alias_paths, is_pydantic_function
from truecast.schema.graph import SchemaNode, build_schema_graph
from truecast.schema.pinned_unions import pin_branches
from truecast.schema.traversal import NodeResolver

type _Fault = tuple[Path, str, IssueCode]

_TYPES_BY_KIND = {"integer": int, "number": float, "decimal": Decimal, "boolean": bool}
_TYPES_BY_KIND |= {"date": date, "date-time": datetime, "time": time, "duration": timedelta}
_FUNCTION_TYPES = ("function-before", "function-wrap", "function-after")
_ERROR_TYPES = {"unknown_key": "extra_forbidden", "ambiguous": "ambiguous", "choice": "enum"}


def add_output_checks(schema: Any, validation_context: ValidationContext) -> Any:
    """Return a copy of the core `schema` with a check wherever uncoerced data reaches Pydantic."""
    copy = copy_core_schema(schema)
    # The checks generate JSON Schemas from `schema`, which stays unchanged.
    pairs = list(zip(*(CoreSchemaIndex(root).find_reachable([root]) for root in (schema, copy)), strict=True))
    create_check = partial(_OutputCheck, schema.get("definitions", []), validation_context)
    owners = {id(inner): node for node, _ in pairs for inner in _list_inner_nodes(node)}
    for original, node in pairs:
        if node["type"] in _FUNCTION_TYPES and has_user_validator(original):
            inner, owner = original["schema"], owners.get(id(original))
            check = create_check(owner | {"schema": inner} if owner else inner)
            intercept = check.intercept_before if node["type"] == "function-before" else check.intercept_wrap
            node["function"] = node["function"] | {
                "function": partial(intercept, node["function"]["function"])
            }
        elif _reads_raw_input(original):
            check = create_check(original)
            replace_node(node, partial(core_schema.no_info_before_validator_function, check.check_input))
    return copy


def _list_inner_nodes(node: CoreSchema) -> list[CoreSchema]:
    """For a model or a dataclass, return its validator functions and then its field list."""
    nodes = [node["schema"]] if node["type"] in ("model", "dataclass") else []
    while nodes and nodes[-1]["type"] in _FUNCTION_TYPES:
        nodes.append(nodes[-1]["schema"])
    return nodes


def _reads_raw_input(node: CoreSchema) -> bool:
    """Whether `node` is a lax class with a custom `__init__` or an `AliasPath`."""
    fields = node if node["type"] == "typed-dict" else node.get("schema", {})
    if node["type"] not in ("model", "dataclass", "typed-dict") or node.get("config", {}).get("strict"):
        return False
    return bool(node.get("custom_init")) or (
        fields["type"] in FIELD_LIST_TYPES and has_user_validator(fields)
    )


class _OutputCheck:
    """Checks the values that are passed to one core schema."""

    def __init__(
        self, definitions: list[Any], validation_context: ValidationContext, schema: CoreSchema
    ) -> None:
        self._definitions = definitions
        self._validation_context = validation_context
        self._schema = {key: value for key, value in schema.items() if key not in ("ref", "metadata")}
        self._fields = [self._schema, *_list_inner_nodes(self._schema)][-1]

    @cached_property
    def _node(self) -> SchemaNode | None:
        """The node of the schema, or None if another validator runs first or there is no JSON Schema."""
        inner_nodes = [self._schema, *_list_inner_nodes(self._schema)]
        if any(
            node["type"] in _FUNCTION_TYPES[:2] and not is_pydantic_function(node) for node in inner_nodes
        ):
            return None
        try:
            json_schema = SchemaGenerator().generate(
                core_schema.definitions_schema(self._schema, self._definitions)
            )
        except PydanticUserError:
            return None
        if "properties" in json_schema:
            json_schema.pop(extensions.RAW, None)
        return build_schema_graph(add_discriminators(json_schema), is_typed=True)

    def intercept_before(self, function: Callable[..., Any], value: Any, *args: Any) -> Any:
        written = _to_json_value(value)  # A copy, because `function` may mutate `value`.
        return self._check_output(written, function(value, *args))

    def intercept_wrap(self, function: Callable[..., Any], value: Any, handler: Any, *args: Any) -> Any:
        written = _to_json_value(value)
        return function(
            value, lambda output, *rest: handler(self._check_output(written, output), *rest), *args
        )

    def check_input(self, value: Any) -> Any:
        return self._check_output(_to_json_value(value), value)

    def _check_output(self, written: JsonValue, output: Any) -> Any:
        if (node := self._node) is None or type(output) in node.passthrough_types - {int, float}:
            return output
        if type(output) is dict and _has_only_exact_scalars(node, output):
            return output
        data, reply_text = _to_json_value(output), dump_json(written)
        if isinstance(data, dict) and node.fields:
            data = self._select_members(node, written if isinstance(written, dict) else {}, data, reply_text)
        result = Coercer(self._validation_context, {}, pins_all_classes=True).try_coerce(node, data, ())
        faults = [*_find_key_faults(result, data), *self._find_lossy_scalars(node, data, result, reply_text)]
        pins = {
            path: branch
            for path, branch in result.pin_records
            if type(get_at_path(output, path)) in (dict, str)
        }
        if self._schema.get("custom_init"):  # `__init__` calls the class's own validator, which has no pins.
            faults += _find_unpinnable_faults(pins, result.data)
            pins = {}
        if faults:
            errors: Any = [
                {
                    "type": PydanticCustomError(_ERROR_TYPES.get(code, "type"), message),
                    "loc": path,
                    "input": None,
                }
                for path, message, code in faults
            ]
            raise ValidationError.from_exception_data("validator output", errors)
        for path, kind, key in result.repair_records:
            if kind == "wrapper" and path in pins:  # The key that named the branch.
                get_at_path(output, path).pop(key, None)
        return pin_branches(output, pins) if pins else output

    def _select_members(
        self, node: SchemaNode, written: dict[str, JsonValue], members: dict[str, JsonValue], reply_text: str
    ) -> dict[str, JsonValue]:
        """Return `members` as the fields receive them, without the unknown keys that user code has read."""
        used_keys = {key for key in members if key not in written or _is_copied(node, written, key)}
        if self._schema.get("custom_init"):
            code = getattr(self._schema["cls"].__init__, "__code__", None)
            used_keys |= {key for key in members if not code or key in (*code.co_consts, *code.co_varnames)}
        for name, field in iter_named_fields(self._fields) if "fields" in self._fields else ():
            for path in (path for path in get_alias_paths(field) if len(path) > 1 and path[0] in members):
                used_keys.add(path[0])
                if name in node.fields and (value := get_at_path(members, tuple(path))) is not None:
                    members, written = members | {name: value}, written | {name: value}
        # A validator that computed a field may have read any key.
        if any(
            members[key] != written.get(key, MissingValue())
            and not (
                key in written and isinstance(members[key], str) and _is_from_reply(members[key], reply_text)
            )
            for key in members.keys() & node.fields.keys()
        ):
            used_keys = set(members)
        return {key: value for key, value in members.items() if key in node.fields or key not in used_keys}

    def _find_lossy_scalars(
        self, root: SchemaNode, data: JsonValue, result: CoercionResult, reply_text: str
    ) -> Iterator[_Fault]:
        resolver = NodeResolver(root, data, dict(result.branch_records))
        pending: list[tuple[Path, SchemaNode, JsonValue]] = [((), root, data)]
        for path, declared, value in pending:
            if declared.has_user_validator:  # The inner validator has its own check.
                continue
            if isinstance(value, (dict, list)):
                node = resolver.select_branch(declared, value, path)
                children = value.items() if isinstance(value, dict) else enumerate(value)
                pending += [((*path, step), node.get_child(step), child) for step, child in children]
            elif isinstance(value, (str, int, float)) and not _is_exact(declared, value):
                message = next(filter(None, (self._describe_loss(o, value) for o in declared.options)), None)
                if message and _is_from_reply(value, reply_text):
                    yield path, message, "type"

    def _describe_loss(self, node: SchemaNode, value: str | float) -> str | None:
        """Return an issue message if Pydantic accepts `value` for `node`, and coercion does not agree."""
        if node.kind == "choice" and isinstance(value, bool) and "boolean" not in node.json_kinds:
            return str(scalars.create_type_error(node, value))
        if node.kind not in _TYPES_BY_KIND or (node.kind == "boolean" and isinstance(value, (bool, str))):
            return None
        adapter = _get_lax_adapter(node.kind)
        try:
            converted = adapter.validate_python(value)
            coerced = scalars.coerce_scalar(node, value, self._validation_context).value
            if adapter.validate_json(dump_json(coerced)) == converted:
                return None
        except ValidationError:
            return None
        except ConversionError as error:
            return str(error)
        return f"could be misread; write it as {dump_json(coerced)}"


def _is_exact(node: SchemaNode, value: str | float) -> bool:
    """Whether Pydantic keeps `value`. In a union, a violated constraint selects another type."""
    if isinstance(value, str):
        is_digits = node.kind == "integer" and value.isascii() and value.isdigit()
        return is_digits or str in node.passthrough_types
    if type(value) not in node.passthrough_types or not (isinstance(value, int) or math.isfinite(value)):
        return False
    return node.kind != "union" or node.is_valid(value)


def _has_only_exact_scalars(node: SchemaNode, members: dict[str, Any]) -> bool:
    fields = node.fields
    return (
        all(
            key in fields
            and (value is None or (type(value) in (str, int, float, bool) and _is_exact(fields[key], value)))
            for key, value in members.items()
        )
        and node.kind == "object"
    )


def _find_key_faults(result: CoercionResult, data: JsonValue) -> Iterator[_Fault]:
    for path, message, code in result.issue_records:
        if code == "unknown_key" or (code == "ambiguous" and isinstance(get_at_path(data, path), dict)):
            yield path, message, code
    for issue in result.error.issues if result.error else ():
        yield issue.path, issue.message, issue.code
    for path, kind, key in result.repair_records:
        parent = get_at_path(data, path[:-1])
        if kind == "key" and isinstance(parent, dict) and not key.isdigit():
            yield (*path[:-1], key), f"is not a field; give it as {path[-1]}", "unknown_key"
        elif kind == "wrapper" and isinstance(get_at_path(data, (*path, key)), dict):
            yield (*path, key), "is not a field; give its content in its place", "unknown_key"


def _find_unpinnable_faults(branches: dict[Path, SchemaNode], data: JsonValue) -> Iterator[_Fault]:
    """Yield the faults for which Pydantic would select another branch than the one in `branches`."""
    for path, branch in branches.items():
        members = get_at_path(data, path)
        if not isinstance(members, dict) or extensions.TAG_KEY in members:
            yield (
                path,
                "its union branch cannot be selected inside a model with a custom __init__",
                "ambiguous",
            )
            continue
        for key in members.keys() & branch.fields.keys():
            if not (branch.fields[key].has_user_validator or branch.fields[key].is_valid(members[key])):
                yield (*path, key), "violates a constraint of its field", "rule"


def _is_copied(node: SchemaNode, members: dict[str, JsonValue], key: str) -> bool:
    """Whether `passthrough` has copied the member, a misspelled key or a wrapper, to the fields."""
    value = members[key]
    if isinstance(value, dict) and wrappers.is_neutral_key(key) and value.items() <= members.items():
        return True
    return any(members.get(name) == value for name in keys.find_matching_fields(node, key))


def _is_from_reply(value: str | float, reply_text: str) -> bool:
    return dump_json(value).strip('"').casefold() in reply_text.casefold()


def _to_json_value(value: Any) -> JsonValue:
    """Return a deep copy in which each object that is not JSON data is a `MissingValue`."""
    if isinstance(value, dict):
        return {str(key): _to_json_value(member) for key, member in value.items()}
    if isinstance(value, (list, tuple)):
        return [_to_json_value(item) for item in value]
    return value if value is None or type(value) in (str, int, float, bool) else MissingValue()


@cache
def _get_lax_adapter(kind: str) -> TypeAdapter[Any]:
    return TypeAdapter(_TYPES_BY_KIND[kind])
