"""A card number or registration number in the input appears in no output of any failure path."""

import json
import logging
import pickle
import re
import traceback
from datetime import date
from functools import partial
from typing import Annotated, Literal

import pytest
from click.testing import CliRunner
from langchain_core.messages import AIMessage
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from pydantic import BaseModel, Field, TypeAdapter, ValidationError, field_validator

from tests.support.apis import Chat, Gemini, Messages, Responses, ScriptedFailure
from tests.support.drivers import CALL_STYLES, make_truncated_reply, run_extraction_with
from tests.support.journals import run_batch
from truecast import Extractor, Parser, ProviderError, ReplyError
from truecast.cli import main
from truecast.core.messages import Reply
from truecast.fields import Grounded, Money, NoSensitive, RelativeDate
from truecast.integrations import langchain, llamaindex
from truecast.testing import ScriptedModel

# Both are invented. The second has no check digit, like any issued since October 2020.
CARD_NUMBER, RESIDENT_NUMBER = "4539-1488-0343-6467", "930712-2581463"
FOR_EACH_NUMBER = pytest.mark.parametrize(
    "number",
    [
        CARD_NUMBER,
        CARD_NUMBER.replace("-", " "),
        CARD_NUMBER.replace("-", ""),
        RESIDENT_NUMBER,
        RESIDENT_NUMBER.replace("-", ""),
    ],
)


class Order(BaseModel):
    qty: int = Field(ge=1)
    note: str = Field("", max_length=10)
    memo: str = ""
    safe: Annotated[str, NoSensitive()] = ""
    size: Literal["s", "m"] = "s"
    due: date | None = None
    total: Money | None = None
    ship: RelativeDate | None = None
    stock: dict[str, int] = {}
    tags: list[str] = []

    @field_validator("memo")
    @classmethod
    def reject_memo(cls, memo):
        raise ValueError(f"메모{memo}는 쓸 수 없음")


def build_invalid_replies(number):
    text, digits = f"번호{number}입니다", re.sub(r"\D", "", number)
    values = [
        *({"qty": 1, key: text} for key in ("qty", "note", "memo", "safe", "size", "due", "total", "ship")),
        {"qty": -int(digits)},
        {"qty": 1, "note": int(digits)},
        {"qty": 1, "stock": {text: "many"}},
        {"qty": 1, "tags": [{text: [text]}]},
        {text: text},
        # Each limit on the length of a message, an excerpt or a path falls inside the number once.
        *(
            {"qty": 0, "memo": "가" * n + number, "stock": {"나" * (n - 190) + number: ""}}
            for n in (276, 284)
        ),
        *({"tags": [number + "가" * n], "qty": 0} for n in range(0, 60, 6)),
    ]
    return [
        *(json.dumps(value, ensure_ascii=False) for value in values),
        json.dumps({"qty": 0, "tags": [text]}),
        f"죄송하지만 {text}",
        f'{{"qty": 1, "{text}": 1, "{text}": 2, "qty": 2}}',
        f'{{"qty": 1, "tags": ["{text}"]}} or {{"qty": 2, "tags": ["{text}"]}}',
        f'{{"qty": 1, "tags": ["{text}", {digits}, "{text}',
        f"{{'qty': {number} ?? ]] , note: {text}}}",
        f'{{"{text}": ' * 600,
    ]


def render_outputs(*objects):
    """Yield every representation of `objects` that a log, a debugger or another process could receive."""
    for instance in objects:
        yield from (str(instance), repr(instance), pickle.dumps(instance).decode("latin-1"))
        if isinstance(instance, BaseException):
            yield from (*traceback.format_exception(instance), repr(vars(instance)))
            for cause in filter(None, (instance.__context__, instance.__cause__)):
                yield from render_outputs(cause)


def assert_not_leaked(number, *texts):
    # The second half is the secret one, and a truncated text may keep only the first.
    digits = re.sub(r"\D", "", number)
    for text in texts:
        joined = re.sub(r"[- ]", "", text)
        index = max(joined.find(digits[:7]), joined.find(digits[-7:]))
        assert index < 0, joined[max(0, index - 200) : index + 50]


def capture_error(call, *args):
    with pytest.raises((ReplyError, ProviderError, ValidationError)) as caught:
        call(*args)
    return caught.value


def parse_stream(parser, reply):
    stream = parser.stream()
    for start in range(0, len(reply), 50):
        stream.feed(reply[start : start + 50])
    return stream.close()


@FOR_EACH_NUMBER
def test_leak_check_detects_plain_pydantic_leak(number):
    error = capture_error(TypeAdapter(int).validate_python, f"번호{number}")
    with pytest.raises(AssertionError):
        assert_not_leaked(number, *render_outputs(error))


@FOR_EACH_NUMBER
@pytest.mark.parametrize("options", [{}, {"strict": True}, {"forbid_sensitive": True}], ids=str)
def test_parser_errors_are_redacted(number, options):
    parser = Parser(Order, **options)
    for reply in build_invalid_replies(number):
        errors = capture_error(parser.parse, reply), capture_error(parse_stream, parser, reply)
        assert_not_leaked(number, *render_outputs(*errors, parser.read(reply), parser.read(reply, "length")))


@FOR_EACH_NUMBER
def test_json_schema_errors_are_redacted(number):
    parser = Parser({**Order.model_json_schema(), "additionalProperties": False})
    failed = [result for result in map(parser.read, build_invalid_replies(number)) if not result.ok]
    assert len(failed) > 20
    assert_not_leaked(number, *render_outputs(*failed, *(result.error for result in failed)))


