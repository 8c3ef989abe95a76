"""Mock servers for the four hosted APIs, for use with the real SDKs.

Each replies from a script in its API's streaming or non-streaming format, and rejects a retry that the real
API would reject: a function call without a result, or reasoning that is replayed with changes.
"""

import json
import ssl
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import anthropic
import httpx2
import openai
from google import genai

from truecast import models

KEY = "sk-test-0123456789abcdef"
URL = "http://127.0.0.1:9"
NO_CERTIFICATES = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
SIGNATURE = "c2lnbmF0dXJl"
REASONING = 'Perhaps {"customer": "Nobody"}?'


@dataclass
class ScriptedReply:
    """Each of `values` is JSON text: a function call if the request has tools, and text otherwise."""

    values: tuple = ()
    # Text that is sent verbatim in every mode.
    text: str = ""
    # complete, cut, refused, absent, or a provider's stop reason.
    stop: str = "complete"
    tokens: int = 20
    # False replies with text although the request has tools.
    uses_tool: bool = True
    # Replaces the end of the response: `error`, `reset` or, over a socket, `stall`.
    interruption: str | None = None


def make_reply(*values, **options):
    return ScriptedReply(
        tuple(v if isinstance(v, str) else json.dumps(v, ensure_ascii=False) for v in values), **options
    )


@dataclass
class ScriptedFailure:
    status: int
    message: str = "no"
    details: dict = field(default_factory=dict)
    headers: dict = field(default_factory=lambda: {"retry-after": "0"})


def split_text(text):
    return [text[start : start + 16] for start in range(0, len(text), 16)]


class Api:
    # Whether reasoning precedes each reply.
    has_reasoning = True
    tool_name = "Order"

    def __init__(self, *script):
        self.script = list(script)
        self.bodies = []
        self.requests = []
        # Requests that the real API would have rejected.
        self.rejected = []

    def __call__(self, request):
        body = json.loads(request.content)
        self.requests.append(request)
        self.bodies.append(body)
        step = self.script.pop(0)
        try:
            self.validate_request(body)
        except (AssertionError, LookupError) as error:
            self.rejected.append(error)
            step = ScriptedFailure(400, "malformed history")
        if isinstance(step, httpx2.Response):
            return step
        if isinstance(step, Exception):
            raise step
        if isinstance(step, ScriptedFailure):
            error = {"error": {"message": step.message, **step.details}}
            return httpx2.Response(step.status, json=error, headers=step.headers)
        values = [self.wrap_in_envelope(value, body) for value in step.values]
        calls, text = (
            (values, step.text) if "tools" in body and step.uses_tool else ([], step.text + "\n".join(values))
        )
        reason = {"absent": None, **self.get_stop_reasons(calls)}.get(step.stop, step.stop)
        if not (body.get("stream") or "stream" in request.url.path):
            if step.interruption == "reset":
                raise httpx2.ReadError("reset")
            response = (
                {"error": self.error}
                if step.interruption
                else self.build_response(text, calls, reason, step.tokens)
            )
            content = self.serialize_response(response, calls)
            return httpx2.Response(200, content=content, headers={"content-type": "application/json"})
        leading_events, end = self.build_events(text, calls, reason, step.tokens)
        end = [{"error": self.error, "type": "error"}] if step.interruption == "error" else end
        events = (
            leading_events if step.interruption == "reset" or step.stop == "absent" else leading_events + end
        )
        stream = Body(list(map(self.encode_event, events)), reset=step.interruption == "reset")
        return httpx2.Response(200, stream=stream, headers={"content-type": "text/event-stream"})

    error = {"message": "The server had an error", "type": "server_error", "code": 500}  # noqa: RUF012

    def serialize_response(self, response, calls):
        """Serialize a non-streaming response, inserting each call's raw text where the API has an object."""
        content = json.dumps(response, ensure_ascii=False)
        for index, call in enumerate(calls):
            content = content.replace(f'"<call {index}>"', call)
        return content

    def encode_event(self, event):
        name = f"event: {event['type']}\n" if "type" in event else ""
        return f"{name}data: {json.dumps(event, ensure_ascii=False)}\n\n".encode()

    def wrap_in_envelope(self, value, body):
        """Wrap `value` in the envelope of the request's schema, with its end marker."""
        fields = (self.get_schema(body) or {}).get("properties", {})
        if "value" not in fields:
            return value
        markers = "".join(f', "{name}": "{f["enum"][0]}"' for name, f in fields.items() if name != "value")
        return f'{{"value": {value}{markers}}}'

    def create_client(self, asynchronous=False, url=URL):
        http = httpx2.AsyncClient if asynchronous else httpx2.Client
        return self.clients[asynchronous](
            api_key=KEY, base_url=url, http_client=http(transport=httpx2.MockTransport(self))
        )

    def create_model(self, asynchronous=False, name=None, url=URL, **settings):
        return getattr(models, self.adapter)(
            name or self.name, self.create_client(asynchronous, url), **settings
        )


