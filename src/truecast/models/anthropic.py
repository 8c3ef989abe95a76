"""Anthropic's Messages API, including the Bedrock, Vertex and Foundry clients."""

from collections import defaultdict
from itertools import groupby

from truecast.core.messages import Media, Reply, Request, Usage
from truecast.models.failures import ResponseError
from truecast.models.stainless_adapter import StainlessAdapter
from truecast.models.translation import (
    DeltaBuffer,
    Json,
    build_reply,
    convert_parts,
    iter_with_previous_turn,
    parse_object,
    serialize_arguments,
    to_base64,
)

# Maps the field of a delta to the field of the content block that it extends.
_DELTA_FIELDS = {"text": "text", "thinking": "thinking", "signature": "signature", "partial_json": "input"}
# These stop reasons are server failures, so a retry of the same request can succeed.
_SERVER_FAILURE_REASONS = ("schema_enforcement_failed", "server_timeout")


class MessagesAccumulator:
    def __init__(self) -> None:
        self._stop_reason: str | None = None
        self._usage: Json = {}
        self._blocks: dict[int, Json] = {}
        self._buffers: dict[tuple[int, str], DeltaBuffer] = defaultdict(DeltaBuffer)
        self._first_call_index: int | None = None

    def add_event(self, event: Json) -> tuple[str, str]:
        match event["type"]:
            case "message_start":
                self._usage = event["message"].get("usage") or {}
            case "content_block_start":
                block = self._blocks[event["index"]] = event["content_block"]
                if block["type"] == "tool_use" and self._first_call_index is None:
                    self._first_call_index = event["index"]
                return block.get("text", ""), ""
            case "content_block_delta":
                index, delta = event["index"], event["delta"]
                previews = {
                    block_field: self._buffers[index, block_field].add_delta(delta[delta_field])
                    for delta_field, block_field in _DELTA_FIELDS.items()
                    if delta.get(delta_field)
                }
                arguments = previews.get("input", "") if index == self._first_call_index else ""
                return previews.get("text", ""), arguments
            case "message_delta":
                self._stop_reason = event["delta"].get("stop_reason") or self._stop_reason
                self._usage |= {key: count for key, count in (event.get("usage") or {}).items() if count}
        return "", ""

    def build_response(self) -> Json:
        blocks = {index: dict(block) for index, block in self._blocks.items()}
        for (index, field), buffer in self._buffers.items():
            prefix = "" if field == "input" else blocks[index].get(field) or ""
            blocks[index][field] = prefix + buffer.get_text()
        return {"content": list(blocks.values()), "stop_reason": self._stop_reason, "usage": self._usage}


class Anthropic(StainlessAdapter):
    """A Messages API model. The API has no JSON mode, so `json` sends the same request as `prompt`."""

    api = "anthropic"
    _package, _client_class = "anthropic", "Anthropic"
    _default_url = "https://api.anthropic.com"
    _url_variable, _key_variable = "ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY"
    _resource = "messages"
    _keyword_fields = ("messages", "max_tokens", "stream", "workspace_id", "user_profile_id")
    _arguments_key = "input"
    _accumulator_class = MessagesAccumulator

    def _build_body(self, request: Request, is_streaming: bool) -> Json:
        body: Json = {"messages": _convert_messages(request), "max_tokens": request.max_tokens}
        if is_streaming:
            body["stream"] = True
        if request.system.strip():
            body["system"] = [{"type": "text", "text": request.system}]
        if request.mode == "native":
            body["output_config"] = {"format": {"type": "json_schema", "schema": request.schema}}
        elif request.mode == "tool":
            strict = {"strict": True} if self.profile.strict else {}
            body["tools"] = [{"name": request.name, "input_schema": request.schema, **strict}]
            # A forced call is rejected with manual thinking, and silently disables adaptive thinking.
            if self.profile.forces_tool and self._thinking_settings.get("type", "disabled") == "disabled":
                body["tool_choice"] = {"type": "tool", "name": request.name}
        # Tools precede the system prompt, so one cache breakpoint on the later of them covers both.
        cache_control = self._settings.get("cache_control", {"type": "ephemeral"})
        if (
            cache_control
            and self.profile.caches_prompt
            and (prefix := body.get("system") or body.get("tools"))
        ):
            prefix[-1]["cache_control"] = cache_control
        return body

    @property
    def _thinking_settings(self) -> Json:
        return self._settings.get("thinking") or {}

    def _get_default_max_tokens(self) -> int:
        """The API requires `max_tokens`, and it must exceed `thinking.budget_tokens`."""
        return (self.profile.max_tokens or 8192) + int(self._thinking_settings.get("budget_tokens", 0))

    def _parse_response(self, response: Json, request: Request) -> Reply:
        blocks, reason, counts = response["content"], response.get("stop_reason"), response.get("usage") or {}
        if reason in _SERVER_FAILURE_REASONS:
            raise ResponseError(f"the provider discarded the reply (stop_reason={reason!r})")
        groups = groupby(blocks, key=lambda block: block["type"])
        texts = ["".join(block["text"] for block in group) for kind, group in groups if kind == "text"]
        texts = [text for text in texts if text.strip()]
        arguments = [serialize_arguments(block["input"]) for block in blocks if block["type"] == "tool_use"]
        turn = [
            block | {"input": parse_object(serialize_arguments(block["input"]))}
            if "input" in block
            else block
            for block in blocks
            if block["type"] != "text" or block["text"].strip()  # The API rejects a blank text block.
        ]
        cached_tokens = counts.get("cache_read_input_tokens") or 0
        cache_write_tokens = counts.get("cache_creation_input_tokens") or 0
        input_tokens = (counts.get("input_tokens") or 0) + cached_tokens + cache_write_tokens
        usage = Usage(input_tokens, counts.get("output_tokens") or 0, cached_tokens, cache_write_tokens)
        # With structured output, only the text after the last thinking block is the reply.
        text = "\n".join(texts[-1:] if request.mode == "native" else texts)
        return build_reply(
            request, text, arguments, reason=reason, usage=usage, turn=turn if arguments or text else None
        )


def _convert_messages(request: Request) -> list[Json]:
    messages = []
    for message, previous_turn in iter_with_previous_turn(request.messages):
        tool_results = [
            {"type": "tool_result", "tool_use_id": block["id"], "is_error": True, "content": message.text}
            for block in previous_turn or ()
            if block["type"] == "tool_use"
        ]
        if content := message.turn or tool_results or convert_parts(message, _convert_part):
            messages.append({"role": message.role, "content": content})
    return messages


def _convert_part(part: str | Media) -> Json:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    if isinstance(part.content, str):
        source = {"type": "url", "url": part.content}
    else:
        source = {"type": "base64", "media_type": part.media_type, "data": to_base64(part.content)}
    return {"type": "image" if part.media_type.startswith("image/") else "document", "source": source}
