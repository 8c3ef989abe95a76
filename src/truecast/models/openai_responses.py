"""OpenAI's Responses API."""

from truecast.core.messages import Media, Reply, Request
from truecast.models.failures import ResponseError
from truecast.models.logprobs import parse_logprobs
from truecast.models.stainless_adapter import OpenAIAdapter
from truecast.models.token_counts import build_usage
from truecast.models.translation import (
    DeltaBuffer,
    Json,
    build_reply,
    convert_content,
    iter_with_previous_turn,
    select_stop_reason,
    serialize_arguments,
    to_url,
)

# The key under which the accumulator passes on the log-probabilities of text deltas.
_DELTA_LOGPROBS = "delta_logprobs"


class ResponsesAccumulator:
    def __init__(self) -> None:
        self._final_response: Json = {}
        self._finished_items: list[Json] = []
        self._logprobs: list[Json] = []
        # The unfinished item, which is the only record of the reply if the stream ends early.
        self._open_item: Json = {"type": "message"}
        self._buffer = DeltaBuffer()

    def add_event(self, event: Json) -> tuple[str, str]:
        match event["type"].removeprefix("response."):
            case "output_item.added":
                self._open_item, self._buffer = event["item"], DeltaBuffer()
            case "output_item.done":
                self._finished_items.append(event["item"])
                self._buffer = DeltaBuffer()
            case "output_text.delta" if self._open_item.get("phase") != "commentary":
                self._logprobs += event.get("logprobs") or ()
                return self._buffer.add_delta(event["delta"]), ""
            case "function_call_arguments.delta":
                delta = self._buffer.add_delta(event["delta"])
                is_first_call = all(item["type"] != "function_call" for item in self._finished_items)
                return "", delta if is_first_call else ""
            case "completed" | "incomplete" | "failed" as status:
                self._final_response |= {key: value for key, value in event["response"].items() if value}
                self._final_response["status"] = select_stop_reason(
                    self._final_response.get("status"), status
                )
            case "error":
                self._final_response["error"] = event
        return "", ""

    def build_response(self) -> Json:
        output = self._finished_items
        if text := self._buffer.get_text():
            content = {"arguments": text, "content": [{"type": "output_text", "text": text}]}
            output = [*output, self._open_item | content | {"status": "in_progress"}]
        return {"output": output, _DELTA_LOGPROBS: self._logprobs} | self._final_response


class OpenAI(OpenAIAdapter):
    """A Responses API model. The server stores nothing unless `store=True` is set."""

    api = "openai"
    _resource, _keyword_fields = "responses", ("input", "stream")
    _accumulator_class = ResponsesAccumulator

    def _build_body(self, request: Request, is_streaming: bool) -> Json:
        body: Json = {"input": _convert_messages(request), "store": False}
        if is_streaming:
            body["stream"] = True
        if self.profile.encrypts_reasoning:
            body["include"] = ["reasoning.encrypted_content"]
        if self._should_request_logprobs(request):
            body.setdefault("include", []).append("message.output_text.logprobs")
        if request.max_tokens:
            body["max_output_tokens"] = request.max_tokens
        definition = {"name": request.name, "strict": self.profile.strict}
        if request.mode == "native":
            body["text"] = {"format": {"type": "json_schema", **definition, "schema": request.schema}}
        elif request.mode == "json":
            body["text"] = {"format": {"type": "json_object"}}
        elif request.mode == "tool":
            body["tools"] = [{"type": "function", **definition, "parameters": request.schema}]
            if self.profile.forces_tool:
                body["tool_choice"] = {"type": "function", "name": request.name}
        return body

    def _parse_response(self, response: Json, request: Request) -> Reply:
        items, counts = list(response["output"]), response.get("usage") or {}
        if response.get("status") in ("failed", "cancelled"):
            raise ResponseError(f"the response has status={response['status']!r}")
        # The API rejects a replayed reasoning item unless the item that it produced follows.
        while items and items[-1]["type"] == "reasoning":
            items.pop()
        calls = [item for item in items if item["type"] == "function_call"]
        messages = [item for item in items if item["type"] == "message" and item.get("phase") != "commentary"]
        parts = [part for message in messages for part in message.get("content") or ()]
        reason = response.get("status") and select_stop_reason(
            (response.get("incomplete_details") or {}).get("reason"),
            response["status"],
            *(item.get("status") for item in calls + messages),
        )
        usage = build_usage(
            counts.get("input_tokens"),
            counts.get("output_tokens"),
            counts.get("total_tokens"),
            (counts.get("input_tokens_details") or {}).get("cached_tokens"),
            (counts.get("output_tokens_details") or {}).get("reasoning_tokens"),
        )
        logprobs = parse_logprobs(entry for part in parts for entry in part.get("logprobs") or ())
        return build_reply(
            request,
            "\n".join("".join(map(_get_text, message.get("content") or ())) for message in messages),
            [serialize_arguments(call["arguments"]) for call in calls],
            reason="refusal" if any(part["type"] == "refusal" for part in parts) else reason,
            usage=usage,
            turn=list(map(_remove_logprobs, items)),
            limited_tokens=counts.get("output_tokens"),
            logprobs=logprobs or parse_logprobs(response.get(_DELTA_LOGPROBS, ())),
        )


def _convert_messages(request: Request) -> list[Json]:
    # JSON mode requires the word "json" in `input`, and `instructions` does not count.
    items: list[Json] = [{"role": "system", "content": request.system}] if request.system else []
    for message, previous_turn in iter_with_previous_turn(request.messages):
        if message.turn:
            items += message.turn
        elif calls := [item for item in previous_turn or () if item["type"] == "function_call"]:
            output = {"type": "function_call_output", "output": message.text}
            items += [output | {"call_id": call["call_id"]} for call in calls]
        else:
            items.append({"role": message.role, "content": convert_content(message, _convert_part)})
    return items


def _remove_logprobs(item: Json) -> Json:
    """Log-probabilities would multiply the size of a replayed message."""
    if item["type"] != "message" or not item.get("content"):
        return item
    parts = [part | {"logprobs": []} if part.get("logprobs") else part for part in item["content"]]
    return item | {"content": parts}


def _get_text(part: Json) -> str:
    return part.get("text") or part.get("refusal") or ""


def _convert_part(part: str | Media) -> Json:
    if isinstance(part, str):
        return {"type": "input_text", "text": part}
    url = to_url(part)
    if part.media_type.startswith("image/"):
        return {"type": "input_image", "image_url": url, "detail": "auto"}
    if url.startswith("data:"):
        return {"type": "input_file", "filename": "document.pdf", "file_data": url}
    return {"type": "input_file", "file_url": url}