class Body(httpx2.SyncByteStream, httpx2.AsyncByteStream):
    def __init__(self, lines, reset=False):
        self.lines, self.reset = lines, reset

    def __iter__(self):
        yield from self.lines
        if self.reset:
            raise httpx2.ReadError("reset")

    async def __aiter__(self):
        for line in self:
            yield line


class Chat(Api):
    adapter, prefix, server_name, name = "OpenAIChat", "openai-chat", "openai", "gpt-5.5"
    clients = (openai.OpenAI, openai.AsyncOpenAI)

    def get_max_tokens(self, body):
        return body.get("max_completion_tokens")

    def get_schema(self, body):
        if "tools" in body:
            return body["tools"][0]["function"]["parameters"]
        return body.get("response_format", {}).get("json_schema", {}).get("schema")

    def validate_request(self, body):
        messages = body["messages"]
        assert messages[-1]["role"] != "assistant"
        if body.get("response_format") == {"type": "json_object"}:
            assert "json" in json.dumps(messages).lower()
        for index, message in enumerate(messages):
            for offset, call in enumerate(message.get("tool_calls", ()), 1):
                assert message["reasoning_content"] == REASONING
                assert messages[index + offset]["tool_call_id"] == call["id"]
                assert call.keys() == {"id", "type", "function"}
            assert message["role"] != "tool" or messages[index - 1]["role"] != "user"

    def get_stop_reasons(self, calls):
        return {"complete": "tool_calls" if calls else "stop", "cut": "length", "refused": "content_filter"}

    def build_call(self, index, arguments):
        return {
            "id": f"c{index}",
            "type": "function",
            "function": {"name": self.tool_name, "arguments": arguments},
        }

    def build_usage(self, tokens):
        return {
            "prompt_tokens": 100,
            "completion_tokens": tokens,
            "total_tokens": 100 + tokens,
            "prompt_tokens_details": {"cached_tokens": 60},
        }

    def build_response(self, text, calls, reason, tokens):
        message = {"role": "assistant", "content": text or None, "refusal": None}
        message |= {"reasoning_content": REASONING} if self.has_reasoning else {}
        message["tool_calls"] = [self.build_call(*indexed_call) for indexed_call in enumerate(calls)] or None
        choice = {"index": 0, "message": message, "finish_reason": reason}
        return self.build_header("chat.completion") | {"choices": [choice], "usage": self.build_usage(tokens)}

    def build_header(self, kind):
        return {"id": "chatcmpl-1", "object": kind, "created": 1, "model": self.name}

    def build_events(self, text, calls, reason, tokens):
        deltas = [
            {"role": "assistant"},
            *({"reasoning_content": p} for p in split_text(REASONING * self.has_reasoning)),
        ]
        deltas += [{"content": delta} for delta in split_text(text)]
        for index, call in enumerate(calls):
            deltas.append({"tool_calls": [{"index": index, **self.build_call(index, "")}]})
            deltas += [
                {"tool_calls": [{"index": index, "function": {"arguments": p}}]} for p in split_text(call)
            ]
        leading_events = [
            {"choices": []},
            *({"choices": [{"index": 0, "delta": d, "finish_reason": None}]} for d in deltas),
        ]
        last = {"choices": [{"index": 0, "delta": {}, "finish_reason": reason}]}
        header, end = (
            self.build_header("chat.completion.chunk"),
            [last, {"choices": [], "usage": self.build_usage(tokens)}],
        )
        return [header | event for event in leading_events], [header | event for event in end]


