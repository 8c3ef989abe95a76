"""The retry loop, mode fallback, transport retries and the budget."""

import asyncio
import os
import pickle
import subprocess
import sys
import time
from datetime import date, datetime

import pytest
from pydantic import BaseModel, ValidationInfo, field_validator

import truecast
from tests.support.drivers import make_truncated_reply
from tests.support.invoices import Order
from truecast import Budget, Extractor, Guards, Limits, Media, ProviderError, SchemaError
from truecast.core.messages import Profile, Reply, Usage
from truecast.extraction.exchange import ModelExchange
from truecast.testing import ScriptedModel

SOURCE = "Send 3 to Seoul."
VALID = {"city": "Seoul", "qty": 3}
HOSTED = Profile(("native", "tool", "json", "prompt"), "openai", shows_schema=True)


@pytest.mark.parametrize("mode", ["prompt", "json"])
def test_clean_invalid_reply_is_validated_once_and_issue_is_located(run_extraction, mode):
    received = []

    class Odd(BaseModel):
        n: int

        @field_validator("n")
        @classmethod
        def is_odd(cls, n):
            received.append(n)
            assert n % 2
            return n

    first = '{"n": 2}' if mode == "prompt" else '{"value":\n{"n": 2}}'
    result = run_extraction(Odd, ScriptedModel(first, {"n": 3}, profile=Profile((mode,))), SOURCE)
    assert (result.value.n, received) == (3, [2, 3])
    assert result.attempts[0].error.issues[0].place.line == first.count("\n") + 1


@pytest.mark.parametrize(
    ("reply", "guards", "kind"),
    [
        ('{"value": [1, 2]', Guards(), "truncated"),
        ('{"value": [1], "value": [2]}', Guards(), "ambiguous"),
        ('{"value": [1]} {"value": [2]}', Guards(), "ambiguous"),
        ('{"value": [1, 2]}', Guards(end=True), "truncated"),
        ('{"value": [1, 2]}', Guards(counts=True), "truncated"),
    ],
)
def test_fast_path_rejects_invalid_envelope(reply, guards, kind):
    model = ScriptedModel(reply, repeat=True, profile=Profile(("json",)))
    assert Extractor(list[int], model, guards=guards).run("x").error.kind == kind


def test_valid_reply_costs_one_call(run_extraction):
    result = run_extraction(Order, ScriptedModel("Sure:\n```json\n{'city': '서울', 'qty': 3,}\n```"))
    assert result.value == Order(city="서울", qty=3)
    assert type(result.value) is Order
    assert [attempt.error for attempt in result.attempts] == [None]
    assert result.repairs


def test_retry_names_each_issue_and_only_appends_messages(run_extraction):
    model = ScriptedModel({"qty": 0}, VALID)
    result = run_extraction(Order, model, SOURCE)
    first, second = model.requests
    assert result.value == Order(**VALID)
    assert (second.system, second.messages[:1]) == (first.system, first.messages)
    assert "- city:" in second.messages[-1].text
    assert "- qty:" in second.messages[-1].text
    assert result.usage == result.attempts[0].usage + result.attempts[1].usage


def test_two_retries_by_default(run_extraction):
    result = run_extraction(Order, ScriptedModel(*({"city": "Seoul", "qty": -n} for n in range(9))))
    assert (result.error.kind, len(result.attempts)) == ("invalid", 3)


@pytest.mark.parametrize(
    ("reply", "kind", "calls"),
    [
        ({"city": "Seoul", "qty": 0}, "invalid", 2),
        ("I cannot read this.", "no_value", 2),
        ('{"city": "Seoul", "qty": 1, "qty": 2}', "ambiguous", 2),
        ("null", "no_value", 1),
        (Reply('{"city": "Seoul", "qty": 3}', "refused"), "refused", 1),
        (Reply('{"city": "Seoul", "qty": 3}', "unknown"), "truncated", 2),
    ],
)
def test_retries_stop_when_model_repeats_its_reply(run_extraction, reply, kind, calls):
    result = run_extraction(Order, ScriptedModel(reply, repeat=True))
    assert (result.error.kind, len(result.attempts)) == (kind, calls)


