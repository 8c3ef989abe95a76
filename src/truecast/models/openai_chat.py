"""Chat Completions: OpenAI's older API, which most other servers implement."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

from truecast.core.errors import ProviderError
from truecast.core.messages import Media, Reply, Request
from truecast.core.stop_reasons import classify_stop_reason
from truecast.models.adapter import PLACEHOLDER_KEY
from truecast.models.failures import ResponseError
from truecast.models.logprobs import parse_logprobs
from truecast.models.stainless_adapter import OpenAIAdapter
from truecast.models.token_counts import build_usage
from truecast.models.translation import (
    DeltaBuffer,
    Json,
    build_reply,
    convert_content,
    extract_misplaced_reply,
    iter_with_previous_turn,
    select_stop_reason,
    serialize_arguments,
    to_url,
)


class _ChoiceAccumulator:
    def __init__(self) -> None:
        self._choice: Json = {}
        self._buffers: dict[str, DeltaBuffer] = defaultdict(DeltaBuffer)
        self._reasoning_details: list[Json] = []
        self._logprobs: list[Json] = []
        # Every function call with its arguments, and the latest call at each index.
        self._calls: list[tuple[Json, DeltaBuffer]] = []
        self._call_by_index: dict[int | None, tuple[Json, DeltaBuffer]] = {}

    def add_choice(self, choice: Json) -> tuple[str, str]:
        for key in ("finish_reason", "native_finish_reason"):
            if reason := choice.get(key):
                self._choice[key] = select_stop_reason(self._choice.get(key), reason)
        if choice.get("error"):
            self._choice["error"] = choice["error"]
        if choice.get("logprobs"):
            self._logprobs += _get_logprob_entries(choice)
        delta = choice.get("delta") or {}
        if len(delta) == 1 and isinstance(content := delta.get("content"), str):  # The most frequent event.
            return self._buffers["content"].add_delta(content), ""
        for key in ("refusal", "reasoning_content", "reasoning"):
            if delta.get(key):
                self._buffers[key].add_delta(_get_text(delta[key]))
        self._reasoning_details += delta.get("reasoning_details") or ()
        text = self._buffers["content"].add_delta(_get_text(delta.get("content")))
        return text, "".join(map(self._add_call_delta, delta.get("tool_calls") or ()))

    def _add_call_delta(self, delta: Json) -> str:
        function, index = delta.get("function") or {}, delta.get("index")
        call = self._call_by_index.get(index)
        # Some servers give every call the same index. A new call has a name and a different id.
        if not call or (function.get("name") and delta.get("id") not in (None, "", call[0].get("id"))):
            call = self._call_by_index[index] = (delta | {"function": dict(function)}, DeltaBuffer())
            self._calls.append(call)
        arguments = call[1].add_delta(serialize_arguments(function.get("arguments") or ""))
        return arguments if call is self._calls[0] else ""

    def build_choice(self) -> Json:
        message: Json = {key: buffer.get_text() for key, buffer in self._buffers.items()}
        message["reasoning_details"] = self._reasoning_details
        message["tool_calls"] = [
            call | {"function": call["function"] | {"arguments": buffer.get_text()}}
            for call, buffer in self._calls
        ]
        return self._choice | {"message": message, "logprobs": {"content": self._logprobs}}


class ChatAccumulator:
    def __init__(self) -> None:
        self._usage: Json | None = None
        self._choices: dict[int, _ChoiceAccumulator] = defaultdict(_ChoiceAccumulator)

    def add_event(self, event: Json) -> tuple[str, str]:
        self._usage = event.get("usage") or self._usage
        previews = "", ""
        for choice in event.get("choices") or ():
            deltas = self._choices[choice.get("index") or 0].add_choice(choice)
            previews = deltas if len(self._choices) == 1 else previews
        return previews

    def build_response(self) -> Json:
        choices = [choice.build_choice() for choice in self._choices.values()]
        return {"choices": choices or [{}], "usage": self._usage}


class OpenAIChat(OpenAIAdapter):
    """A Chat Completions model: OpenAI, Azure, vLLM, Ollama, llama.cpp, DeepSeek, Groq or OpenRouter."""

    api = "openai-chat"
    _resource, _keyword_fields = "chat.completions", ("messages", "stream")
    _accumulator_class = ChatAccumulator

    def __init__(self, name: str, client: Any = None, **options: Any) -> None:
        super().__init__(name, client, **options)
        if options.get("max_completion_tokens") and not self.server_name:
            self.profile = replace(self.profile, cap_field="max_completion_tokens")

    def _get_default_key(self) -> str | None:
        return PLACEHOLDER_KEY if self.server_name in ("", "ollama", "vllm", "llama.cpp") else None

    def _build_body(self, request: Request, is_streaming: bool) -> Json:
        body: Json = {"messages": _convert_messages(request)}
        if is_streaming:
            body |= {"stream": True, "stream_options": {"include_usage": True}}
        if request.max_tokens:
            body[self.profile.cap_field] = request.max_tokens
        if self._should_request_logprobs(request):
            body["logprobs"] = True
        definition: Json = {"name": request.name} | ({"strict": True} if self.profile.strict else {})
        if request.mode == "native":
            json_schema = definition | {"schema": request.schema}
            body["response_format"] = {"type": "json_schema", "json_schema": json_schema}
        elif request.mode == "json":
            body["response_format"] = {"type": "json_object"}
        elif request.mode == "tool":
            body["tools"] = [{"type": "function", "function": definition | {"parameters": request.schema}}]
            if self.profile.forces_tool:
                body["tool_choice"] = {"type": "function", "function": {"name": request.name}}
        return body

    def _parse_response(self, response: Json, request: Request) -> Reply:
        # `n` is always 1, so several choices are one turn that a gateway has split.
        choices, counts = response["choices"], response.get("usage") or {}
        messages = [choice.get("message") or {} for choice in choices]
        reason = self._get_stop_reason(choices, has_usage=bool(counts))
        turn = _merge_messages(messages)
        text, calls = turn["content"] or "", turn.get("tool_calls", ())
        if refusal := "".join(message.get("refusal") or "" for message in messages):
            text, reason = refusal, "refusal"
        usage = build_usage(
            counts.get("prompt_tokens"),
            counts.get("completion_tokens"),
            counts.get("total_tokens"),
            (counts.get("prompt_tokens_details") or {}).get("cached_tokens"),
            (counts.get("completion_tokens_details") or {}).get("reasoning_tokens"),
        )
        return build_reply(
            request,
            text,
            [call["function"]["arguments"] for call in calls],
            reason=reason,
            usage=usage,
            turn=turn if text or calls else None,
            limited_tokens=counts.get("completion_tokens"),
            logprobs=parse_logprobs(entry for choice in choices for entry in _get_logprob_entries(choice)),
        )

    def _get_stop_reason(self, choices: list[Json], has_usage: bool) -> str | None:
        is_optional = has_usage and not self.profile.needs_finish_reason
        reason = choices[-1].get("finish_reason") or ("stop" if is_optional else None)
        for choice in choices:
            if choice.get("error") or choice.get("finish_reason") == "error":
                raise ResponseError(choice.get("error") or "the server failed during generation")
            # OpenRouter forwards the upstream provider's reason as `native_finish_reason`.
            for other_reason in (choice.get("finish_reason"), choice.get("native_finish_reason")):
                if classify_stop_reason(other_reason) in ("cut", "refused"):
                    reason = select_stop_reason(reason, other_reason)
        return reason and select_stop_reason(reason, *(choice.get("finish_reason") for choice in choices))


def _convert_messages(request: Request) -> list[Json]:
    messages: list[Json] = [{"role": "system", "content": request.system}] if request.system else []
    for message, previous_turn in iter_with_previous_turn(request.messages):
        if message.turn:
            messages.append(message.turn)
        elif calls := previous_turn and previous_turn.get("tool_calls"):
            messages += [
                {"role": "tool", "tool_call_id": call["id"], "content": message.text} for call in calls
            ]
        else:
            messages.append({"role": message.role, "content": convert_content(message, _convert_part)})
    return messages


def _convert_part(part: str | Media) -> Json:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    if part.media_type.startswith("image/"):
        return {"type": "image_url", "image_url": {"url": to_url(part)}}
    if isinstance(part.content, str) and not part.content.startswith("data:"):
        raise ProviderError("Chat Completions accepts a PDF as bytes, not as a URL", "bad_request")
    return {"type": "file", "file": {"filename": "document.pdf", "file_data": to_url(part)}}


def _merge_messages(messages: list[Json]) -> Json:
    """Return the assistant turn to replay in a retry."""
    text = "\n".join(filter(None, (_get_text(message.get("content")) for message in messages)))
    calls = [call for message in messages for call in message.get("tool_calls") or ()]
    if not (calls or text.strip()):
        reasoning = messages[-1].get("reasoning_content") or messages[-1].get("reasoning")
        if misplaced_reply := extract_misplaced_reply(reasoning):
            return {"role": "assistant", "content": misplaced_reply}
    turn: Json = {"role": "assistant", "content": text or None}
    for message in messages:
        turn |= {key: message[key] for key in ("reasoning_content", "reasoning_details") if message.get(key)}
    if calls:
        turn["tool_calls"] = [_normalize_call(call, index) for index, call in enumerate(calls)]
    return turn


def _get_text(content: Any) -> str:
    """Some servers send a list of parts, which can include reasoning."""
    if isinstance(content, list):
        return "".join(part["text"] for part in content if part["type"] == "text")
    return "" if content is None else serialize_arguments(content)


def _get_logprob_entries(choice: Json) -> list[Json]:
    logprobs = choice.get("logprobs")
    return (logprobs.get("content") if isinstance(logprobs, dict) else None) or []


def _normalize_call(call: Json, index: int) -> Json:
    """Return a function call that can be replayed, with any server-specific fields such as a signature."""
    function = call["function"] | {"arguments": serialize_arguments(call["function"].get("arguments") or "")}
    fields = {key: value for key, value in call.items() if key != "index"}
    return fields | {"id": call.get("id") or f"call_{index}", "type": "function", "function": function}
