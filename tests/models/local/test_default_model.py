"""The default model. The first run downloads 5.1 GB."""

import json

import pytest
from pydantic import BaseModel

from tests.models.local.recording import record_requests
from truecast import Extractor
from truecast.models import Local


class Order(BaseModel):
    customer: str
    quantity: int
    city: str


def test_only_default_model_has_min_confidence():
    assert (Local().profile.min_confidence, Local("owner/name").profile.min_confidence) == (0.75, 0)


@pytest.mark.slow
def test_korean_order_is_extracted_with_token_probabilities():
    (request,) = record_requests(Order, source="김민수입니다. 우산 3개를 부산으로 보내 주세요.")
    reply = Local().complete(request)
    assert json.loads(reply.text) == {"customer": "김민수", "quantity": 3, "city": "부산"}
    assert "".join(text for text, _ in reply.token_logprobs) == reply.text
    assert min(logprob for _, logprob in reply.token_logprobs) < 0


@pytest.mark.slow
def test_source_without_answer_is_no_value_after_one_call():
    result = Extractor(Order, Local()).run("hello?")
    assert (result.error.kind, len(result.attempts)) == ("no_value", 1)


@pytest.mark.slow
def test_follow_up_corrects_value_and_quotes_source():
    source = "Ann Lee wants 3 lamps sent to Oslo."
    replies = '{"customer": "Ann Lee", "quantity": 3, "city": "Paris"}', '{"city_quote": null, "city": null}'
    answer = json.loads(Local().complete(record_requests(Order, *replies, source=source)[-1]).text)
    assert answer["city"] == "Oslo"
    assert "Oslo" in answer["city_quote"]
    assert answer["city_quote"] in source


@pytest.mark.slow
def test_nullable_string_that_starts_with_digit_is_extracted():
    class Lead(BaseModel):
        name: str
        mobile: str | None = None

    assert Extractor(Lead, Local()).extract("Dan Ito / 010-2345-6789").mobile == "010-2345-6789"
