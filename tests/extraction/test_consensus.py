"""Confidence from token probabilities, and the second reading of an uncertain answer."""

import json
import math
import re

import pytest
from pydantic import BaseModel

from truecast import Budget, Extractor
from truecast.models import Profile, Reply
from truecast.testing import ScriptedModel

SOURCE = "Ada Kim of Austin, Texas ordered lamps, desks and a rug."
ANSWER = {"name": "Ada Kim", "city": "Austin", "state": "Texas", "items": ["lamps", "desks"]}


class Order(BaseModel):
    name: str
    city: str | None
    state: str | None
    items: list[str]


def build_reply(value, **probabilities):
    text = json.dumps({"value": value})
    tokens = re.findall(r'"[^"]*"|\w+|.', text)
    logprobs = tuple((token, math.log(probabilities.get(token.strip('"'), 1))) for token in tokens)
    return Reply(text, "complete", token_logprobs=logprobs)


def run_extraction(*replies, schema=Order, **options):
    model = ScriptedModel(*replies, profile=Profile(modes=("native",), min_confidence=0.75))
    return Extractor(schema, model, **options).run(SOURCE), model


def get_issues(result):
    return [(issue.path, issue.code) for issue in result.error.issues]


def test_certain_answer_costs_one_call():
    result, _ = run_extraction(build_reply(ANSWER, Austin=0.9, desks=0.8))
    confidences = [result.evidence[path].confidence for path in [("name",), ("city",), ("items", 1)]]
    assert confidences == pytest.approx([1, 0.9, 0.8])
    assert result.data == ANSWER


@pytest.mark.parametrize(("probability", "is_accepted"), [(0.95, True), (0.6, False)])
def test_confidence_is_mean_of_both_readings(probability, is_accepted):
    result, model = run_extraction(build_reply(ANSWER, Austin=0.6), build_reply(ANSWER, Austin=probability))
    assert result.evidence["city",].confidence == pytest.approx((0.6 + probability) / 2)
    assert result.ok == is_accepted
    assert is_accepted or get_issues(result) == [(("city",), "low_confidence")]
    first, second = (re.findall(r"'(name|city)':", repr(request.schema)) for request in model.requests)
    assert (first, second) == (["name", "city"], ["city", "name"])


def test_threshold_of_extractor_replaces_that_of_model():
    result, _ = run_extraction(build_reply(ANSWER, Austin=0.6), min_confidence=0.5)
    assert (result.ok, len(result.attempts)) == (True, 1)


def test_value_that_one_reading_invents_is_omitted_and_recorded():
    first = build_reply(ANSWER | {"city": "Texas"}, Texas=0.8)
    result, _ = run_extraction(first, build_reply(ANSWER | {"city": None}), min_confidence=0.81)
    assert result.candidate == Order(**ANSWER | {"city": None})
    assert [(repair.kind, repair.path) for repair in result.repairs] == [("changed", ("city",))]
    assert get_issues(result) == [(("city",), "low_confidence")]


def test_list_has_likely_items_of_both_readings_and_is_unverified():
    second = build_reply(ANSWER | {"items": ["rug", "lamps"]})
    result, _ = run_extraction(build_reply(ANSWER, desks=0.3), second)
    assert result.candidate.items == ["lamps", "rug"]
    assert get_issues(result) == [(("items", 1), "low_confidence")]


def test_required_field_keeps_more_likely_value():
    first = build_reply(ANSWER | {"name": "Ada"}, Ada=0.4)
    result, _ = run_extraction(first, build_reply(ANSWER))
    assert (result.candidate.name, get_issues(result)) == ("Ada Kim", [(("name",), "low_confidence")])


def test_uncertain_answer_without_budget_is_unverified():
    result, _ = run_extraction(build_reply(ANSWER, Austin=0.6), budget=Budget(calls=1))
    assert get_issues(result) == [(("city",), "low_confidence")]


def test_judgement_is_not_rejected_for_its_probability():
    class Note(BaseModel):
        name: str
        category: str

    result, _ = run_extraction(build_reply({"name": "Ada Kim", "category": "home"}, home=0.2), schema=Note)
    assert (result.value.category, result.evidence["category",].confidence) == ("home", None)
