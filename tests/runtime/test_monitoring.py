import asyncio
import logging

import anthropic
import httpx2
import pytest
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from tests.support.invoices import Order
from truecast import Extractor, Monitor, ProviderError
from truecast.models import Anthropic
from truecast.testing import ScriptedModel

SOURCE = "Send 3 to Seoul."
VALID_REPLY, INVALID_REPLY = {"city": "Seoul", "qty": "3"}, {"city": "Seoul", "qty": 0}


def test_rates_by_stage_kind_field_and_repair():
    model = ScriptedModel(
        VALID_REPLY, INVALID_REPLY, VALID_REPLY, "null", VALID_REPLY, ProviderError("key", "auth")
    )
    extractor = Extractor(Order, model)
    first, *_ = [extractor.run(SOURCE) for _ in range(5)]
    rates = extractor.monitor.summary()["Order"]
    assert (rates["results"], rates["outages"]) == (4, 1)
    assert rates["first_try"] == {
        "rate": 0.5,
        "by_kind": {"invalid": 0.25, "no_value": 0.25},
        "by_field": {"qty": 0.25},
    }
    assert rates["final"] == {"rate": 0.25, "by_kind": {"no_value": 0.25}, "by_field": {}}
    assert rates["by_repair"][first.repairs[0].kind] == 0.75


@pytest.mark.parametrize(("period", "stages"), [(10, ["first_try", "final"]), (50, [])])
def test_alarm_is_raised_once_at_five_percent(period, stages, caplog):
    alarms = []
    model = ScriptedModel(*("null" if n % period == period - 1 else VALID_REPLY for n in range(200)))
    extractor = Extractor(Order, model, monitor=Monitor(on_alarm=alarms.append))
    for _ in range(200):
        extractor.run(SOURCE)
    assert [alarm.stage for alarm in alarms] == stages
    assert len(caplog.records) == len(stages)


def test_logs_and_spans_record_each_attempt_without_content(caplog, monkeypatch):
    spans, provider = InMemorySpanExporter(), TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(spans))
    monkeypatch.setattr(trace, "get_tracer", provider.get_tracer)
    with caplog.at_level(logging.DEBUG, "truecast"):
        result = Extractor(Order, ScriptedModel(INVALID_REPLY, VALID_REPLY, name="anthropic:haiku")).run(
            SOURCE
        )
    first, second, root = spans.get_finished_spans()
    assert [span.name for span in (first, second, root)] == ["chat haiku", "chat haiku", "extract Order"]
    assert first.parent.span_id == root.context.span_id
    assert (first.attributes["error.type"], first.attributes["gen_ai.provider.name"]) == (
        "invalid",
        "anthropic",
    )
    assert second.attributes["gen_ai.usage.output_tokens"] == result.attempts[1].usage.output_tokens
    assert [record.levelname for record in caplog.records] == ["INFO", "DEBUG"]
    assert "Seoul" not in caplog.text + "".join(span.to_json() for span in (first, second, root))


@pytest.mark.parametrize("is_async", [False, True])
def test_sdk_spans_are_children_of_a_conventional_chat_span(monkeypatch, is_async):
    def send_response(request):
        provider.get_tracer("http").start_span("POST").end()
        usage = {"input_tokens": 3, "output_tokens": 4, "cache_read_input_tokens": 20}
        return httpx2.Response(200, json={"content": [], "stop_reason": "refusal", "usage": usage})

    spans, provider = InMemorySpanExporter(), TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(spans))
    monkeypatch.setattr(trace, "get_tracer", provider.get_tracer)
    http_client = httpx2.Client(transport=httpx2.MockTransport(send_response))
    client = anthropic.Anthropic(api_key="test", base_url="http://127.0.0.1:9", http_client=http_client)
    extractor = Extractor(Order, Anthropic("claude-haiku-4-5", client, server="bedrock"))
    asyncio.run(extractor.arun("x")) if is_async else extractor.run("x")
    *_, chat, root = finished = spans.get_finished_spans()
    assert [span for span in finished if span.parent is None] == [root]
    assert chat.attributes["gen_ai.provider.name"] == "aws.bedrock"
    assert chat.attributes["gen_ai.response.finish_reasons"] == ("content_filter",)
    assert chat.attributes["gen_ai.usage.cache_read.input_tokens"] == 20
