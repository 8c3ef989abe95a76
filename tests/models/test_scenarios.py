"""One list of scenarios, against every adapter, in every call style, through the real SDKs."""

import json
import pickle
from decimal import Decimal
from itertools import product

import httpx2
import pytest
from pydantic import BaseModel, Field

from tests.support.apis import (
    APIS,
    KEY,
    Chat,
    Gemini,
    Messages,
    Responses,
    ScriptedFailure,
    ScriptedReply,
    make_reply,
)
from tests.support.drivers import CALL_STYLES, run_extraction_with
from truecast import Budget, Extractor, Item, Partial, ProviderError, Restart
from truecast.models import Usage


class Order(BaseModel):
    customer: str
    total: int = Field(gt=0)


SOURCE = "김민수 owes 1250075."
VALID = {"customer": "김민수", "total": 1250075}
INVALID = {"customer": "김민수", "total": -1}
TRUNCATED = {"customer": "김민수", "total": 1250}
ORDER = Order(**VALID)
SINGLE_CALL = Budget(calls=1)
MODES = pytest.mark.parametrize("mode", ["native", "tool", "json", "prompt"])
SCHEMA_MODES = pytest.mark.parametrize("mode", ["native", "tool"])


class Scenario:
    def __init__(self, api, call_style):
        self.api_class, self.call_style = api, call_style

    def __call__(self, *script, schema=Order, source=SOURCE, settings=None, **options):
        self.api = self.api_class(*script)
        model = self.api.create_model(self.call_style.startswith("a"), **settings or {})
        result = run_extraction_with(self.call_style, schema, model, source, **options)
        assert not self.api.rejected
        assert not self.api.script
        return result


@pytest.fixture(
    params=[(api, call_style) for api in APIS for call_style in CALL_STYLES],
    ids=lambda p: f"{p[0].prefix}-{p[1]}",
)
def run_scenario(request):
    return Scenario(*request.param)


@MODES
def test_retry_history_is_valid_and_usage_is_summed(run_scenario, mode):
    result = run_scenario(make_reply(INVALID), make_reply(VALID), mode=mode)
    assert result.value == ORDER
    assert result.usage == Usage(200, 40, 120)
    assert "greater than 0" in str(run_scenario.api.bodies[1])
    assert [attempt.mode for attempt in result.attempts] == [mode, mode]


@SCHEMA_MODES
@pytest.mark.parametrize("stop", ["cut", "absent", "A_NEW_REASON"])
@pytest.mark.filterwarnings("ignore:A_NEW_REASON")
def test_complete_looking_reply_without_normal_stop_is_truncated(run_scenario, mode, stop):
    assert (
        run_scenario(make_reply(TRUNCATED, stop=stop), mode=mode, budget=SINGLE_CALL).error.kind
        == "truncated"
    )


def test_normal_stop_at_max_tokens_is_truncated(run_scenario):
    result = run_scenario(make_reply(TRUNCATED, tokens=64), settings={"max_tokens": 64})
    assert result.error.kind == "truncated"
    assert run_scenario.api.get_max_tokens(run_scenario.api.bodies[0]) == 64


def test_refusal_is_not_retried(run_scenario):
    assert run_scenario(make_reply(VALID, stop="refused")).error.kind == "refused"


@pytest.mark.parametrize("interruption", ["error", "reset"])
def test_interrupted_response_is_outage_and_is_retried(run_scenario, interruption):
    result = run_scenario(make_reply(TRUNCATED, interruption=interruption), make_reply(VALID))
    assert result.value == ORDER
    assert result.attempts[0].error.kind == "outage"
    assert run_scenario.api.bodies[0] == run_scenario.api.bodies[1]


def test_sdk_does_not_retry(run_scenario):
    result = run_scenario(ScriptedFailure(429), ScriptedFailure(500), ScriptedFailure(503))
    assert [attempt.error.kind for attempt in result.attempts] == ["rate_limit", "outage", "outage"]


def test_unsupported_mode_falls_back(run_scenario):
    result = run_scenario(
        ScriptedFailure(400, "Invalid schema"),
        ScriptedFailure(400, "This model does not support tools"),
        make_reply(VALID),
    )
    assert result.value == ORDER
    assert [attempt.mode for attempt in result.attempts][:2] == ["native", "tool"]


@pytest.mark.parametrize("api", APIS)
def test_fallback_mode_is_remembered(api):
    extractor = Extractor(
        Order,
        api(ScriptedFailure(400, "Invalid schema"), make_reply(VALID), make_reply(VALID)).create_model(),
    )
    first, second = (extractor.run("김민수 owes 1250075.").attempts for _ in range(2))
    assert (first[0].error.kind, [attempt.mode for attempt in second]) == ("unsupported", ["tool"])


@MODES
@pytest.mark.parametrize("api", APIS)
def test_stream_emits_previews_items_and_restart(api, mode):
    model = api(make_reply([VALID, INVALID]), make_reply([VALID, TRUNCATED])).create_model()
    events = list(Extractor(list[Order], model, mode=mode, retries=1).stream("김민수 owes 1250075 and 1250."))
    assert any(isinstance(event, Partial) for event in events)
    restart = max(index for index, event in enumerate(events) if isinstance(event, Restart))
    items = [event.value for event in events[restart:] if isinstance(event, Item)]
    assert items == events[-1].value == [ORDER, Order(**TRUNCATED)]


