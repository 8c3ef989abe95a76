"""Splitting a schema that is too wide or deep for one request, and merging the responses to its parts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from truecast.core.errors import ReplyError, SchemaError
from truecast.core.json_value import JsonSchema, JsonValue, Path, get_at_path
from truecast.core.results import Repair
from truecast.extraction import prompts
from truecast.extraction.exchange import Response
from truecast.extraction.paths import ABSENT, get_or_absent, set_at_path
from truecast.extraction.request_schema import ModelBinding, RequestSchema, ValueSpec
from truecast.parsing.draft import Draft
from truecast.parsing.pipeline import ParsePipeline
from truecast.schema.graph import SchemaNode, build_schema_graph
from truecast.schema.keywords import make_self_contained

_MAX_DEPTH = 3


@dataclass(frozen=True, slots=True)
class SchemaPart:
    """A subset of the fields of the object at `path`."""

    path: Path
    spec: ValueSpec
    # The prefixes of `path` whose objects are required and nullable.
    nullable_paths: tuple[Path, ...]

    @property
    def request_schema(self) -> RequestSchema:
        return self.spec.request_schema

    def unwrap_fields(self, data: dict[str, JsonValue]) -> dict[str, JsonValue]:
        """Return the fields of a reply, which may have nested them under a suffix of `path`."""
        for suffix in (self.path[start:] for start in range(len(self.path))):
            is_own_field = suffix[0] in self.request_schema.schema["properties"]
            if not is_own_field and isinstance(nested := get_at_path(data, suffix), dict):
                return nested
        return data

    def get_owned_keys(self, path: Path) -> list[str | int]:
        """Return the keys of the object at `path` that this part requests."""
        if self.path[: len(path)] != path:
            return []
        return list(self.path[len(path) :][:1] or self.request_schema.schema["properties"])


def split_schema(
    request_schema: RequestSchema, parse_pipeline: ParsePipeline[Any], max_fields: int
) -> tuple[SchemaPart, ...]:
    """Return parts of at most `max_fields` fields and three levels, or `()` if none are needed.

    A list is never split.
    """
    if max_fields < 1:
        raise SchemaError(f"split must be at least 1, got {max_fields!r}")
    if (root := _get_object_option(build_schema_graph(request_schema.schema))) is None:
        raise SchemaError(f"split requires an object schema with properties, got {request_schema.name}")
    root_spec = ValueSpec(request_schema, parse_pipeline)

    def split_object(
        node: SchemaNode, path: Path, ancestor_ids: tuple[int, ...], nullable_paths: tuple[Path, ...]
    ) -> Iterator[SchemaPart]:
        ancestor_ids += (_get_definition_id(node),)
        groups, nested_objects = _group_fields(node, max_fields, ancestor_ids)
        for keys in groups:
            spec = root_spec.select_subschema(
                _build_part_schema(node, keys), prompts.format_part_prompt(path)
            )
            yield SchemaPart(path, spec, nullable_paths)
        for key, child in nested_objects.items():
            is_nullable = key in node.required and len(node.fields[key].options) > 1
            child_nullable_paths = (*nullable_paths, (*path, key)) if is_nullable else nullable_paths
            yield from split_object(child, (*path, key), ancestor_ids, child_nullable_paths)

    parts = tuple(split_object(root, (), (), ()))
    return parts if len(parts) > 1 or parts[0].path else ()


def _group_fields(
    node: SchemaNode, max_fields: int, ancestor_ids: tuple[int, ...]
) -> tuple[list[list[str]], dict[str, SchemaNode]]:
    """Return the keys of `node` in groups of at most `max_fields`, and the objects that need splitting."""
    groups: list[list[str]] = []
    nested_objects, remaining_capacity = {}, 0
    for key in node.properties:
        field_count, depth = _measure_node(node.fields[key], {})
        child = _get_object_option(node.fields[key])
        is_too_large = field_count > max_fields or depth >= _MAX_DEPTH
        if child and is_too_large and _get_definition_id(child) not in ancestor_ids:
            nested_objects[key] = child
            continue
        if field_count > remaining_capacity:
            groups.append([])
            remaining_capacity = max_fields
        groups[-1].append(key)
        remaining_capacity -= field_count
    return groups, nested_objects


def _build_part_schema(node: SchemaNode, keys: list[str]) -> JsonSchema:
    schema: JsonSchema = {"type": "object"}
    if "description" in node.json_schema:
        schema["description"] = node.json_schema["description"]
    schema["properties"] = {key: node.properties[key] for key in keys}
    schema["required"] = [key for key in keys if key in node.required]
    return make_self_contained(schema, node.graph.root)


def _get_object_option(node: SchemaNode) -> SchemaNode | None:
    """Return the only non-null option of `node`, if it is an object with properties."""
    options = [option for option in node.options if option.kind != "null"]
    return options[0] if len(options) == 1 and options[0].properties else None


def _get_definition_id(node: SchemaNode) -> int:
    """Return an id that is equal for all references to the same object schema."""
    return id(node.json_schema["properties"])


def _measure_node(node: SchemaNode, cache: dict[int, tuple[int, int]]) -> tuple[int, int]:
    """Return the number of leaf fields in `node` and its depth in objects."""
    sizes = [(1, 0)]
    for option in node.options:
        if not (option.properties or option.kind == "array"):
            continue
        key = _get_definition_id(option) if option.properties else id(option.get_child(0).declaration)
        if key not in cache:
            cache[key] = 1, 0  # The size of a recursive reference.
            if option.properties:
                field_sizes = [_measure_node(option.fields[name], cache) for name in option.properties]
                cache[key] = (
                    sum(count for count, _ in field_sizes),
                    1 + max(depth for _, depth in field_sizes),
                )
            else:
                cache[key] = _measure_node(option.get_child(0), cache)
        sizes.append(cache[key])
    return max(count for count, _ in sizes), max(depth for _, depth in sizes)


def check_part_response(response: Response) -> Response | None:
    """Return a failed response if `response` is neither an object nor a statement that there is no value."""
    draft = response.draft
    if draft.error is not None:
        return None if draft.declined else response
    if isinstance(draft.data, dict):
        return None
    error = ReplyError("no_value", "the reply for a part of the schema is not an object")
    return replace(response, merged_draft=Draft(error=error))


def merge_part_responses(
    parts: Sequence[SchemaPart],
    responses: Sequence[Response],
    parse_pipeline: ParsePipeline[Any],
    fixer: ModelBinding | None,
) -> Response:
    """Merge one response per part into the root value, which is attributed to `fixer` if it wrote a part."""
    data: JsonValue = ABSENT
    repairs, changes = [], []
    # The values that a reply gave for the fields of other parts.
    foreign_values: list[tuple[Path, JsonValue]] = []
    for part, response in zip(parts, responses, strict=True):
        if response.draft.declined:
            continue
        foreign_keys = {
            key for other in parts if other is not part for key in other.get_owned_keys(part.path)
        }
        for key, value in part.unwrap_fields(response.draft.data).items():
            if key not in foreign_keys:
                data = set_at_path(data, (*part.path, key), value)
            else:
                foreign_values.append(((*part.path, key), value))
        repairs += _prefix_paths(part.path, response.draft.repairs)
        changes += _prefix_paths(part.path, response.changes)
    for path, value in foreign_values:
        if (filled := _fill_missing_values(get_or_absent(data, path), value)) is not ABSENT:
            data = set_at_path(data, path, filled)
    if data is ABSENT:
        if responses[-1].draft.declined:
            return responses[-1]
        data = responses[-1].draft.data
    for path in (path for part in parts for path in part.nullable_paths):
        # A nullable object for which no part has a value is null.
        if isinstance(get_or_absent(data, path[:-1]), dict) and get_or_absent(data, path) is ABSENT:
            data = set_at_path(data, path, None)
    draft = parse_pipeline.create_draft(data)
    draft.repairs = repairs + draft.repairs
    last = next(
        (response for response in reversed(responses) if response.exchange.binding is fixer), responses[-1]
    )
    return Response(last.exchange, draft, is_single_reply=False, changes=tuple(changes))


def _fill_missing_values(own: JsonValue, foreign: JsonValue) -> JsonValue:
    """Return `own`, the value from the part that requested it, with the data that only `foreign` has."""
    if isinstance(own, dict) and isinstance(foreign, dict):
        return own | {
            key: _fill_missing_values(own.get(key, ABSENT), value) for key, value in foreign.items()
        }
    if isinstance(own, list) and isinstance(foreign, list):
        return foreign if len(own) < len(foreign) else own
    return foreign if own is ABSENT or (own in (None, "") and foreign is not None) else own


def _prefix_paths(prefix: Path, repairs: Sequence[Repair]) -> list[Repair]:
    return [replace(repair, path=(*prefix, *repair.path)) for repair in repairs]
