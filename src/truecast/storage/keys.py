"""Storage keys: digests that are the same in every process and every release.

The string literals and the order of the hashed values are a storage format, pinned by tests/storage. No
truecast dataclass is hashed directly, so renaming or adding a field changes no key. Serialize a new field
that affects the result only when it differs from its default.

A key is `DIGEST` or `DIGEST.VARIANT`. The variant distinguishes callbacks that have the same name. It has no
effect on a request, so a valid value is reusable, after revalidation, under any variant of its digest.
"""

import json
from collections.abc import Callable, Mapping, Sequence
from datetime import date
from hashlib import sha256
from typing import Any

from pydantic_core import PydanticSerializationError, to_json

from truecast.core.json_value import JsonSchema
from truecast.core.limits import Limits
from truecast.core.messages import Media, Message
from truecast.schema.guards import Guards
from truecast.storage.callbacks import compute_callback_digest

VARIANT_SEPARATOR = "."


def compute_identity(
    *,
    schema: JsonSchema,
    fingerprint: str,
    parser_options: Mapping[str, Any],
    model_identities: Sequence[str],
    instructions: Sequence[str],
    extractor_options: Mapping[str, Any],
    callbacks: Sequence[Callable[..., Any]],
) -> str:
    """The digest of an extractor's configuration. It has the qualified names of `callbacks`."""
    digest = _compute_digest(
        schema,
        fingerprint,
        dump_options(parser_options),
        model_identities,
        instructions,
        [extractor_options.get(name) for name in ("system", "max_tokens", "split")],
        extractor_options.get("mode", "auto"),
        callbacks,
    )
    variant = compute_callback_digest(callbacks)
    return digest + VARIANT_SEPARATOR + variant if variant else digest


def compute_key(
    identity: str, messages: Sequence[Message], system: str, context_hash: str | None, today: date | None
) -> str:
    """The key of one result. `today` is None unless the schema has a relative date."""
    source = {"messages": list(map(_dump_message, messages)), "system": system}
    digest, separator, variant = identity.partition(VARIANT_SEPARATOR)
    return _compute_digest(digest, source, context_hash, today) + separator + variant


def dump_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """Parser options in their given order, with `Guards` and `Limits` in their stored form."""
    return {name: _dump_option(value) for name, value in options.items()}


def _dump_option(value: Any) -> Any:
    if isinstance(value, Guards):
        return {"end": value.end, "counts": value.counts}
    if isinstance(value, Limits):
        return {"size": value.size, "depth": value.depth}
    return value


def _dump_message(message: Message) -> dict[str, Any]:
    parts = [
        {"content": part.content, "media_type": part.media_type} if isinstance(part, Media) else part
        for part in message.parts
    ]
    return {"role": message.role, "parts": parts, "turn": message.turn}


def _compute_digest(*values: Any) -> str:
    return sha256(_serialize_json(values)).hexdigest()


def compute_context_digest(context: Any) -> str | None:
    """The digest ignores order, because the iteration order of a set differs between processes."""
    return (
        None if context is None else _compute_digest(_sort_recursively(json.loads(_serialize_json(context))))
    )


def _serialize_json(value: Any) -> bytes:
    try:
        return to_json(value, bytes_mode="base64", fallback=_get_qualified_name)
    except PydanticSerializationError as error:
        if "surrogate" not in str(error):
            raise
    # UTF-8 cannot encode a lone surrogate, but ASCII JSON can escape it.
    return json.dumps(value, default=repr).encode()


def _get_qualified_name(value: Any) -> str:
    return str(getattr(value, "__qualname__", type(value).__qualname__))


def _sort_recursively(data: Any) -> Any:
    if isinstance(data, dict):
        return {key: _sort_recursively(data[key]) for key in sorted(data)}
    return sorted(map(_sort_recursively, data), key=repr) if isinstance(data, list) else data
