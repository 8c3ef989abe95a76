"""The two validators, Pydantic's for a type and jsonschema-rs for a dict, and their errors as issues."""

from collections.abc import Iterator
from typing import Any

from pydantic_core import ErrorDetails, SchemaValidator, ValidationError, core_schema

from truecast.core.errors import MAX_ISSUES, MISSING_MESSAGE, Issue, IssueCode, SchemaError
from truecast.core.json_value import JsonSchema, JsonValue, Path, format_path
from truecast.schema.core_schemas import iter_named_fields
from truecast.schema.generation import get_alias_paths
from truecast.schema.unions import find_nearest, measure_issues

# Substrings of Pydantic's error types and of JSON Schema keywords. The first code that matches applies.
_ISSUE_CODES: dict[IssueCode, tuple[str, ...]] = {
    "missing": ("missing", "required"),
    "unknown_key": ("extra_forbidden", "unexpected_keyword", "additionalProperties", "unevaluatedProperties"),
    "ambiguous": ("ambiguous",),
    "ungrounded": ("ungrounded",),
    "sensitive": ("sensitive",),
    "choice": ("enum", "literal", "const", "union_tag"),
    "length": ("too_short", "too_long", "Length", "Items", "minProperties", "maxProperties"),
    "bound": ("greater_than", "less_than", "inimum", "aximum", "ultiple", "decimal_max", "decimal_whole"),
    "pattern": ("pattern",),
    "type": ("type", "parsing", "format", "json_invalid", "finite_number", "int_from_float"),
}


def _get_issue_code(name: str) -> IssueCode:
    return next(
        (
            code
            for code, substrings in _ISSUE_CODES.items()
            if any(substring in name for substring in substrings)
        ),
        "rule",
    )


def _select_branch_issues(issues_by_branch: list[list[Issue]], path: Path) -> list[Issue]:
    """Return the issues of the union branch that is nearest to the value at `path`."""
    nearest = find_nearest(
        [
            (issues, measure_issues([(issue.path, issue.message, issue.code) for issue in issues], path))
            for issues in issues_by_branch
        ]
    )
    return nearest[0] if nearest else []


def convert_pydantic_error(error: ValidationError, data: JsonValue) -> list[Issue]:
    details = error.errors(include_url=False, include_context=False, include_input=False)
    return _locate_errors(details[:MAX_ISSUES], 0, data, ())


def _locate_errors(details: list[ErrorDetails], depth: int, data: JsonValue, path: Path) -> list[Issue]:
    """Convert `details` to issues. A location mixes keys with branch labels, which `data` distinguishes."""
    issues, by_step, branches = [], dict[str | int, list[ErrorDetails]](), []
    for detail in details:
        rest, code = detail["loc"][depth:], _get_issue_code(detail["type"])
        if not rest or (code == "missing" and len(rest) == 1):
            message = detail["msg"].removeprefix("Value error, ").removeprefix("Assertion failed, ")
            issues.append(
                Issue((*path, *rest), MISSING_MESSAGE if detail["type"] == "missing" else message, code)
            )
        else:
            by_step.setdefault(rest[0], []).append(detail)
    for step, nested_details in by_step.items():
        if step in data if isinstance(data, dict) else isinstance(data, list) and step in range(len(data)):
            issues += _locate_errors(nested_details, depth + 1, data[step], (*path, step))
        else:
            branches.append(_locate_errors(nested_details, depth + 1, data, path))
    return issues + _select_branch_issues(branches, path)


def compile_core_validator(schema: Any, config: Any = None) -> SchemaValidator:
    """Compile the Pydantic core `schema`, including its changes to the schemas of classes.

    By default pydantic-core reuses each class's prebuilt validator and ignores such changes. No public option
    disables that, so this is the only use of the private `_use_prebuilt`, and a contract test covers it.
    """
    return SchemaValidator(schema, config, _use_prebuilt=False)


def compile_item_validator(schema: Any, path: Path) -> SchemaValidator | None:
    """Return the validator of the items of the list at `path` in a Pydantic core schema."""
    definitions = schema.get("definitions", [])
    by_reference = {definition["ref"]: definition for definition in definitions}
    steps, config = list(path), None
    while schema is not None:
        config = schema.get("config", config)
        if "fields" in schema and steps:
            named_fields, step = iter_named_fields(schema), steps.pop(0)
            schema = next(
                (field for name, field in named_fields if [step] in ([name], *get_alias_paths(field))), None
            )
        elif schema["type"] == "dict" and steps:
            schema, steps = schema.get("values_schema"), steps[1:]
        elif "items_schema" in schema and not steps:
            items = schema["items_schema"]
            items = items[0] if isinstance(items, list) else items
            return compile_core_validator(core_schema.definitions_schema(items, definitions), config)
        elif "schema_ref" in schema:
            schema = by_reference.get(schema["schema_ref"])
        else:
            schema = schema.get("schema") or schema.get("json_schema") or schema.get("lax_schema")
    return None


def compile_json_validator(schema: JsonSchema) -> Any:
    import jsonschema_rs

    try:
        return jsonschema_rs.validator_for(schema, validate_formats=True, offline=True, mask="the value")
    except (ValueError, jsonschema_rs.ReferencingError) as error:
        reason = str(error).partition("\n")[0]
        if path := getattr(error, "instance_path", None):
            reason = f"at {format_path(path)}, {reason}"
    raise SchemaError(f"not a usable JSON Schema: {reason}")


def convert_json_error(error: Any, base_path: Path = ()) -> Iterator[Issue]:
    """Yield the issues of a jsonschema-rs `error` in the value at `base_path`."""
    path, code = (*base_path, *error.instance_path), _get_issue_code(error.kind.name)
    if code == "missing":
        yield Issue((*path, error.kind.as_dict()["property"]), MISSING_MESSAGE, code)
    elif code == "unknown_key":
        for key in error.kind.as_dict()["unexpected"]:
            yield Issue((*path, key), "is not a field of this object", code)
    else:
        yield Issue(path, error.message.removeprefix("the value "), code)
