"""Google's generateContent API, on the Gemini API and on Vertex."""

import asyncio
import math
from collections.abc import AsyncGenerator, AsyncIterator, Generator
from contextlib import closing, suppress
from typing import Any

from truecast.core.extras import import_extra
from truecast.core.messages import Media, Reply, Request, Usage
from truecast.models.adapter import Adapter, SdkCall
from truecast.models.logprobs import parse_logprobs
from truecast.models.sdk_internals import ClientInternals, inspect_gemini_client
from truecast.models.settings import merge_settings
from truecast.models.translation import (
    Json,
    build_reply,
    convert_parts,
    iter_with_previous_turn,
    parse_object,
    select_stop_reason,
    serialize_arguments,
)

# In seconds. The server rejects a shorter `X-Server-Timeout`; the client still enforces its own timeout.
_MIN_SERVER_TIMEOUT = 10
# The SDK requires a total timeout even for a stream that has only an idle timeout.
_STREAM_TOTAL_TIMEOUT = 3600


class GeminiAccumulator:
    def __init__(self) -> None:
        self._latest_fields: Json = {}
        self._parts: list[Json] = []
        self._logprobs: list[Json] = []
        self._finish_reason: str | None = None

    def add_event(self, event: Json) -> tuple[str, str]:
        self._latest_fields |= event
        candidate = (event.get("candidates") or [{}])[0]
        self._finish_reason = select_stop_reason(self._finish_reason, candidate.get("finishReason"))
        self._logprobs += _get_logprob_entries(candidate)
        parts = _get_parts(candidate)
        self._parts += parts
        return _get_text(parts), ""  # A function call arrives in one event.

    def build_response(self) -> Json:
        candidate = {
            "content": {"parts": self._parts},
            "finishReason": self._finish_reason,
            "logprobsResult": {"chosenCandidates": self._logprobs},
        }
        return self._latest_fields | {"candidates": [candidate]}


class Gemini(Adapter):
    """A Gemini model. Settings are the fields of the SDK's `GenerateContentConfig`."""

    api = "gemini"
    _default_url = "https://generativelanguage.googleapis.com"
    _url_variable, _key_variable = "GOOGLE_GEMINI_BASE_URL", "GEMINI_API_KEY"
    _arguments_key = "args"
    _accumulator_class = GeminiAccumulator

    def _create_call(self, request: Request, is_streaming: bool) -> SdkCall:
        # A function call is never split across events, and only a non-streaming response keeps its raw text.
        return super()._create_call(request, is_streaming and request.mode != "tool")

    def _build_body(self, request: Request, is_streaming: bool) -> Json:
        body: Json = {
            "contents": _convert_messages(request),
            "system_instruction": request.system or None,
            "max_output_tokens": request.max_tokens,
            # The SDK would send further billed requests, and report the joined text as one complete reply.
            "automatic_continuation": False,
            "automatic_function_calling": {"disable": True},
        }
        if request.mode in ("native", "json"):
            body["response_mime_type"] = "application/json"
        if self._should_request_logprobs(request):
            body["response_logprobs"] = True
        if request.mode == "native":
            body["response_json_schema"] = request.schema
        elif request.mode == "tool":
            declaration = {"name": request.name, "parameters_json_schema": request.schema}
            body["tools"] = [{"function_declarations": [declaration]}]
            if self.profile.forces_tool:
                forced_call = {"mode": "ANY", "allowed_function_names": [request.name]}
                body["tool_config"] = {"function_calling_config": forced_call}
        return body

    def _parse_response(self, response: Json, request: Request) -> Reply:
        counts = {name: count for name, count in (response.get("usageMetadata") or {}).items() if count}
        usage = Usage(
            counts.get("promptTokenCount", 0),
            counts.get("candidatesTokenCount", 0) + counts.get("thoughtsTokenCount", 0),
            counts.get("cachedContentTokenCount", 0),
        )
        if block_reason := (response.get("promptFeedback") or {}).get("blockReason"):
            return Reply("", "refused", usage, block_reason)
        candidate = response["candidates"][0]
        parts = _get_parts(candidate)
        return build_reply(
            request,
            _get_text(parts),
            [_get_arguments(part) for part in parts if "functionCall" in part],
            reason=candidate.get("finishReason"),
            usage=usage,
            turn=list(filter(None, map(_build_replay_part, parts))),
            logprobs=parse_logprobs(_get_logprob_entries(candidate), "logProbability"),
        )

    def _create_client(self, is_async: bool) -> Any:
        genai = import_extra("google.genai", "gemini")
        try:
            return genai.Client(api_key=self._api_key, http_options={"base_url": self._base_url})
        except ValueError as error:
            if "API key" not in str(error):
                raise
        raise self._build_missing_key_error()

    def _inspect_client(self, client: Any) -> ClientInternals:
        return inspect_gemini_client(client)

    async def _aclose_client(self, client: Any) -> None:
        await client.aio.aclose()

    def _build_sdk_arguments(self, call: SdkCall, is_async: bool) -> Json:
        idle_timeout = call.limits.idle_timeout
        total_timeout = min(call.limits.total_timeout, max(idle_timeout, _STREAM_TOTAL_TIMEOUT))
        http_options = {
            # With aiohttp this is a total timeout. `call.limits` enforces the idle timeout of an async call.
            "timeout": math.ceil((total_timeout if is_async else idle_timeout) * 1000),
            "headers": {"X-Server-Timeout": str(max(math.ceil(total_timeout), _MIN_SERVER_TIMEOUT))},
            "retry_options": {"attempts": 1},
            # The request's `extra_body` replaces the client's.
            "extra_body": dict(inspect_gemini_client(call.client).extra_body),
        }
        defaults = {"http_options": http_options, "should_return_http_response": not call.accumulator}
        config = merge_settings(defaults, call.body)
        # The SDK's conversion of these two fields would dominate the CPU time, and `extra_body` skips it.
        extra_body: Json = {}
        if system := config.pop("system_instruction", None):
            extra_body["systemInstruction"] = {"parts": [{"text": system}]}
        if schema := config.pop("response_json_schema", None):
            extra_body["generationConfig"] = {"responseJsonSchema": schema}
        config = merge_settings(config, {"http_options": {"extra_body": extra_body}})
        return {"model": self.model, "contents": config.pop("contents"), "config": config}

    def _send_request(self, call: SdkCall) -> Generator[Json | bytes]:
        models, arguments = call.client.models, self._build_sdk_arguments(call, is_async=False)
        if not call.accumulator:
            yield models.generate_content(**arguments).sdk_http_response.body.encode()
            return
        with closing(models.generate_content_stream(**arguments)) as chunks:
            yield from map(_dump_chunk, chunks)

    async def _asend_request(self, call: SdkCall) -> AsyncGenerator[Json | bytes]:
        models, arguments = call.client.aio.models, self._build_sdk_arguments(call, is_async=True)
        if not call.accumulator:
            yield (await models.generate_content(**arguments)).sdk_http_response.body.encode()
            return
        chunks = await models.generate_content_stream(**arguments)
        try:
            async for chunk in chunks:
                yield _dump_chunk(chunk)
        finally:
            await _close_connection(chunks)


