"""The private SDK attributes that `truecast.models.sdk_internals` reads."""

import httpx2
import openai
import pytest

from tests.models.calls import build_request
from tests.support.apis import (
    KEY,
    NO_CERTIFICATES,
    URL,
    Chat,
    Gemini,
    Messages,
    make_reply,
    start_loopback_server,
)
from truecast.models import OpenAIChat
from truecast.models.sdk_internals import inspect_gemini_client, inspect_stainless_client


@pytest.mark.parametrize("api", [Chat, Messages])
@pytest.mark.parametrize("is_async", [False, True])
def test_stainless_client_exposes_configuration(api, is_async):
    http_client = (httpx2.AsyncClient if is_async else httpx2.Client)(verify=NO_CERTIFICATES)
    options = {"default_headers": {"x-team": "a"}, "default_query": {"route": "b"}, "timeout": 7}
    client = api.clients[is_async](api_key=KEY, base_url=URL, http_client=http_client, **options)
    internals = inspect_stainless_client(client)
    assert (internals.base_url.rstrip("/"), internals.timeout) == (URL, 7)
    assert (internals.http_clients, internals.supports_async) == ((http_client,), is_async)
    expected = {"api_key": KEY, "headers": {"x-team": "a"}, "query": {"route": "b"}}
    assert {name: internals.request_options[name] for name in expected} == expected


def test_gemini_client_exposes_configuration():
    sync_client, async_client = (cls(verify=NO_CERTIFICATES) for cls in (httpx2.Client, httpx2.AsyncClient))
    options = {"headers": {"x-team": "a"}, "timeout": 7000, "extra_body": {"seed": 1}}
    client = Gemini().create_client(httpx_client=sync_client, httpx_async_client=async_client, **options)
    internals = inspect_gemini_client(client)
    assert (internals.base_url, internals.timeout, internals.extra_body) == (URL, 7, {"seed": 1})
    assert (internals.http_clients, internals.supports_async) == ((sync_client, async_client), True)
    assert (internals.request_options["api_key"], internals.request_options["headers"]["x-team"]) == (
        KEY,
        "a",
    )


def test_socket_read_timeout_is_the_remaining_time():
    timeouts = []

    def record_timeout(response):
        socket = response.extensions["network_stream"].get_extra_info("socket")
        response.read()
        timeouts.append(socket.gettimeout())

    http_client = httpx2.Client(event_hooks={"response": [record_timeout]}, verify=NO_CERTIFICATES)
    with start_loopback_server(Chat(make_reply(text="x" * 200_000))) as (url, _), http_client:
        model = OpenAIChat("m", openai.OpenAI(api_key=KEY, base_url=url, http_client=http_client), timeout=60)
        model.complete(build_request())
    assert 0 < timeouts[0] < 60
