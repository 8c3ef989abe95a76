"""Explains why a value fails a JSON Schema dict.

A validator explains every branch of a failed union, which takes exponential time if the union is recursive.
So each union is replaced by an equivalent rule that only reports failure, and then the selected branch alone
is validated. Each path is explained once.
"""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from truecast.core.errors import MAX_ISSUES, Issue, SchemaError
from truecast.core.json_value import JsonSchema, JsonValue, Path, get_at_path
from truecast.schema.graph import SchemaGraph, SchemaNode
from truecast.schema.keywords import iter_subschemas, make_self_contained, transform_schema
from truecast.schema.traversal import NodeResolver
from truecast.schema.validators import compile_json_validator, convert_json_error

_UNION_KEYWORDS = ("anyOf", "oneOf")
_MAX_CACHED_VALIDATORS = 1024
_UNION_INDEX = "x-truecast-union-index"


class _OpaqueUnionValidator:
    """Validates `schema`, a subschema of `graph`, without descending into its unions."""

    def __init__(self, schema: JsonSchema, graph: SchemaGraph) -> None:
        self._schema = schema  # Held, so that its id remains a valid cache key.
        original = make_self_contained(schema, graph.root)
        self._graph = SchemaGraph(original, graph.is_typed)
        self._unions: list[JsonSchema] = []
        opaque = transform_schema(original, dict)
        # `if` keeps the annotations that `unevaluatedProperties` needs, but it was added in draft 7.
        supports_if = not re.search("draft-0[346]", str(original.get("$schema")))
        for source, target in list(zip(iter_subschemas(original), iter_subschemas(opaque), strict=True)):
            for keyword in (keyword for keyword in _UNION_KEYWORDS if keyword in source):
                marker, union = {_UNION_INDEX: len(self._unions)}, {keyword: target.pop(keyword)}
                rule = (
                    {"if": union, "else": {"not": marker}}
                    if supports_if
                    else {"not": marker | {"not": union}}
                )
                target["allOf"] = [*target.get("allOf", ()), rule]
                self._unions.append({keyword: source[keyword]})
        self._validator = compile_json_validator(opaque)

    def iter_failures(self, value: JsonValue, path: Path) -> Iterator[Issue | tuple[Path, SchemaNode]]:
        """Yield an issue for each violated keyword, and the path and node of each failed union."""
        for error in self._validator.iter_errors(value):
            negated = error.kind.as_dict().get("schema") if error.kind.name == "not" else None
            if isinstance(negated, dict) and _UNION_INDEX in negated:
                yield (*path, *error.instance_path), self._graph.get_node(self._unions[negated[_UNION_INDEX]])
            else:
                yield from convert_json_error(error, path)


class JsonSchemaExplainer:
    """Finds the issues of values that `validator`, the validator of `root`, has rejected."""

    def __init__(self, root: SchemaNode, validator: Any) -> None:
        self._root = root
        self._validator = validator
        self._has_unions = any(
            key in schema for schema in iter_subschemas(root.graph.root) for key in _UNION_KEYWORDS
        )
        self._opaque_validators: dict[int, _OpaqueUnionValidator] = {}

    def find_issues(self, data: JsonValue, selected_branches: dict[Path, SchemaNode]) -> list[Issue]:
        """Return at least one issue. `selected_branches` holds the branches that coercion selected."""
        if self._has_unions and (issues := self._explain_selected_branches(data, selected_branches)):
            return issues
        errors = self._validator.iter_errors(data)
        return list(islice((issue for error in errors for issue in convert_json_error(error)), MAX_ISSUES))

    def _explain_selected_branches(
        self, data: JsonValue, selected_branches: dict[Path, SchemaNode]
    ) -> list[Issue]:
        resolver = NodeResolver(self._root, data, selected_branches)
        issues: dict[Issue, None] = {}
        explained_unions: set[tuple[Path, str]] = set()
        explained_paths: set[Path] = set()
        try:
            stack = [self._validate_schema(self._root.declaration, self._root.graph, data, ())]
            while stack and len(issues) < MAX_ISSUES:
                if not stack[-1]:
                    stack.pop()
                elif isinstance(failure := stack[-1].pop(), Issue):
                    issues[failure] = None
                elif (union_key := (failure[0], repr(failure[1].declaration))) not in explained_unions:
                    path, union = failure
                    # A second union at one path is conditional, so the resolver has no branch for it.
                    selected = None if path in explained_paths else resolver.get_node(path)
                    explained_unions.add(union_key)
                    explained_paths.add(path)
                    stack.append(self._explain_union(union, selected, get_at_path(data, path), path))
        except SchemaError:  # A dynamic reference may not resolve outside its document.
            return []
        return list(issues)

    def _explain_union(
        self, union: SchemaNode, selected: SchemaNode | None, value: JsonValue, path: Path
    ) -> list[Issue | tuple[Path, SchemaNode]]:
        failures = (
            self._validate_schema(selected.json_schema, selected.graph, value, path) if selected else []
        )
        # If the selected branch fails on `union` again, `union` is conditional and has another branch.
        unions = (failure for failure in failures if not isinstance(failure, Issue))
        if failures and not any(
            (node_path, node.declaration) == (path, union.declaration) for node_path, node in unions
        ):
            return failures
        branch = NodeResolver(union, value).select_branch(union, value, ())
        if failures := self._validate_schema(branch.json_schema, branch.graph, value, path):
            return failures
        (keyword,) = union.declaration
        quantifier = "exactly" if keyword == "oneOf" else "at least"
        return [Issue(path, f"must be valid under {quantifier} one of the schemas in `{keyword}`")]

    def _validate_schema(
        self, schema: JsonSchema, graph: SchemaGraph, value: JsonValue, path: Path
    ) -> list[Issue | tuple[Path, SchemaNode]]:
        """Return the failures of `value` in reverse order, for use as a stack."""
        if (validator := self._opaque_validators.get(id(schema))) is None:
            if len(self._opaque_validators) >= _MAX_CACHED_VALIDATORS:
                self._opaque_validators.clear()
            validator = self._opaque_validators.setdefault(id(schema), _OpaqueUnionValidator(schema, graph))
        return list(islice(validator.iter_failures(value, path), MAX_ISSUES))[::-1]
