"""Deadlines and size limits against responses that never end."""

import re
import socket
import threading
import time
from contextlib import suppress

import httpx2
import pytest

from tests.models.calls import EVERY_API, EVERY_CALL_STYLE, build_request, call_model, get_outcome
from tests.support.apis import KEY, Body, Chat, make_reply
from tests.support.drivers import run_extraction_with
from truecast.models import OpenAIChat, resolve
from truecast.models.endpoint import Endpoint

CHUNK_COUNT = 400
EVENT_STREAM = {"content-type": "text/event-stream"}


class RepeatingBody(Body):
    def __init__(self, chunk, delay=0):
        self.chunk, self.delay, self.sent_count = chunk, delay, 0

    def __iter__(self):
        while self.sent_count < CHUNK_COUNT:
            self.sent_count += 1
            time.sleep(self.delay)
            yield self.chunk


@EVERY_API
@EVERY_CALL_STYLE
@pytest.mark.parametrize(("status", "chunk"), [(200, b"\n"), (503, b" ")])
def test_timeout_ends_trickling_body(api, call_style, status, chunk):
    body = RepeatingBody(chunk, delay=0.005)
    response = httpx2.Response(status, stream=body, headers=EVENT_STREAM)
    error = get_outcome(api, response, call_style=call_style, timeout=0.02)
    assert error.kind == "outage"
    assert "timed out after 0.02 seconds" in str(error)
    assert body.sent_count < 10


@pytest.mark.parametrize("call_style", ["stream", "astream"])
@pytest.mark.parametrize("chunk", [b": ping\n\n", b'data: {"choices": []}\n\n'])
@pytest.mark.parametrize(("timeout", "budget"), [(0.05, None), (600, 0.05)])
def test_keep_alive_does_not_extend_timeout_or_budget(call_style, chunk, timeout, budget):
    response = httpx2.Response(200, stream=RepeatingBody(chunk, delay=0.005), headers=EVENT_STREAM)
    request = build_request(timeout=budget)
    error = get_outcome(Chat, response, call_style=call_style, request=request, timeout=timeout)
    assert "timed out after 0.05 seconds" in str(error)


@EVERY_API
def test_consumer_time_does_not_count_as_idle_time(api, monkeypatch):
    stream = api(make_reply(list(range(30)))).create_model(timeout=60).stream(build_request("prompt"))
    next(stream)
    read_clock = time.monotonic
    monkeypatch.setattr(time, "monotonic", lambda: read_clock() + 3600)
    assert list(stream)[-1].stop == "complete"


@EVERY_API
@pytest.mark.parametrize(("status", "call_style"), [(200, "sync"), (200, "astream"), (500, "stream")])
def test_oversized_body_is_abandoned(api, status, call_style):
    body = RepeatingBody(b"x" * 2**22)
    response = httpx2.Response(status, stream=body, headers=EVENT_STREAM)
    error = get_outcome(api, response, call_style=call_style, request=build_request(max_reply_size=100))
    assert "the response body exceeds" in str(error)
    assert body.sent_count == 5


@EVERY_API
def test_stream_stops_when_text_exceeds_max_reply_size(api):
    endpoint = Endpoint(api(make_reply(list(range(1000)))).create_model())
    *_, reply = endpoint.iter_chunks(build_request("prompt", max_reply_size=100), stream=True)
    assert 100 < len(reply.text) <= 116
    assert reply.stop != "complete"


@pytest.mark.parametrize("call_style", ["stream", "astream"])
def test_endless_stream_of_custom_model_is_too_large(call_style):
    class EndlessModel:
        def complete(self, request):
            raise NotImplementedError

        def stream(self, request):
            yield from ["x" * 2**22] * 5
            pytest.fail("the stream was read past Limits.size")

    assert run_extraction_with(call_style, int, EndlessModel()).error.kind == "too_large"


def test_hook_ignores_other_requests_of_the_users_client():
    body = Body([b'{"choices": []', b" " * 2**25, b"}"])
    server = Chat(
        make_reply({}), httpx2.Response(200, stream=body, headers={"content-type": "application/json"})
    )
    client = server.create_client()
    call_model(OpenAIChat("m", client), "sync", build_request(max_reply_size=100))
    response = client.chat.completions.create(model="m", messages=[{"role": "user", "content": "a"}])
    assert response.choices == []


@EVERY_API
def test_timeout_ends_trickling_headers(api):
    def send_headers_slowly():
        with server.accept()[0] as connection, suppress(OSError):
            connection.sendall(b"HTTP/1.1 200 OK\r\nx-padding: ")
            for chunk in body:
                connection.sendall(chunk)

    body = RepeatingBody(b"x", delay=0.01)
    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=send_headers_slowly, daemon=True).start()
        url = f"http://127.0.0.1:{server.getsockname()[1]}"
        model = resolve(f"{api.prefix}:m", base_url=url, api_key=KEY, timeout=0.3)
        error = call_model(model, "sync", build_request())[-1]
    assert re.search(r"(?i)timed? ?out", str(error))
    assert body.sent_count < CHUNK_COUNT