class Responses(Api):
    adapter, prefix, server_name, name = "OpenAI", "openai", "openai", "gpt-5.5"
    clients = (openai.OpenAI, openai.AsyncOpenAI)
    reasoning = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": SIGNATURE}  # noqa: RUF012

    def get_max_tokens(self, body):
        return body.get("max_output_tokens")

    def get_schema(self, body):
        if "tools" in body:
            return body["tools"][0]["parameters"]
        return body.get("text", {}).get("format", {}).get("schema")

    def validate_request(self, body):
        items = body["input"]
        if body.get("text", {}).get("format") == {"type": "json_object"}:
            assert "json" in json.dumps(items).lower()
        calls, results = (
            [i["call_id"] for i in items if i.get("type") == kind]
            for kind in ("function_call", "function_call_output")
        )
        assert calls == results
        for index, item in enumerate(items):
            if item.get("type") == "reasoning":
                assert item == self.reasoning
                assert items[index + 1]["id"] == "msg_0"
            if item.get("id") == "msg_0":
                assert item["phase"] == "commentary"
                assert items[index - 1] == self.reasoning

    def get_stop_reasons(self, calls):
        return {"complete": "completed", "cut": "max_output_tokens", "refused": "content_filter"}

    def build_response(self, text, calls, reason, tokens):
        def build_message(index, text, phase):
            content = [{"type": "output_text", "text": text, "annotations": []}]
            return {
                "type": "message",
                "id": f"msg_{index}",
                "role": "assistant",
                "status": "completed",
                "phase": phase,
                "content": content,
            }

        output = [self.reasoning, build_message(0, REASONING, "commentary")] if self.has_reasoning else []
        output += [build_message(1, text, "final_answer")] if text else []
        output += [
            {
                "type": "function_call",
                "id": f"fc_{i}",
                "call_id": f"c{i}",
                "name": self.tool_name,
                "arguments": call,
            }
            for i, call in enumerate(calls)
        ]
        usage = {"input_tokens": 100, "output_tokens": tokens, "input_tokens_details": {"cached_tokens": 60}}
        usage |= {"output_tokens_details": {"reasoning_tokens": 0}, "total_tokens": 100 + tokens}
        response = {"id": "resp_1", "object": "response", "created_at": 1, "model": self.name}
        response |= {"status": reason, "output": output, "usage": usage, "error": None}
        if reason in ("completed", None):
            return response
        return response | {"status": "incomplete", "incomplete_details": {"reason": reason}}

    def build_events(self, text, calls, reason, tokens):
        response = self.build_response(text, calls, reason, tokens)
        initial_response = response | {
            "status": "in_progress",
            "output": [],
            "usage": None,
            "incomplete_details": None,
        }
        events = [{"type": "response.created", "response": initial_response}]
        for index, item in enumerate(response["output"]):
            position = {"output_index": index, "item_id": item["id"]}
            empty_fields = {
                key: type(item[key])() for key in ("content", "arguments", "encrypted_content") if key in item
            }
            events.append({"type": "response.output_item.added", "item": item | empty_fields, **position})
            if item["type"] != "reasoning":
                kind = "output_text" if "content" in item else "function_call_arguments"
                generated_text = item["content"][0]["text"] if "content" in item else item["arguments"]
                events += [
                    {"type": f"response.{kind}.delta", "delta": p, "content_index": 0, **position}
                    for p in split_text(generated_text)
                ]
            events.append({"type": "response.output_item.done", "item": item, **position})
        return events[:-1], [events[-1], {"type": f"response.{response['status']}", "response": response}]

    def encode_event(self, event):
        # This API's error event is flat, and its SDK yields it like any other.
        flat = {"type": "error", "code": "server_error", "message": "The server had an error"}
        return super().encode_event(flat if "error" in event else event)