def test_prose_reply_is_retried(run_extraction):
    assert run_extraction(Order, ScriptedModel("Happy to help!", VALID)).value == Order(**VALID)


def test_null_is_valid_for_nullable_schema(run_extraction):
    result = run_extraction(Order | None, ScriptedModel("null"))
    assert (result.ok, result.value) == (True, None)


def test_empty_source_costs_no_call(run_extraction):
    assert run_extraction(Order, ScriptedModel(), " \n").error.kind == "no_value"


def test_strict_mode_retries_reply_that_needs_repair(run_extraction):
    result = run_extraction(Order, ScriptedModel({"city": "Seoul", "qty": "3"}, VALID), strict=True)
    assert (result.value, result.repairs, len(result.attempts)) == (Order(**VALID), (), 2)


def test_validators_receive_context_and_their_exceptions_propagate(run_extraction):
    class Known(BaseModel):
        city: str

        @field_validator("city")
        @classmethod
        def look_up_code(cls, city, info: ValidationInfo):
            return info.context["codes"][city]

    assert (
        run_extraction(
            Known, ScriptedModel({"city": "Seoul"}), context={"codes": {"Seoul": "SEL"}}
        ).value.city
        == "SEL"
    )
    with pytest.raises(KeyError):
        run_extraction(Known, ScriptedModel({"city": "Seoul"}), context={})


def test_mode_fallback_is_recorded_and_persists():
    rejected = ProviderError("no json_schema", "unsupported")
    extractor = Extractor(Order, ScriptedModel(rejected, rejected, VALID, VALID, profile=HOSTED))
    assert [attempt.mode for attempt in extractor.run(SOURCE).attempts] == ["native", "tool", "json"]
    assert [attempt.mode for attempt in extractor.run(SOURCE).attempts] == ["json"]


def test_explicit_mode_has_no_fallback(run_extraction):
    result = run_extraction(
        Order, ScriptedModel(ProviderError("no", "unsupported"), profile=HOSTED), mode="tool"
    )
    assert result.error.kind == "unsupported"


def test_schema_unsupported_by_dialect_falls_back_to_prompt_mode():
    recursive = {"type": "object", "properties": {"next": {"$ref": "#"}}}
    profile = Profile(("native", "prompt"), "anthropic")
    assert Extractor(recursive, ScriptedModel("{}", profile=profile)).run("x").attempts[0].mode == "prompt"
    with pytest.raises(SchemaError, match="native"):
        Extractor(recursive, ScriptedModel(profile=profile), mode="native")


@pytest.mark.parametrize("mode", ["native", "tool", "json"])
def test_null_envelope_is_no_value_in_each_mode(run_extraction, mode):
    result = run_extraction(Order, ScriptedModel({"value": None}, profile=HOSTED), mode=mode)
    assert (result.error.kind, len(result.attempts)) == ("no_value", 1)


def test_transport_errors_are_retried_with_backoff(run_extraction, retry_delays):
    rate_limit_error = ProviderError("slow down", "rate_limit", retry_after=7)
    assert run_extraction(Order, ScriptedModel(ProviderError("down"), rate_limit_error, VALID)).ok
    assert retry_delays == [0.5, 7]


@pytest.mark.parametrize(
    ("error", "calls"),
    [
        (ProviderError("down"), 3),
        (ProviderError("key", "auth"), 1),
        (ProviderError("x", retry_after=3600), 1),
    ],
)
def test_provider_error_is_returned_unchanged(run_extraction, error, calls):
    result = run_extraction(Order, ScriptedModel(error, repeat=True))
    assert (result.error, len(result.attempts)) == (error, calls)


