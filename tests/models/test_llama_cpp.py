"""Three adapters against llama.cpp's real server, with a real model."""

import pytest
from pydantic import BaseModel

from tests.support.drivers import run_extraction_with
from tests.support.llama import SMALL, start_llama_server
from truecast import Budget
from truecast.models import resolve

pytestmark = [pytest.mark.slow, pytest.mark.parametrize("prefix", ["openai-chat", "openai", "anthropic"])]

SOURCE = "Alice is 31 years old."


class Person(BaseModel):
    name: str
    age: int


@pytest.fixture(scope="module")
def url():
    with start_llama_server(SMALL, context=1024) as address:
        yield address


def build_model(prefix, url, **settings):
    return resolve(
        f"{prefix}:smollm2",
        base_url=url if prefix == "anthropic" else f"{url}/v1",
        api_key="none",
        temperature=0,
        **settings,
    )


@pytest.mark.parametrize("call_style", ["sync", "astream"])
def test_extraction_returns_value(prefix, url, call_style):
    result = run_extraction_with(call_style, Person, build_model(prefix, url, max_tokens=80), SOURCE)
    assert result.value == Person(name="Alice", age=31), result.attempts


@pytest.mark.parametrize(
    ("mode", "call_style"), [("native", "async"), ("tool", "sync"), ("tool", "stream"), ("prompt", "stream")]
)
def test_reply_truncated_by_max_tokens_is_rejected(prefix, url, mode, call_style):
    model = build_model(prefix, url, max_tokens=5)
    result = run_extraction_with(call_style, Person, model, SOURCE, mode=mode, budget=Budget(calls=1))
    assert (result.error.kind, result.attempts[0].stop) == ("truncated", "cut")


def test_source_exceeding_context_is_too_long(prefix, url):
    # A source is not split into chunks for a map.
    result = run_extraction_with("sync", dict[str, int], build_model(prefix, url), SOURCE * 300)
    assert result.error.kind == "too_long"
