"""Whether a list is meant to have every record of the source, or a subset. The model reads the task."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Literal

from truecast.core.errors import ProviderError
from truecast.core.json_value import Path
from truecast.extraction import prompts
from truecast.extraction.chunking.chunks import Chunk
from truecast.extraction.chunking.requests import ChunkRequester
from truecast.extraction.request_schema import ValueSpec
from truecast.extraction.steps import Steps
from truecast.localization.text import Span
from truecast.schema.graph import SchemaNode
from truecast.verification.source_index import SourceIndex

type Scope = Literal["all", "filter", "selection"]

_SCOPES: tuple[Scope, ...] = ("all", "filter", "selection")
_SCHEMA = {"type": "object", "properties": {"scope": {"enum": list(_SCOPES)}}, "required": ["scope"]}
_SAMPLE_COUNT = 3


def request_scope(
    requester: ChunkRequester, spec: ValueSpec, path: Path, records: Sequence[Span], context: Sequence[Span]
) -> Steps[Scope | None]:
    """Ask about the list at `path`, showing a few of `records`. None if there is no usable answer."""
    prompt = prompts.format_scope_prompt(spec.request_schema.schema, path)
    chunk = Chunk(requester.source.text, records[:_SAMPLE_COUNT], context)
    for answer in (
        yield from requester.request_chunks(spec.select_subschema(_SCHEMA, prompt), [chunk], "scope")
    ):
        if isinstance(answer.error, ProviderError) and answer.error.kind != "budget":
            raise answer.error
        return next((scope for scope in _SCOPES if scope == answer.get_value(("scope",))), None)
    return None


def is_count_stated(
    requester: ChunkRequester, node: SchemaNode, count: int, context: Sequence[Span] = ()
) -> bool:
    """Whether the task, or the `context` in the source, has the number `count`, as in `the top three`."""
    texts = [node.hint, *get_instructions(requester, node)]
    texts += [requester.source.text[start:end] for start, end in context]
    return bool(SourceIndex("\n".join(texts).replace("_", " ")).find_number(Decimal(count)))


def get_instructions(requester: ChunkRequester, node: SchemaNode) -> list[str]:
    """The user's texts that may restrict the list at `node`."""
    descriptions = (schema.get("description") for schema in (node.json_schema, node.graph.root))
    texts = (requester.state.config.system, requester.state.input.system, *descriptions)
    return [text for text in texts if text and isinstance(text, str)]


def get_max_items(node: SchemaNode) -> int | None:
    return (node.get_only_option("array") or node).json_schema.get("maxItems")