def test_call_budget_covers_every_model(run_extraction):
    models = [ScriptedModel(*({"qty": -n} for n in range(9))) for _ in range(4)]
    result = run_extraction(Order, models[0], fallbacks=models[1:], budget=Budget(calls=4))
    assert result.error.kind == "invalid"
    assert [len(model.requests) for model in models] == [3, 1, 0, 0]


def test_token_budget_limits_max_tokens(run_extraction):
    model = ScriptedModel(*(Reply(f'{{"qty": -{n}}}', "complete", Usage(100, 50)) for n in range(9)))
    assert run_extraction(Order, model, budget=Budget(tokens=350)).error.kind == "invalid"
    assert [request.max_tokens for request in model.requests] == [350, 100]


def test_time_budget_sets_timeout_and_prevents_retry(run_extraction):
    model = ScriptedModel(lambda request: time.sleep(0.06) or {"qty": 0}, VALID)
    # A stream is aborted at the deadline. A reply that has already arrived is validated.
    expected_kind = "budget" if "stream" in run_extraction.args[0] else "invalid"
    assert run_extraction(Order, model, budget=Budget(seconds=0.05)).error.kind == expected_kind
    assert [0 < request.timeout <= 0.05 for request in model.requests] == [True]


def test_async_call_is_cancelled_on_timeout():
    class Hanging(ScriptedModel):
        async def acomplete(self, request):
            await asyncio.Event().wait()

    result = asyncio.run(Extractor(Order, Hanging(), budget=Budget(seconds=0.01)).arun("x"))
    assert result.error.kind == "budget"


def test_model_needs_only_complete_method(run_extraction):
    class MinimalModel:
        def complete(self, request):
            return Reply('{"city": "Seoul", "qty": 3}', "complete")

    assert run_extraction(Order, MinimalModel()).value == Order(**VALID)


def test_every_request_has_the_size_limit_of_the_parser():
    model = ScriptedModel({"city": "Seoul"}, {"qty": 3})
    assert Extractor(Order, model, limits=Limits(size=500)).extract(SOURCE) == Order(**VALID)
    assert [request.max_reply_size for request in model.requests] == [500, 500]


def test_stream_is_closed_at_the_size_limit_of_the_parser():
    class EndlessModel(ScriptedModel):
        chunk_count = 0

        def stream(self, request):
            yield '{"city": "'
            while self.chunk_count < 1000:
                self.chunk_count += 1
                yield "x" * 100

    model = EndlessModel()
    with pytest.raises(truecast.ReplyError) as caught:
        list(Extractor(Order, model, limits=Limits(size=500), retries=0).stream(SOURCE))
    assert (caught.value.kind, model.chunk_count) == ("too_large", 5)


def test_sync_call_works_inside_running_event_loop():
    async def main():
        return truecast.extract(SOURCE, Order, model=ScriptedModel(VALID))

    assert asyncio.run(main()) == Order(**VALID)


def test_truncated_reply_with_complete_json_is_rejected(run_extraction):
    result = run_extraction(
        Order, ScriptedModel(make_truncated_reply('{"city": "Seoul", "qty": 3}')), max_tokens=50
    )
    assert result.error.kind == "truncated"


def test_request_contains_chat_messages_media_and_system_prompts(tmp_path):
    (scan := tmp_path / "scan.PNG").write_bytes(b"PNG")
    model = ScriptedModel(VALID, repeat=True, profile=HOSTED)
    extractor = Extractor(Order, model, system="Be exact.")
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,UE5H"}}
    chat = [
        {"role": "system", "content": "A shop's chat."},
        {"role": "user", "content": [{"type": "text", "text": "{qty} of these"}, image]},
        {"role": "assistant", "content": "Noted."},
    ]
    extractor.extract(chat)
    extractor.extract(["See the scan.", scan])
    first, second = model.requests
    assert first.system.startswith("Be exact.\n\nA shop's chat.")
    assert first.messages[0].parts == ("{qty} of these", Media(b"PNG", "image/png"))
    assert [message.role for message in first.messages] == ["user", "assistant", "user"]
    assert second.messages[0].parts == ("See the scan.", Media(b"PNG", "image/png"))