@MODES
@pytest.mark.parametrize("api", APIS)
def test_requests_differ_only_in_source(api, mode):
    server = api(make_reply(VALID), make_reply(VALID))
    extractor = Extractor(Order, server.create_model(), mode=mode, system="Be exact.")
    extractor.extract(f"first source: {SOURCE}")
    extractor.extract([{"role": "user", "content": f"second source: {SOURCE}"}])
    first, second = (json.dumps(body) for body in server.bodies)
    assert first.replace("first source", "second source") == second
    assert '"first source' in first
    assert "Be exact." in first


def test_value_is_parsed_when_server_ignores_schema(run_scenario):
    assert (
        run_scenario(
            ScriptedReply(text='Sure!\n```json\n{"customer": "김민수", "total": 1250075,}\n```')
        ).value
        == ORDER
    )


def test_text_reply_in_tool_mode_needs_no_end_marker(run_scenario):
    assert run_scenario(ScriptedReply(text=json.dumps(VALID)), mode="tool", budget=SINGLE_CALL).value == ORDER


@pytest.mark.parametrize("api", [Messages, Gemini])
def test_parsed_arguments_require_end_marker_without_envelope(api, monkeypatch):
    monkeypatch.setattr(api, "wrap_in_envelope", lambda self, value, body: value)
    result = Extractor(Order, api(make_reply(TRUNCATED)).create_model(), mode="tool", budget=SINGLE_CALL).run(
        "1250075"
    )
    assert result.error.kind == "truncated"


def test_non_streaming_response_to_stream_request_is_parsed(run_scenario):
    api = run_scenario.api_class()
    body = api.build_response(json.dumps(VALID), [], api.get_stop_reasons([])["complete"], 20)
    assert run_scenario(httpx2.Response(200, json=body)).value == ORDER


def test_text_reply_is_accepted_in_tool_mode(run_scenario):
    assert run_scenario(make_reply(VALID, uses_tool=False), mode="tool").value == ORDER


def test_two_function_calls_are_ambiguous_and_each_gets_tool_result(run_scenario):
    result = run_scenario(make_reply(TRUNCATED, VALID, text="Let me see."), make_reply(VALID), mode="tool")
    assert result.attempts[0].error.kind == "ambiguous"
    assert result.value == ORDER


def test_empty_reply_is_retried(run_scenario):
    assert run_scenario(ScriptedReply(), make_reply(VALID)).value == ORDER


def test_map_is_encoded_in_provider_dialect(run_scenario):
    encoded_map = {"pens": 2} if run_scenario.api_class is Gemini else [{"key": "pens", "value": 2}]
    assert run_scenario(make_reply(encoded_map), schema=dict[str, int], source="2 pens").value == {"pens": 2}


def test_invalid_map_value_is_corrected(run_scenario):
    def build_stock_reply(pens):
        counts = {"pens": pens, "ink": 1}
        return make_reply(
            counts
            if run_scenario.api_class is Gemini
            else [{"key": k, "value": v} for k, v in counts.items()]
        )

    replies = build_stock_reply("several"), build_stock_reply(2)
    result = run_scenario(*replies, schema=dict[str, int], source="2 pens and 1 ink")
    assert result.value == {"pens": 2, "ink": 1}


def test_truncated_list_is_continued(run_scenario):
    truncated_reply = ScriptedReply(text='{"value": [10, 20, 30, 4', stop="cut")
    source = "10, 20, 30, 40 and 50"
    result = run_scenario(truncated_reply, make_reply([30, 40, 50]), schema=list[int], source=source)
    assert result.value == [10, 20, 30, 40, 50]


def test_arguments_keep_digits_and_duplicate_keys(run_scenario):
    digits = "0.12345678901234567890123"
    assert run_scenario(make_reply(digits), schema=Decimal, source=digits, mode="tool").value == Decimal(
        digits
    )
    duplicate_keys = '{"customer": "김민수", "total": 1, "total": 2}'
    assert run_scenario(make_reply(duplicate_keys), mode="tool", budget=SINGLE_CALL).error.kind == "ambiguous"


@pytest.mark.parametrize(
    ("api", "call_style"),
    [*product([Chat, Responses], CALL_STYLES), (Messages, "stream"), (Messages, "astream")],
)
def test_malformed_arguments_are_replayed_as_text(api, call_style):
    run_scenario = Scenario(api, call_style)
    assert (
        run_scenario(make_reply("{'customer': '김민수', 'total': -1}"), make_reply(VALID), mode="tool").value
        == ORDER
    )
    assert "c0" not in str(run_scenario.api.bodies[1])


def test_error_has_no_api_key_card_number_or_cause(run_scenario):
    error = run_scenario(ScriptedFailure(401, f"Bad key {KEY} for 4111 1111 1111 1111")).error
    assert (type(error), error.kind, error.status) == (ProviderError, "auth", 401)
    assert error.__context__ is None
    assert error.__cause__ is None
    assert KEY.encode() not in pickle.dumps(error)
    assert "4111 1111" not in str(error)


def test_html_page_is_never_a_value(run_scenario):
    result = run_scenario(httpx2.Response(200, html="<html>Sign in</html>"), budget=SINGLE_CALL)
    assert result.error.kind in ("outage", "truncated")