class Messages(Api):
    adapter, prefix, server_name, name = "Anthropic", "anthropic", "anthropic", "claude-haiku-4-5"
    clients = (anthropic.Anthropic, anthropic.AsyncAnthropic)
    thinking = (
        {"type": "thinking", "thinking": REASONING, "signature": SIGNATURE},
        {"type": "redacted_thinking", "data": "x"},
    )
    error = {"message": "Overloaded", "type": "overloaded_error"}  # noqa: RUF012

    def get_max_tokens(self, body):
        return body["max_tokens"]

    def get_schema(self, body):
        if "tools" in body:
            return body["tools"][0]["input_schema"]
        return body.get("output_config", {}).get("format", {}).get("schema")

    def validate_request(self, body):
        messages = body["messages"]
        assert body["max_tokens"] > 0
        assert messages[-1]["role"] == "user"
        for index, message in enumerate(messages):
            blocks = message["content"] if isinstance(message["content"], list) else [{"type": "string"}]
            assert blocks
            assert all(block["text"].strip() for block in blocks if block["type"] == "text")
            calls = [block for block in blocks if block["type"] == "tool_use"]
            if calls or "thinking" in blocks[0]["type"]:
                assert tuple(blocks[:2]) == self.thinking
                # A thinking block is valid only with an unchanged prefix.
                original_request = body | {"messages": messages[:index]}
                prefix_keys = ("messages", "system", "tools")
                assert any(
                    all(sent.get(key) == original_request.get(key) for key in prefix_keys)
                    for sent in self.bodies
                )
            for offset, call in enumerate(calls):
                assert isinstance(call["input"], dict)
                assert messages[index + 1]["content"][offset]["tool_use_id"] == call["id"]

    def get_stop_reasons(self, calls):
        return {"complete": "tool_use" if calls else "end_turn", "cut": "max_tokens", "refused": "refusal"}

    def build_response(self, text, calls, reason, tokens):
        content = [*self.thinking * self.has_reasoning, {"type": "text", "text": text}]
        content += [
            {"type": "tool_use", "id": f"c{i}", "name": self.tool_name, "input": f"<call {i}>"}
            for i in range(len(calls))
        ]
        usage = {"input_tokens": 30, "cache_creation_input_tokens": 10, "cache_read_input_tokens": 60}
        message = {"type": "message", "id": "m", "role": "assistant", "model": self.name, "content": content}
        return message | {"stop_reason": reason, "usage": usage | {"output_tokens": tokens}}

    def build_events(self, text, calls, reason, tokens):
        message, calls = self.build_response(text, calls, None, 1), iter(calls)
        events = [{"type": "message_start", "message": message | {"content": []}}, {"type": "ping"}]
        for index, block in enumerate(message["content"]):
            empty_fields = {key: "" for key in ("thinking", "signature", "text") if key in block}
            deltas = [
                {"type": f"{key}_delta", key: delta}
                for key in empty_fields
                for delta in split_text(block[key])
            ]
            if "input" in block:
                empty_fields = {"input": {}}
                deltas = [
                    {"type": "input_json_delta", "partial_json": delta} for delta in split_text(next(calls))
                ]
            events.append(
                {"type": "content_block_start", "index": index, "content_block": block | empty_fields}
            )
            events += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
            events.append({"type": "content_block_stop", "index": index})
        usage = {"output_tokens": tokens, "input_tokens": None}
        return events, [
            {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage},
            {"type": "message_stop"},
        ]