@pytest.mark.parametrize("source", [None, b"bytes", {"a": 1}, [{"role": "tool", "content": "x"}]])
def test_unsupported_source_type_raises_schema_error(source):
    with pytest.raises(SchemaError):
        Extractor(Order, ScriptedModel()).run(source)


@pytest.mark.parametrize("options", [{"mode": "xml"}, {"retries": -1}, {"fallbacks": [3]}, {"split": 0}])
def test_invalid_options_raise_at_construction(options):
    with pytest.raises(SchemaError):
        Extractor(Order, ScriptedModel(), **options)


def test_extractors_and_results_are_picklable():
    extractor = pickle.loads(pickle.dumps(Extractor(Order, ScriptedModel({"qty": 0}, VALID))))
    result = extractor.run(SOURCE)
    restored = pickle.loads(pickle.dumps(result))
    assert (restored.value, restored.sha256) == (Order(**VALID), result.sha256)
    assert restored.attempts[0].error.issues == result.attempts[0].error.issues


def test_cache_key_depends_on_each_input_that_affects_the_value():
    def get_key(schema=Order, source="x", name="m", **options):
        return Extractor(schema, ScriptedModel(name=name), **options).key(source)

    others = [
        get_key(list[Order]),
        get_key(source="y"),
        get_key(name="n"),
        get_key(system="s"),
        get_key(examples=[VALID]),
    ]
    assert len({get_key(), *others, get_key(strict=True), get_key(context={"a": 1})}) == 8
    assert get_key() == get_key(retries=5, budget=Budget(calls=3))


def test_cache_key_of_context_with_set_is_independent_of_hash_seed():
    code = """if True:
        from truecast import Extractor
        from truecast.testing import ScriptedModel
        print(Extractor(int, ScriptedModel(), context={"skus": set("abcdefgh")}).key("x"))"""
    keys = {
        subprocess.check_output([sys.executable, "-c", code], env=os.environ | {"PYTHONHASHSEED": seed})
        for seed in "12"
    }
    assert len(keys) == 1


def test_today_accepts_datetime_and_rejects_string():
    extractor = Extractor(Order, ScriptedModel(VALID, VALID))
    assert extractor.run(SOURCE, today=datetime(2026, 3, 4, 23)).today == date(2026, 3, 4)
    assert extractor.batch([SOURCE], today=datetime(2026, 3, 4, 23))[0].today == date(2026, 3, 4)
    for call, argument in (extractor.run, SOURCE), (extractor.batch, [SOURCE]):
        with pytest.raises(SchemaError, match="not a str"):
            call(argument, today="2026-03-04")


def test_issue_accepts_single_key_as_path():
    assert truecast.Issue("city", "is unknown").path == ("city",)


@pytest.mark.parametrize(
    "argument",
    [
        {"title": "Book", "price": 3},
        {"city": {"type": "string"}},
        {"name": "f", "parameters": {"type": "object"}},
    ],
)
def test_dict_without_schema_keywords_is_rejected(argument):
    with pytest.raises(SchemaError, match="is no keyword"):
        Extractor(argument, ScriptedModel())


@pytest.mark.parametrize("mode", ["prompt", "json", "native"])
def test_clean_reply_is_not_scanned(monkeypatch, mode):
    reply = VALID if mode == "prompt" else {"value": VALID | {"note": None}}
    extractor = Extractor(Order, ScriptedModel(reply, profile=HOSTED), mode=mode)
    monkeypatch.setattr(ModelExchange, "parse_draft", lambda *_: pytest.fail("the reply was scanned"))
    assert extractor.run(SOURCE).value == Order(**VALID)


@pytest.mark.parametrize("name", ["calls", "tokens", "seconds"])
def test_budget_rejects_non_positive_limit(name):
    with pytest.raises(SchemaError, match=f"Budget.{name} must be greater than 0, got 0"):
        Budget(**{name: 0})
