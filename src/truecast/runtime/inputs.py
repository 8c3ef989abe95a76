"""The accepted forms of a source, and its limits."""

from base64 import b64decode
from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any

from truecast.core.errors import ReplyError, SchemaError
from truecast.core.json_value import JsonSchema
from truecast.core.messages import Media, Message
from truecast.documents.document import (
    MAX_FILE_BYTES,
    MAX_SOURCE_CHARACTERS,
    Document,
    has_searchable_text,
    validate_size,
)
from truecast.documents.formats import get_media_type
from truecast.documents.loader import add_text_layer, load_source
from truecast.extraction.state import ExtractionInput
from truecast.schema.extensions import GROUNDED
from truecast.schema.keywords import get_required_keys, resolve_schema

type Content = str | Document | Media | PathLike[str]
type Input = Content | Sequence[Content] | Sequence[Mapping[str, Any]]

_ROLES = ("system", "developer", "user", "assistant")


def parse_input(source: Input | ExtractionInput, encoding: str = "utf-8-sig") -> ExtractionInput:
    """Normalize `source` to messages. Raises ReplyError for a file that cannot be loaded."""
    if isinstance(source, ExtractionInput):
        return source
    if isinstance(source, str):
        return ExtractionInput((Message("user", (source,)),))
    is_chat = isinstance(source, (list, tuple)) and any(
        isinstance(item, Mapping) and "role" in item for item in source
    )
    turns: Any = source if is_chat else [{"role": "user", "content": source}]
    system_texts, messages, dates = [], [], set()
    for turn in turns:
        if not isinstance(turn, Mapping) or turn.get("role") not in _ROLES or turn.get("tool_calls"):
            raise SchemaError(f"a chat message needs content and one of the roles {', '.join(_ROLES)}")
        content = turn.get("content")
        items = content if isinstance(content, (list, tuple)) else [content]
        documents = [_parse_part(item, encoding) for item in items]
        dates |= {document.date for document in documents if document.date}
        parts = tuple(part for document in documents for part in document.get_parts())
        message = Message("assistant" if turn["role"] == "assistant" else "user", parts)
        if turn["role"] in ("system", "developer"):
            system_texts.append(message.text)
        else:
            messages.append(message)
    return ExtractionInput(tuple(messages), "\n\n".join(system_texts), max(dates, default=None))


def validate_source(source: ExtractionInput, schema: JsonSchema) -> None:
    """Raise ReplyError if `source` is too large, cannot be encoded in a request, or cannot match `schema`."""
    texts, media_size = [source.system], 0
    for message in source.messages:
        for part in message.parts:
            if isinstance(part, str):
                texts.append(part)
            else:
                media_size += len(part.content)
    validate_size("the source", sum(map(len, texts)), MAX_SOURCE_CHARACTERS, "characters")
    validate_size("the source", media_size, MAX_FILE_BYTES, "bytes")
    for text in texts:
        if not text.isascii() and (index := _find_surrogate(text)) is not None:
            raise ReplyError(
                "invalid",
                f"the source is not valid Unicode: it has the lone surrogate U+{ord(text[index]):04X} at "
                f"index {index:,}, usually the result of truncating an emoji",
            )
    if (
        media_size
        and not has_searchable_text(source.text)
        and _requires_grounded_value(schema, schema, set())
    ):
        raise ReplyError(
            "unverified",
            "the schema requires a Grounded field, and the source has no text to verify it against; add its "
            "OCR text to the source, or remove Grounded",
        )


def _requires_grounded_value(declaration: Any, root: JsonSchema, visited_ids: set[int]) -> bool:
    if id(declaration) in visited_ids:
        return False
    visited_ids.add(id(declaration))
    schema = resolve_schema(declaration, root)
    if schema.get(GROUNDED) and isinstance(schema.get("type"), str) and schema["type"] != "array":
        return True
    properties = schema.get("properties", {})
    required = (properties[key] for key in get_required_keys(schema) if key in properties)
    return any(_requires_grounded_value(child, root, visited_ids) for child in required)


def _find_surrogate(text: str) -> int | None:
    try:
        text.encode()
    except UnicodeEncodeError as error:
        return error.start
    return None


def _parse_media_url(url: str) -> Media:
    if not url.startswith("data:"):
        return Media(url, get_media_type(url.partition("?")[0]) or "image/jpeg")
    header, _, encoded = url.partition(",")
    return Media(b64decode(encoded), header.removeprefix("data:").partition(";")[0])


def _parse_part(part: Any, encoding: str) -> Document:
    match part:
        case Document():
            return part
        case str(text) | {"type": "text" | "input_text", "text": str(text)}:
            return Document(text)
        case Media():
            return Document.from_parts([add_text_layer(part)])
        case PathLike():
            return load_source(part, encoding=encoding)
        case {"image_url": {"url": str(url)} | str(url)} | {"file": {"file_data": str(url)}}:
            return _parse_part(_parse_media_url(url), encoding)
    raise SchemaError(
        "source must be text, a Document, a Path, Media, a list of those, or chat messages, "
        f"not a {type(part).__name__}"
    )