class Gemini(Api):
    adapter, prefix, server_name, name = "Gemini", "gemini", "google", "gemini-3-flash"

    def create_client(self, asynchronous=False, url=URL, vertexai=False, **options):
        transport = httpx2.MockTransport(self)
        http = {
            "httpx_client": httpx2.Client(transport=transport),
            "httpx_async_client": httpx2.AsyncClient(transport=transport),
        }
        # Without `verify`, the SDK loads the system's certificates for each client.
        unused = {
            "client_args": {"verify": NO_CERTIFICATES},
            "async_client_args": dict.fromkeys(["verify", "ssl"], NO_CERTIFICATES),
        }
        return genai.Client(
            api_key=KEY, vertexai=vertexai, http_options={"base_url": url, **http, **unused, **options}
        )

    def get_max_tokens(self, body):
        return body["generationConfig"].get("maxOutputTokens")

    def get_schema(self, body):
        if "tools" in body:
            declaration = body["tools"][0]["functionDeclarations"][0]
            return declaration.get("parametersJsonSchema") or declaration["parameters_json_schema"]
        return body["generationConfig"].get("responseJsonSchema")

    def validate_request(self, body):
        contents = body["contents"]
        assert contents[-1]["role"] == "user"
        for index, content in enumerate(contents):
            calls = [part for part in content["parts"] if "functionCall" in part]
            assert content["parts"]
            assert not calls or calls[0]["thoughtSignature"] == SIGNATURE
            for offset, part in enumerate(calls):
                result = contents[index + 1]["parts"][offset]["functionResponse"]
                assert (result["name"], result["id"]) == (
                    part["functionCall"]["name"],
                    part["functionCall"]["id"],
                )

    def get_stop_reasons(self, calls):
        return {"complete": "STOP", "cut": "MAX_TOKENS", "refused": "SAFETY"}

    def build_chunk(self, parts, reason=None, tokens=6):
        candidate = {"content": {"role": "model", "parts": parts}} | (
            {"finishReason": reason} if reason else {}
        )
        usage = {"promptTokenCount": 100, "cachedContentTokenCount": 60, "thoughtsTokenCount": 5}
        return {"candidates": [candidate], "usageMetadata": usage | {"candidatesTokenCount": tokens - 5}}

    def build_parts(self, texts, arguments):
        calls = [
            {"functionCall": {"id": f"c{i}", "name": self.tool_name, "args": args}}
            for i, args in enumerate(arguments)
        ]
        calls[:1] = [call | {"thoughtSignature": SIGNATURE} for call in calls[:1]]
        thoughts = [{"text": REASONING, "thought": True}] * self.has_reasoning
        return [*thoughts, *({"text": text} for text in texts if text), *calls]

    def build_response(self, text, calls, reason, tokens):
        return self.build_chunk(
            self.build_parts([text], [f"<call {i}>" for i in range(len(calls))]), reason, tokens
        )

    def build_events(self, text, calls, reason, tokens):
        leading_events = [
            self.build_chunk([part]) for part in self.build_parts(split_text(text), map(json.loads, calls))
        ]
        return leading_events, [self.build_chunk([{"text": ""}], reason, tokens)]

    def encode_event(self, event):
        return super().encode_event({key: value for key, value in event.items() if key != "type"})


APIS = (Chat, Responses, Messages, Gemini)


@contextmanager
def start_loopback_server(api):
    """Serve `api` on loopback. Yield its URL, and an event that is set when a client disconnects early."""
    disconnected = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_POST(self):
            content = self.rfile.read(int(self.headers["content-length"]))
            should_stall = getattr(api.script[0], "interruption", None) == "stall"
            response = api(
                httpx2.Request("POST", URL + self.path, content=content, headers=dict(self.headers))
            )
            body = response.read()
            self.send_response(response.status_code)
            self.send_header("content-type", response.headers["content-type"])
            self.send_header("content-length", str(len(body)))
            self.end_headers()
            self.wfile.write(body[: len(body) * 3 // 4] if should_stall else body)
            if should_stall:
                self.close_connection = True
                with suppress(ConnectionError):
                    self.rfile.read(1)
                disconnected.set()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.block_on_close = False
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", disconnected
        finally:
            server.shutdown()
