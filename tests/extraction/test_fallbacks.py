import pytest
from pydantic import BaseModel, Field, field_validator

from tests.support.invoices import Order
from truecast import ProviderError
from truecast.testing import ScriptedModel

VALID = {"city": "Seoul", "qty": 3}


def make_failing_model():
    return ScriptedModel("No idea.", repeat=True)


def make_unavailable_model():
    return ScriptedModel(ProviderError("down"), repeat=True)


@pytest.mark.parametrize("first", [make_failing_model, make_unavailable_model])
def test_fallback_model_is_tried_after_failure(run_extraction, first):
    result = run_extraction(Order, first(), fallbacks=[ScriptedModel(VALID, name="second")])
    assert (result.value, result.produced_by) == (Order(**VALID), "fallback")
    assert result.attempts[-1].model == "second"


def test_fallback_functions_are_tried_in_order_and_validated(run_extraction):
    received = []

    def match_pattern(text, error):
        raise ValueError("no match")

    async def enqueue_for_review(text, error):
        received.append((text, error.kind))

    chain = [
        match_pattern,
        enqueue_for_review,
        lambda *_: Order.model_construct(city="Seoul", qty=0),
        lambda *_: VALID,
    ]
    result = run_extraction(Order, make_failing_model(), "hello", fallbacks=chain)
    assert (result.value, result.produced_by, received) == (
        Order(**VALID),
        "fallback",
        [("hello", "no_value")],
    )
    assert run_extraction(Order, make_failing_model(), fallbacks=chain[:3]).error.kind == "invalid"


def test_model_instance_from_fallback_is_not_converted_twice(run_extraction):
    class Price(BaseModel):
        cents: int

        @field_validator("cents")
        @classmethod
        def from_dollars(cls, dollars):
            return dollars * 100

    assert (
        run_extraction(Price, make_failing_model(), fallbacks=[lambda *_: Price(cents=2)]).value.cents == 200
    )


@pytest.mark.parametrize(
    ("first", "second"),
    [(make_unavailable_model, make_failing_model), (make_failing_model, make_unavailable_model)],
)
def test_provider_error_skips_fallback_functions(run_extraction, first, second):
    assert isinstance(
        run_extraction(Order, first(), fallbacks=[second(), lambda *_: VALID]).error, ProviderError
    )


def test_fallback_may_return_model_with_serialization_alias(run_extraction):
    class Count(BaseModel):
        n: int = Field(validation_alias="number", serialization_alias="out")

    assert run_extraction(Count, ScriptedModel("null"), fallbacks=[lambda *_: Count(number=1)]).value.n == 1
