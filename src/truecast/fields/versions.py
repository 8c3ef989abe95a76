"""Schema migration markers. Coercion applies them and records each application as a repair."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, GetCoreSchemaHandler, GetJsonSchemaHandler
from pydantic_core import CoreSchema

from truecast.core.json_value import JsonSchema
from truecast.schema.extensions import FORMERLY


class Formerly:
    """The previous names of a field, as in `Annotated[int, Formerly("qty")]`."""

    def __init__(self, name: str, /, *other_names: str) -> None:
        self.names = (name, *other_names)

    def __get_pydantic_json_schema__(self, schema: CoreSchema, handler: GetJsonSchemaHandler) -> JsonSchema:
        node = handler(schema)
        return {**node, FORMERLY: [*node.get(FORMERLY, ()), *self.names]}

    def __repr__(self) -> str:
        return f"Formerly({', '.join(map(repr, self.names))})"


@dataclass(frozen=True)
class Upgrade:
    """A migration from one version of an object to the next, as a class decorator or `Annotated` metadata.

    List multiple migrations oldest first.
    """

    function: Callable[[dict[str, Any]], dict[str, Any]]

    def __get_pydantic_core_schema__(self, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        return self._register_upgrade(handler(source), is_older=False)

    def __call__[Class: type](self, cls: Class) -> Class:
        existing_hook = cls.__dict__.get("__get_pydantic_core_schema__")

        def get_core_schema(owner: type, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
            schema = existing_hook.__func__(owner, source, handler) if existing_hook else handler(source)
            return self._register_upgrade(handler.resolve_ref_schema(schema), is_older=True)

        cls.__get_pydantic_core_schema__ = classmethod(get_core_schema)  # type: ignore[attr-defined]
        if issubclass(cls, BaseModel):
            cls.model_rebuild(force=True, raise_errors=False)
        return cls

    def _register_upgrade(self, schema: CoreSchema, *, is_older: bool) -> CoreSchema:
        metadata = schema.get("metadata", {})
        other_functions = [
            function for function in metadata.get("truecast_upgrades", ()) if function is not self.function
        ]
        functions = [self.function, *other_functions] if is_older else [*other_functions, self.function]
        return {**schema, "metadata": {**metadata, "truecast_upgrades": functions}}