@FOR_EACH_NUMBER
def test_repairs_and_attempts_of_valid_value_are_redacted(number):
    reply = f"{{tags: '{number}', qty: '{number.replace('-', '').replace(' ', '')}'}}"
    result = Extractor(Order, ScriptedModel(reply), verify="off").run(number)
    assert result.value.tags == [number]
    assert_not_leaked(number, repr(result), *render_outputs(*result.repairs, *result.attempts))


@pytest.mark.parametrize("number", [CARD_NUMBER, RESIDENT_NUMBER.replace("-", "")])
@pytest.mark.parametrize("call_style", CALL_STYLES)
def test_extraction_results_logs_and_spans_are_redacted(number, call_style, caplog, monkeypatch):
    def reject_order(order):
        raise ValueError(f"결제{number}불가")

    spans, provider = InMemorySpanExporter(), TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(spans))
    monkeypatch.setattr(trace, "get_tracer", provider.get_tracer)
    caplog.set_level(logging.DEBUG, "truecast")
    scripts = [
        *([reply] for reply in build_invalid_replies(number)),
        [{"qty": 1}],
        [Reply(number, "refused", reason=number)],
        [make_truncated_reply(f'{{"qty": 1, "tags": ["{number}", "')],
        [{"qty": 0, "tags": [number, "b"]}, {"qty": 1, "tags": ["b"]}],
        [ProviderError(f"rejected: {number}", "bad_request")],
    ]
    for script in scripts:
        model = ScriptedModel(*script, repeat=True)
        result = run_extraction_with(
            call_style, Order, model, f"카드{number}로", checks=[reject_order], retries=1
        )
        assert isinstance(result.error, ReplyError | ProviderError)
        assert_not_leaked(number, *render_outputs(result, result.error, *result.attempts))
        assert_not_leaked(number, repr(model.requests))
    assert caplog.records and spans.get_finished_spans()
    assert_not_leaked(number, caplog.text, *(span.to_json() for span in spans.get_finished_spans()))


@pytest.mark.parametrize("api", [Chat, Responses, Messages, Gemini])
def test_provider_error_quoting_request_is_redacted(api):
    model = api(ScriptedFailure(403, f"cannot process 카드{CARD_NUMBER}로")).create_model()
    assert_not_leaked(
        CARD_NUMBER, *render_outputs(capture_error(Extractor(Order, model).extract, CARD_NUMBER))
    )


@FOR_EACH_NUMBER
def test_field_errors_in_plain_pydantic_are_redacted(number):
    for field in Money, RelativeDate, Annotated[str, NoSensitive()], Annotated[str, Grounded()]:
        validate = partial(TypeAdapter(field).validate_python, context={"source": "nothing"})
        error = capture_error(validate, f"번호{number}입니다")
        assert_not_leaked(number, error.json(), *render_outputs(error))


@pytest.mark.parametrize("number", [CARD_NUMBER, RESIDENT_NUMBER.replace("-", "")])
def test_framework_parser_errors_are_redacted(number):
    langchain_parser, llamaindex_parser = (
        langchain.TruecastOutputParser(pydantic_object=Order),
        llamaindex.TruecastOutputParser(Order),
    )
    for reply in build_invalid_replies(number):
        model = ScriptedModel(reply, repeat=True)
        program = llamaindex.TruecastProgram.from_defaults(Order, prompt_template_str="{text}", llm=model)
        errors = [
            capture_error(langchain_parser.invoke, AIMessage(reply)),
            capture_error(lambda text: list(langchain_parser.transform(iter([text]))), reply),
            capture_error(llamaindex_parser.parse, reply),
            capture_error(partial(program, text=number)),
        ]
        assert_not_leaked(number, *render_outputs(*errors))


@pytest.fixture
def run_cli(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda line, text="": CliRunner().invoke(main, line, text, catch_exceptions=False)


@pytest.mark.parametrize("number", [CARD_NUMBER, RESIDENT_NUMBER.replace("-", "")])
def test_cli_output_is_redacted(number, run_cli, monkeypatch):
    for reply in build_invalid_replies(number):
        monkeypatch.setattr(
            "truecast.runtime.options.resolve", lambda *_, r=reply, **__: ScriptedModel(r, repeat=True)
        )
        for command in "parse", "extract":
            run = run_cli(f"{command} --schema {__name__}:Order", reply)
            assert run.exit_code == 1
            assert_not_leaked(number, run.output)


@pytest.mark.parametrize("number", [CARD_NUMBER, RESIDENT_NUMBER.replace("-", "")])
def test_batch_files_and_reports_are_redacted(number, run_cli, tmp_path):
    rows = [
        (index, f"주문 {index}: 번호{number}입니다", reply)
        for index, reply in enumerate(build_invalid_replies(number))
    ]
    rows.append(("corrected", number, {"qty": 1, "safe": number}, {"safe": "none"}))
    run_batch(tmp_path / "out.jsonl", Order, rows, cache=tmp_path / "cache.db")
    schema = f"out.jsonl --schema {__name__}:Order"
    runs = [
        run_cli("report out.jsonl"),
        run_cli(f"replay {schema} --strict"),
        run_cli(f"replay {schema} --export fixtures.jsonl"),
        run_cli(f"review {schema} --list"),
        run_cli(f"review {schema}", f"set memo {number}\nreject {number}\n" + "skip\n" * len(rows)),
    ]
    assert all(run.exit_code in (0, 1) and run.output for run in runs)
    files = {path.name: path.read_bytes().decode("latin-1") for path in tmp_path.iterdir()}
    assert {"fixtures.jsonl", "out.jsonl.report.html", "cache.db"} < files.keys()
    assert_not_leaked(number, *files.values(), *(run.output for run in runs))
