"""Calls one adapter directly, in each call style."""

import asyncio

import httpx2
import pytest

from tests.support.apis import APIS, Body
from tests.support.drivers import CALL_STYLES
from truecast import ProviderError
from truecast.core.messages import Message, Request

EVERY_API = pytest.mark.parametrize("api", APIS)
EVERY_CALL_STYLE = pytest.mark.parametrize("call_style", CALL_STYLES)


def build_request(mode="native", text="JSON, please", **fields):
    return Request((Message("user", (text,)),), mode=mode, schema={"type": "object"}, **fields)


def call_model(model, call_style, request):
    """Return the chunks of one call. The last is a `Reply` or a `ProviderError`."""

    async def collect_chunks():
        if call_style == "async":
            return [await model.acomplete(request)]
        return [chunk async for chunk in model.astream(request)]

    try:
        if call_style.startswith("a"):
            return asyncio.run(collect_chunks())
        return list(model.stream(request)) if call_style == "stream" else [model.complete(request)]
    except ProviderError as error:
        return [error]


def get_outcome(api, step, mode="native", call_style=None, request=None, **settings):
    """`step` is a scripted step, a response body (dict) or stream events (list)."""
    call_style = call_style or ("stream" if isinstance(step, list) else "sync")
    if isinstance(step, dict):
        step = httpx2.Response(200, json=step)
    elif isinstance(step, list):
        step = httpx2.Response(200, stream=Body(list(map(api().encode_event, step))))
    model = api(step).create_model(call_style.startswith("a"), **settings)
    return call_model(model, call_style, request or build_request(mode))[-1]


def classify_outcome(*arguments, **options):
    outcome = get_outcome(*arguments, **options)
    return outcome.kind if isinstance(outcome, ProviderError) else outcome.stop


def build_chat_response(message=None, **choice):
    return {"choices": [{"message": message or {"content": "{}"}, "finish_reason": "stop", **choice}]}


def build_chat_event(finish_reason=None, index=0, **delta):
    return {"choices": [{"index": index, "delta": delta, "finish_reason": finish_reason}]}