async def _close_connection(chunks: AsyncIterator[Any]) -> None:
    """Closing the SDK's stream leaves its connection open, but cancelling a read closes it."""
    with suppress(Exception):
        async with asyncio.timeout(0):
            async for _ in chunks:
                pass


def _dump_chunk(chunk: Any) -> Json:
    event: Json = chunk.model_dump(
        mode="json", by_alias=True, exclude_none=True, exclude={"sdk_http_response"}
    )
    return event


def _get_parts(candidate: Json) -> list[Json]:
    return (candidate.get("content") or {}).get("parts") or []


def _get_logprob_entries(candidate: Json) -> list[Json]:
    return (candidate.get("logprobsResult") or {}).get("chosenCandidates") or []


def _get_text(parts: list[Json]) -> str:
    return "".join(part.get("text", "") for part in parts if not part.get("thought"))


def _get_arguments(part: Json) -> str:
    return serialize_arguments(part["functionCall"].get("args", {}))


def _build_replay_part(part: Json) -> Json | None:
    """Return `part` as a retry sends it. Each thought signature must stay on its original part."""
    replay_part: Json = {key: part[key] for key in ("text", "thought", "thoughtSignature") if key in part}
    if "functionCall" in part:
        replay_part["functionCall"] = part["functionCall"] | {"args": parse_object(_get_arguments(part))}
    return replay_part if any(replay_part.values()) else None


def _convert_messages(request: Request) -> list[Json]:
    contents = []
    for message, previous_turn in iter_with_previous_turn(request.messages):
        calls = [part["functionCall"] for part in previous_turn or () if "functionCall" in part]
        feedback = {"response": {"error": message.text}}
        results = [
            {"functionResponse": {"name": call["name"], "id": call.get("id"), **feedback}} for call in calls
        ]
        if parts := message.turn or results or convert_parts(message, _convert_part):
            contents.append({"role": "user" if message.role == "user" else "model", "parts": parts})
    return contents


def _convert_part(part: str | Media) -> Json:
    if isinstance(part, str):
        return {"text": part}
    if isinstance(part.content, str):
        return {"file_data": {"file_uri": part.content, "mime_type": part.media_type}}
    return {"inline_data": {"data": part.content, "mime_type": part.media_type}}
