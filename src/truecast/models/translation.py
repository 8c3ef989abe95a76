"""Request and response translation that all APIs share. Nothing here does I/O or imports an SDK."""

import base64
import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any, Protocol

from truecast.core.messages import Media, Message, Reply, Request, TokenLogprobs, Usage
from truecast.core.stop_reasons import classify_stop_reason

type Json = dict[str, Any]

_SEVERITY = {"complete": 0, "unknown": 1, "cut": 2, "refused": 3}
_DECODER = json.JSONDecoder()


class StreamAccumulator(Protocol):
    """Collects stream events into the shape of a non-streaming response."""

    def add_event(self, event: Json) -> tuple[str, str]:
        """Return what `event` adds to the text, and to the arguments of the first function call."""

    def build_response(self) -> Json: ...


class DeltaBuffer:
    """The deltas of one streamed string. Some gateways repeat all preceding text in each delta."""

    def __init__(self) -> None:
        self._deltas: list[str] = []
        self._length = 0
        self._may_be_cumulative = False

    def add_delta(self, delta: str) -> str:
        """Return the text to preview, which is empty once the deltas might be cumulative."""
        if delta:
            if 0 < self._length <= len(delta) and delta.startswith("{") and not self._may_be_cumulative:
                self._may_be_cumulative = delta.startswith("".join(self._deltas))
            self._deltas.append(delta)
            self._length += len(delta)
        return "" if self._may_be_cumulative else delta

    def get_text(self) -> str:
        """Return the last delta if it repeats the others and is a JSON object, else the concatenation."""
        if self._may_be_cumulative:
            *earlier_deltas, last_delta = self._deltas
            is_cumulative = all(current.startswith(previous) for previous, current in pairwise(self._deltas))
            if (is_cumulative or last_delta == "".join(earlier_deltas)) and parse_object(
                last_delta
            ) is not None:
                return last_delta
        return "".join(self._deltas)


def select_stop_reason(*reasons: str | None) -> str | None:
    """Return the most severe of `reasons`, ignoring absent ones."""
    present_reasons = filter(None, reasons)
    return max(present_reasons, key=lambda reason: _SEVERITY[classify_stop_reason(reason)], default=None)


def build_reply(
    request: Request,
    text: str,
    arguments: Sequence[str],
    *,
    reason: str | None,
    usage: Usage,
    turn: Any,
    limited_tokens: int | None = None,
    logprobs: TokenLogprobs = (),
) -> Reply:
    """Build a reply from `arguments` (one JSON text per function call), or from `text` if there are none.

    `limited_tokens` is the count that `request.max_tokens` applies to, by default `usage.output_tokens`.
    """
    stop = classify_stop_reason(reason)
    limited_tokens = limited_tokens or usage.output_tokens
    if stop == "complete" and request.max_tokens and limited_tokens >= request.max_tokens:
        # vLLM and llama.cpp report some truncated replies as complete.
        stop, reason = "cut", f"{reason}, with all {request.max_tokens} tokens used"
    # Servers reject a history with malformed arguments. A reply without `turn` is replayed as plain text.
    if stop != "complete" or any(parse_object(call) is None for call in arguments):
        turn = None
    skips_tool = request.mode == "tool" and not arguments
    return Reply("\n".join(arguments) or text, stop, usage, reason, turn, skips_tool, logprobs)


def parse_object(text: str) -> Json | None:
    """Return the JSON object in `text`, or None if there is none or it cannot be serialized again."""
    try:
        value = json.loads(text)
        json.dumps(value, allow_nan=False)
    except ValueError, RecursionError:
        return None
    return value if isinstance(value, dict) else None


def extract_misplaced_reply(reasoning: object) -> str:
    """Return `reasoning` if it is exactly one JSON object or array, and otherwise "".

    A server's reasoning parser labels the whole output as reasoning when a grammar suppresses `</think>`.
    """
    if isinstance(reasoning, str) and reasoning.lstrip().startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            json.loads(reasoning)
            return reasoning
    return ""


def decode_response(body: str, arguments_key: str) -> Any:
    """Parse `body`, but keep each object under `arguments_key` as its original JSON text.

    Parsing function-call arguments here would round long numbers and hide duplicate keys from the parser.
    """
    # The lookbehind for an escaped quote comes second: a pattern that starts with a literal is much faster.
    key_pattern = re.compile(rf'"{arguments_key}"(?<!\\"{arguments_key}")\s*:\s*(?={{)')
    segments, offset = [], 0
    while match := key_pattern.search(body, offset):
        _, end = _DECODER.raw_decode(body, match.end())
        segments += [body[offset : match.end()], json.dumps(body[match.end() : end])]
        offset = end
    return json.loads("".join(segments) + body[offset:])


def serialize_arguments(arguments: Any) -> str:
    """Return function-call arguments as JSON text, whether they arrived as text or parsed."""
    return arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)


def iter_with_previous_turn(messages: Sequence[Message]) -> Iterator[tuple[Message, Any]]:
    """Yield each message but blank assistant messages, with the `turn` of the message before it."""
    previous_turn = None
    for message in messages:
        if message.role == "user" or message.turn or message.text.strip():
            yield message, previous_turn
        previous_turn = message.turn


def convert_parts[T](message: Message, convert_part: Callable[[str | Media], T]) -> list[T]:
    """Whitespace-only text parts are omitted, because Claude rejects them, also behind a gateway."""
    return [convert_part(part) for part in message.parts if not isinstance(part, str) or part.strip()]


def convert_content(message: Message, convert_part: Callable[[str | Media], Any]) -> Any:
    """Return a string if `message` has only text, and otherwise a list of converted parts."""
    is_text_only = all(isinstance(part, str) for part in message.parts)
    return message.text if is_text_only else convert_parts(message, convert_part)


def to_base64(content: bytes) -> str:
    return base64.b64encode(content).decode()


def to_url(media: Media) -> str:
    if isinstance(media.content, str):
        return media.content
    return f"data:{media.media_type};base64,{to_base64(media.content)}"
