"""The fast path gives the value, the error and the repairs that the scanner gives."""

import json
from contextlib import nullcontext
from decimal import Decimal

import pytest
from pydantic import BaseModel, Field, field_validator

from truecast import ReplyError
from truecast.core.validation_context import ValidationContext
from truecast.parsing.pipeline import ParsePipeline
from truecast.schema.codec import SchemaCodec

CONTEXT = ValidationContext()


class Line(BaseModel):
    item: str
    qty: int = Field(gt=0)


class Order(BaseModel):
    lines: list[Line]


LINE = '{"item": "awl", "qty": 1}'
QUOTED_LINE = '{"item": "the "big" awl", "qty": 1}'
ORDER = f'{{"lines": [{LINE}]}}'
ORDER_TEXTS = [
    ORDER,
    f'{{"lines": [{LINE}, {LINE},],}}',
    f'{{"lines": [{LINE}, {{"item": "awl", "qty": 1, }}]}}',
    f'{{"lines": [{LINE}],\n}}',
    f'{{"lines": [{", ".join([LINE, QUOTED_LINE] * 12)}]}}',
    '{"lines": [{"item": "awl", "qty": 0}]}',
    '{"lines": [{"item": "awl", "qty": 0,}]}',
]


def create_codec(pipeline, **options):
    return SchemaCodec(pipeline.compiled_schema.json_schema, **options)


@pytest.mark.parametrize("order_text", ORDER_TEXTS)
@pytest.mark.parametrize("template", ["%s", "```json\n%s\n```", "Here:\n```\n%s\n```"])
@pytest.mark.parametrize("codec_options", [None, {}, {"envelope": True}])
def test_fast_path_result_equals_scanner_result(order_text, template, codec_options):
    pipeline = ParsePipeline(Order)
    codec = None if codec_options is None else create_codec(pipeline, **codec_options)
    text = template % (f'{{"value": {order_text}}}' if codec_options else order_text)
    assert pipeline.fast_path.try_parse_reply(text, "complete", CONTEXT, codec) is not None
    actual = pipeline.parse_reply(text, "complete", CONTEXT, codec)
    expected = pipeline.validate_and_verify(pipeline.read_draft(text, "complete", codec), CONTEXT)
    assert (actual.value, actual.repairs) == (expected.value, expected.repairs)
    assert str(actual.error) == str(expected.error)


@pytest.mark.parametrize(
    ("text", "stop", "codec_options", "expected_kind"),
    [
        (f'{{"value": {ORDER}}}', "cut", {"envelope": True}, "truncated"),
        (f'{{"value": {ORDER}}}', "complete", {"envelope": True, "end": True}, "truncated"),
        (f'{{"value": {ORDER}}}', "complete", {"envelope": True, "counts": True}, "truncated"),
        (ORDER, "complete", {"end": True}, "truncated"),
        (f'{{"value": {ORDER}, "value": {{"lines": []}}}}', "complete", {"envelope": True}, "ambiguous"),
        ('{"value": null}', "complete", {"envelope": True}, "no_value"),
    ],
)
def test_fast_path_does_not_bypass_stop_reason_or_codec(text, stop, codec_options, expected_kind):
    pipeline = ParsePipeline(Order)
    result = pipeline.parse_reply(text, stop, CONTEXT, create_codec(pipeline, **codec_options))
    assert result.error.kind == expected_kind


@pytest.mark.parametrize("line_text", [LINE, QUOTED_LINE, '{"item": "awl", "qty": 1,}', "{item: a, qty: 1}"])
@pytest.mark.parametrize("template", ["%s", "```json\n%s\n```", '{"value": %s}', "%s that is %s"])
@pytest.mark.parametrize("is_valid", [True, False])
def test_validator_runs_once(line_text, template, is_valid):
    validated_values = []

    class CountedLine(Line):
        @field_validator("qty")
        @classmethod
        def record_call(cls, qty):
            validated_values.append(qty)
            assert is_valid
            return qty

    pipeline = ParsePipeline(CountedLine)
    codec = create_codec(pipeline, envelope=True) if "value" in template else None
    # A second candidate is written differently, so that both are coerced.
    text = template.replace("%s", line_text, 1).replace("%s", line_text.replace("1", "1.0"))
    result = pipeline.parse_reply(text, "complete", CONTEXT, codec)
    assert (result.error and result.error.kind) == (None if is_valid else "invalid")
    with nullcontext() if is_valid else pytest.raises(ReplyError):
        pipeline.parse_value(text, "complete", CONTEXT, codec)
    assert validated_values == [1, 1]  # Once for each of the two calls.


@pytest.mark.parametrize("forbid_sensitive", [False, True], ids=["fast path", "tree"])
@pytest.mark.parametrize(
    ("schema", "value"),
    [(dict[str, str], {"a": "2\times 3"}), (str, "C:\new.txt"), (str, "[1]"), (int | None, None)],
)
def test_stored_json_is_not_reinterpreted(schema, value, forbid_sensitive):
    pipeline = ParsePipeline(schema, forbid_sensitive=forbid_sensitive)
    result = pipeline.parse_stored_json(json.dumps(value), CONTEXT)
    assert (result.error, result.value, result.repairs) == (None, value, ())


def test_stored_json_keeps_decimal_digits():
    digits = "0.12345678901234567890"
    assert ParsePipeline(list[Decimal]).parse_stored_json(f"[{digits}]", CONTEXT).value == [Decimal(digits)]
