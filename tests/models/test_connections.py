"""Models built from a string, over real sockets."""

import asyncio
import pickle

import pytest

from tests.models.calls import EVERY_API
from tests.support.apis import (
    KEY,
    Chat,
    Gemini,
    Messages,
    Responses,
    ScriptedFailure,
    make_reply,
    start_loopback_server,
)
from tests.support.drivers import run_extraction_with
from truecast import Extractor, ProviderError
from truecast.core.messages import Message, Request
from truecast.models import resolve

REQUEST = Request((Message("user", ("Count.",)),))
STALLED_REPLY = make_reply(list(range(200)), interruption="stall")


def build_model(api, url, **settings):
    return resolve(f"{api.prefix}:{api.name}", base_url=url, api_key=KEY, **settings)


@EVERY_API
def test_model_works_across_event_loops_and_pickles(api, monkeypatch):
    with start_loopback_server(server := api(*map(make_reply, range(5)))) as (url, _):
        adapter_class = type(resolve(f"{api.prefix}:m"))
        monkeypatch.setenv(adapter_class._url_variable, url)
        monkeypatch.setenv(adapter_class._key_variable, KEY)
        extractor = Extractor(int, model := resolve(f"{api.prefix}:{api.name}"))

        async def extract_inside_event_loop():
            return extractor.extract("n is 3")

        values = [asyncio.run(extractor.aextract(f"n is {n}")) for n in range(3)] + [
            asyncio.run(extract_inside_event_loop())
        ]
        values.append(Extractor(int, pickle.loads(pickle.dumps(model))).extract("n is 4"))
    assert values == [0, 1, 2, 3, 4]
    assert all(KEY in str(request.headers.raw) for request in server.requests)


@EVERY_API
def test_closing_stream_closes_connection(api):
    with start_loopback_server(api(STALLED_REPLY, STALLED_REPLY, STALLED_REPLY)) as (url, disconnected):
        model = build_model(api, url)
        stream = model.stream(REQUEST)
        assert next(stream).startswith("[0, 1")
        stream.close()
        assert disconnected.wait(5)

        async def close_then_cancel():
            disconnected.clear()
            await anext(stream := model.astream(REQUEST))
            await stream.aclose()
            assert await asyncio.to_thread(disconnected.wait, 5)
            disconnected.clear()
            await anext(stream := model.astream(REQUEST))
            with pytest.raises(TimeoutError):
                async with asyncio.timeout(0.05):
                    [chunk async for chunk in stream]
            assert await asyncio.to_thread(disconnected.wait, 5)

        asyncio.run(close_then_cancel())


@EVERY_API
def test_cancelling_extraction_closes_connection(api):
    async def cancel_extraction(extractor):
        task = asyncio.create_task(extractor.aextract("Count."))
        while not (server.requests or task.done()):
            await asyncio.sleep(0.01)
        task.cancel()
        assert await asyncio.to_thread(disconnected.wait, 5)
        assert task.cancelled()

    with start_loopback_server(server := api(STALLED_REPLY)) as (url, disconnected):
        asyncio.run(cancel_extraction(Extractor(list[int], build_model(api, url))))


@EVERY_API
def test_stalled_server_times_out(api):
    with start_loopback_server(api(*[STALLED_REPLY] * 4)) as (url, _):
        model = build_model(api, url, timeout=0.1)

        async def consume_stream():
            return [chunk async for chunk in model.astream(REQUEST)]

        for call in [
            lambda: model.complete(REQUEST),
            lambda: list(model.stream(REQUEST)),
            lambda: asyncio.run(model.acomplete(REQUEST)),
            lambda: asyncio.run(consume_stream()),
        ]:
            with pytest.raises(ProviderError, match=r"(?i)time") as caught:
                call()
            assert caught.value.kind == "outage"


@EVERY_API
def test_refused_connection_is_outage(api):
    with start_loopback_server(api()) as (url, _):
        model = build_model(api, url)
    for call in [lambda: model.complete(REQUEST), lambda: asyncio.run(model.acomplete(REQUEST))]:
        with pytest.raises(ProviderError, match=url.removeprefix("http://")) as caught:
            call()
        assert caught.value.kind == "outage"


@pytest.mark.parametrize(
    ("api", "variable"),
    [(Chat, "OPENAI"), (Responses, "OPENAI"), (Messages, "ANTHROPIC"), (Gemini, "GEMINI")],
)
def test_missing_api_key_is_one_line_setup_error(api, variable):
    with start_loopback_server(api(ScriptedFailure(401))) as (url, _):
        error = Extractor(int, f"{api.prefix}:m", settings={"base_url": url}).run("n").error
    assert error.kind == "setup"
    assert f"{variable}_API_KEY" in str(error)
    assert "\n" not in str(error)


def test_self_hosted_server_needs_no_api_key():
    with start_loopback_server(Chat(make_reply(1))) as (url, _):
        assert Extractor(int, "openai-chat:m", settings={"base_url": url}).extract("n is 1") == 1


@pytest.mark.parametrize("api", [Chat, Responses, Messages])
def test_sync_client_works_in_async_code_and_async_client_rejects_sync_calls(api):
    for call_style in ("async", "astream"):
        assert run_extraction_with(call_style, int, api(make_reply(1)).create_model()).value == 1
    error = run_extraction_with("sync", int, api().create_model(asynchronous=True)).error
    assert error.kind == "setup"
    assert "use the async methods" in str(error)
