"""The JSON Schema of a Python type, with `extensions` for what the standard keywords cannot express."""

from collections.abc import Callable, Iterable
from typing import Any

from pydantic import PydanticInvalidForJsonSchema
from pydantic.json_schema import GenerateJsonSchema

from truecast.core.json_value import JsonSchema
from truecast.schema import extensions


class SchemaGenerator(GenerateJsonSchema):
    def __init__(self) -> None:
        super().__init__()
        self.upgrades: dict[str, Callable[..., Any]] = {}

    def emit_warning(self, kind: Any, detail: str) -> None:
        """Suppress warnings: a default without a JSON form is only used by the validator."""

    def generate_inner(self, schema: Any) -> JsonSchema:
        json_schema = super().generate_inner(schema)
        functions = schema.get("metadata", {}).get("truecast_upgrades")
        if functions:
            definition = self.resolve_ref_schema(json_schema) if "ref" in schema else json_schema
            definition[extensions.UPGRADES] = [self._register_upgrade(function) for function in functions]
        return json_schema

    def _register_upgrade(self, function: Callable[..., Any]) -> str:
        name = getattr(function, "__name__", "upgrade")
        while self.upgrades.setdefault(name, function) is not function:
            name += "'"
        return name

    def decimal_schema(self, schema: Any) -> JsonSchema:
        json_schema = super().decimal_schema(schema)
        json_schema["anyOf"][-1][extensions.DECIMAL] = True
        return json_schema

    def union_schema(self, schema: Any) -> JsonSchema:
        json_schema = super().union_schema(schema)
        types = {choice.get("type") for choice in schema["choices"] if isinstance(choice, dict)}
        if {"float", "decimal"} <= types and json_schema.get("anyOf", []).count({"type": "number"}) == 1:
            # Pydantic merges the float with the number form of the Decimal, which would hide the float.
            branches = json_schema["anyOf"]
            index = next((i for i, branch in enumerate(branches) if extensions.DECIMAL in branch), 0)
            if branches[index - 1] == {"type": "number"}:
                branches.insert(index, {"type": "number"})
        return json_schema

    def default_schema(self, schema: Any) -> JsonSchema:
        json_schema = super().default_schema(schema)
        if (factory := schema.get("default_factory")) is None:
            return json_schema
        is_empty = any(factory is kind for kind in (list, dict, set, tuple, str))
        return {**json_schema, extensions.DEFAULT_FACTORY: "empty" if is_empty else "other"}

    def enum_schema(self, schema: Any) -> JsonSchema:
        has_missing_hook = schema["cls"]._missing_.__qualname__ != "Enum._missing_"
        return _mark_user_validator(has_missing_hook, super().enum_schema(schema))

    def dict_schema(self, schema: Any) -> JsonSchema:
        json_schema = super().dict_schema(schema)
        if schema.get("keys_schema", {}).get("type", "any") not in ("any", "str"):
            json_schema[extensions.KEYS] = self.generate_inner(schema["keys_schema"])
        return json_schema

    def function_before_schema(self, schema: Any) -> JsonSchema:
        return self._generate_function_schema(super().function_before_schema, schema)

    def function_wrap_schema(self, schema: Any) -> JsonSchema:
        return self._generate_function_schema(super().function_wrap_schema, schema)

    def function_plain_schema(self, schema: Any) -> JsonSchema:
        return self._generate_function_schema(super().function_plain_schema, schema)

    def _generate_function_schema(self, generate: Callable[[Any], JsonSchema], schema: Any) -> JsonSchema:
        try:
            return _mark_user_validator(not is_pydantic_function(schema), generate(schema))
        except PydanticInvalidForJsonSchema:
            return {extensions.RAW: True}

    def model_schema(self, schema: Any) -> JsonSchema:
        json_schema = _mark_discarded_keys(super().model_schema(schema), schema["cls"].model_config)
        return _mark_user_validator(schema.get("custom_init"), json_schema)

    def dataclass_schema(self, schema: Any) -> JsonSchema:
        return _mark_discarded_keys(super().dataclass_schema(schema), schema.get("config", {}))

    def typed_dict_schema(self, schema: Any) -> JsonSchema:
        json_schema = self._add_field_names(super().typed_dict_schema(schema), schema["fields"].items())
        return _mark_discarded_keys(json_schema, schema.get("config", {}))

    def model_fields_schema(self, schema: Any) -> JsonSchema:
        return self._add_field_names(super().model_fields_schema(schema), schema["fields"].items())

    def dataclass_args_schema(self, schema: Any) -> JsonSchema:
        fields = [(field["name"], field) for field in schema["fields"]]
        return self._add_field_names(super().dataclass_args_schema(schema), fields)

    def _add_field_names(self, json_schema: JsonSchema, fields: Iterable[tuple[str, Any]]) -> JsonSchema:
        properties = json_schema["properties"]
        for name, field in fields:
            if not (paths := get_alias_paths(field)):
                continue
            if any(len(path) > 1 for path in paths):  # JSON Schema cannot say where such a field is read.
                json_schema[extensions.RAW] = True
            keys = [path[0] for path in paths if len(path) == 1 and self._config.validate_by_alias]
            if self._config.validate_by_name or self._config.populate_by_name:
                keys.append(name)
            if primary_key := next((key for key in keys if key in properties), None):
                aliases = [key for key in keys if key not in properties]
                properties[primary_key] = {
                    **properties[primary_key],
                    extensions.NAME: name,
                    extensions.ALIASES: aliases,
                }
        return json_schema


def is_pydantic_function(function_schema: Any) -> bool:
    """Whether a validator function belongs to Pydantic and not to the user."""
    function = function_schema["function"]["function"]
    module = getattr(getattr(function, "func", function), "__module__", None) or ""
    return module.partition(".")[0] == "pydantic"


def get_alias_paths(field: Any) -> list[list[Any]]:
    """Return the paths, other than its name, at which the validator looks for `field`."""
    if not (alias := field.get("validation_alias")):
        return []
    return [[alias]] if isinstance(alias, str) else alias if isinstance(alias[0], list) else [alias]


def _mark_user_validator(condition: object, json_schema: JsonSchema) -> JsonSchema:
    return {**json_schema, extensions.RAW: True} if condition else json_schema


def _mark_discarded_keys(json_schema: JsonSchema, config: Any) -> JsonSchema:
    if "properties" in json_schema and "additionalProperties" not in json_schema:
        json_schema[extensions.DISCARDS] = (
            config.get("extra") or config.get("extra_fields_behavior") or "default"
        )
    return json_schema
