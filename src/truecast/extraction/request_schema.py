"""The schema of a request, its rendering for each mode, and the model that receives it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from truecast.coercion.result import CoercionResult
from truecast.core.json_value import JsonSchema, JsonValue
from truecast.core.messages import Mode, Profile
from truecast.extraction import prompts
from truecast.parsing.draft import Draft
from truecast.parsing.examples import Example, format_examples
from truecast.parsing.pipeline import ParsePipeline
from truecast.schema import extensions
from truecast.schema.codec import SchemaCodec
from truecast.schema.dialects import UnsupportedSchemaError
from truecast.schema.graph import build_schema_graph
from truecast.schema.guards import Guards
from truecast.schema.keywords import transform_schema
from truecast.schema.traversal import NodeResolver

# Returns the schema node at each path of one value.
type ResolvedNodes = CoercionResult | NodeResolver

# The modes that send the schema as a request parameter.
SCHEMA_MODES = ("native", "tool")


@dataclass(slots=True)
class ModelBinding:
    # An opaque handle, which is only passed back to the driver in `CallModel`.
    model: Any
    name: str
    profile: Profile
    # In order of preference. A mode that the provider rejects is removed, for later extractions too.
    modes: tuple[Mode, ...]


@dataclass(frozen=True, slots=True)
class RenderedSchema:
    codec: SchemaCodec
    instructions: str


@dataclass(slots=True)
class RequestSchema:
    """A JSON Schema with its guards and examples. It is rendered once per profile and mode."""

    schema: JsonSchema
    name: str
    fingerprint: str
    guards: Guards
    examples: Sequence[Example] = ()
    _cache: dict[tuple[Profile, Mode], RenderedSchema | UnsupportedSchemaError] = field(default_factory=dict)
    _reversed: RequestSchema | None = None

    def render(self, profile: Profile, mode: Mode) -> RenderedSchema | UnsupportedSchemaError:
        if (rendered := self._cache.get((profile, mode))) is None:
            rendered = self._cache[profile, mode] = self._render_uncached(profile, mode)
        return rendered

    def _render_uncached(self, profile: Profile, mode: Mode) -> RenderedSchema | UnsupportedSchemaError:
        end = self.guards.end
        try:
            codec = SchemaCodec(
                self.schema,
                dialect=profile.dialect if mode in SCHEMA_MODES else None,
                envelope=mode == "json",
                end=mode == "tool" and profile.parses_arguments if end is None else end,
                counts=self.guards.counts,
                fingerprint=self.fingerprint,
            )
        except UnsupportedSchemaError as error:
            return error
        instructions = prompts.format_instructions(codec.schema, mode, profile)
        return RenderedSchema(codec, instructions + format_examples(self.examples, codec))

    def resolve_nodes(self, data: JsonValue) -> NodeResolver:
        return NodeResolver(build_schema_graph(self.schema), data)

    def reverse_fields(self) -> RequestSchema:
        """Return a copy whose objects have their properties in reverse order, or `self` if none has two."""

        def reverse_properties(node: JsonSchema) -> JsonSchema:
            if not isinstance(properties := node.get("properties"), dict):
                return node
            return node | {"properties": dict(reversed(properties.items()))}

        if self._reversed is None:
            schema = transform_schema(self.schema, reverse_properties)
            is_same = repr(schema) == repr(self.schema)
            self._reversed = self if is_same else replace(self, schema=schema, _cache={})
        return self._reversed

    def replace_schema(self, schema: JsonSchema, *, counts: bool = False) -> RequestSchema:
        """Return a copy for `schema`, without examples, and with count guards only if `counts` is true."""
        return RequestSchema(schema, self.name, self.fingerprint, Guards(self.guards.end, counts))


@dataclass(frozen=True, slots=True)
class ValueSpec:
    """The value to request: the root value or a subschema of it."""

    request_schema: RequestSchema
    parse_pipeline: ParsePipeline[Any]
    # Appended to the source in the first request.
    prompt: str = ""
    # Only the root value is validated and streamed. A subschema is validated after it is merged.
    is_root: bool = False

    def resolve_nodes(self, draft: Draft) -> ResolvedNodes:
        """Return the schema nodes of `draft.data`, with the union branches that its coercion selected."""
        # In a replay, the schema that was sent can differ from the schema that validates.
        if draft.coercion and self.request_schema.schema is self.parse_pipeline.compiled_schema.json_schema:
            return draft.coercion
        return self.request_schema.resolve_nodes(draft.data)

    def select_subschema(self, schema: JsonSchema, prompt: str) -> ValueSpec:
        """Return the spec of `schema`, a subschema of this one."""
        request_schema = self.request_schema.replace_schema(schema, counts=self.request_schema.guards.counts)
        return ValueSpec(request_schema, create_subschema_pipeline(schema, self.parse_pipeline), prompt)


def create_subschema_pipeline(schema: JsonSchema, parent: ParsePipeline[Any]) -> ParsePipeline[Any]:
    """Return a pipeline for `schema` with the options of `parent`.

    `CountOf` markers are removed, because the counted list may be outside `schema`. `parent` checks them.
    """

    def remove_count_marker(node: JsonSchema) -> JsonSchema:
        return {keyword: value for keyword, value in node.items() if keyword != extensions.COUNT_OF}

    return ParsePipeline(transform_schema(schema, remove_count_marker), **parent.options)
