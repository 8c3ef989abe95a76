"""An unknown key is dropped only where it cannot bear on the value. The cases are model-labelled."""

import json
from typing import Literal

import pytest
from pydantic import BaseModel, ConfigDict, create_model

from truecast import Parser


class Speaker(BaseModel):
    name: str
    talks: list[str]


class Crate(BaseModel):
    label: str
    mass_kg: float


class Fare(BaseModel):
    route: str
    price_eur: float


class Mood(BaseModel):
    label: Literal["positive", "negative"]


SPEAKER = {"name": "Ilse Varga", "talks": ["Tides", "Moons"]}
DATA = {Speaker: SPEAKER, Crate: {"label": "C4", "mass_kg": 80}, Fare: {"route": "A-B", "price_eur": 12.5}}
DATA[Mood] = {"label": "positive"}


def read_with_extras(model, extras, data=None):
    return Parser(model).read(json.dumps((data or DATA[model]) | extras))


@pytest.mark.parametrize(
    ("model", "extras"),
    [
        (Speaker, {"confidence": 0.93}),
        (Speaker, {"confidence_score": "high"}),
        (Speaker, {"id": 17, "email": "ilse@example.com"}),
        (Speaker, {"affiliation": "Tide Institute"}),
        (Speaker, {"job_title": "Lecturer", "country": "Hungary"}),
        (Speaker, {"talk_count": 2}),
        (Speaker, {"type": "Speaker"}),
        (Speaker, {"truncated": False, "error": None}),
        (Speaker, {"status": "success"}),
        (Speaker, {"reasoning": "The programme lists both talks under her name."}),
        (Speaker, {"note": "Extracted from the text."}),
        (Speaker, {"metadata": {"language": "en", "confidence": 1}}),
        (Speaker, {"소속": "해양연구소"}),
        (Speaker, {"bio": "Oceanographer"}),
        (Speaker, {"extracted_at": "2026-05-01T10:00:00Z"}),
        (Crate, {"servings": 2, "cuisine": "Japanese", "vegetarian": True}),
        (Fare, {"airline": "Norvik Air", "seat": "14C", "room_type": "double"}),
        (Crate, {"unit": "kg"}),
        (Crate, {"mass_unit": "kilograms"}),
        (Crate, {"color": "blue", "fragile": True}),
        (Fare, {"currency": "EUR"}),
        (Fare, {"source": "timetable"}),
        (Fare, {"explanation": "The price is stated in the second paragraph."}),
        (Mood, {"sentiment": "Positive"}),
        (Mood, {"reason": "The customer praises the delivery speed."}),
        (Mood, {"이유": "배송이 빠르다고 칭찬함"}),
        (
            Speaker,
            {"description": "A marine biologist who studies coral reefs", "address": "12 Harbour Road"},
        ),
    ],
)
def test_independent_key_is_dropped_and_recorded(model, extras):
    result = read_with_extras(model, extras)
    assert result.unwrap() == model(**DATA[model])
    assert [repair.path[0] for repair in result.repairs if repair.kind == "unknown_key"] == list(extras)


@pytest.mark.parametrize(
    ("model", "extras"),
    [
        (Speaker, {"has_more": True}),
        (Speaker, {"complete": False}),
        (Speaker, {"talk_count": 9}),
        (Speaker, {"more_talks": ["Reefs"]}),
        (Speaker, {"next_page": 2}),
        (Speaker, {"status": "partial"}),
        (Speaker, {"is_example": True}),
        (Speaker, {"corrected_name": "Ilsa Varga"}),
        (Speaker, {"last_name": "Kovacs"}),
        (Speaker, {"note": "Further talks were omitted."}),
        (Speaker, {"reasoning": "The text names no speaker, so this is a made-up example."}),
        (Speaker, {"metadata": {"truncated": True}}),
        (Speaker, {"비고": "일부만 표시했습니다"}),
        (Crate, {"unit": "lb"}),
        (Crate, {"단위": "톤"}),
        (Crate, {"multiplier": 1000}),
        (Crate, {"estimated": True}),
        (Fare, {"currency": "SEK"}),
        (Fare, {"scale": "thousands"}),
        (Fare, {"per": "month"}),
        (Fare, {"source": "invented example"}),
        (Fare, {"comment": "Actually the price is 95"}),
        (Fare, {"found": False}),
        (Speaker, {"summary": "Only the first two talks are shown"}),
        (Speaker, {"talks_2": ["Reefs"]}),
        (Mood, {"sentiment": "negative"}),
        (Mood, {"confidence": "none, this is a placeholder"}),
        (Mood, {"message": "No review was provided"}),
    ],
)
def test_key_that_may_bear_on_the_value_is_an_issue(model, extras):
    issues = read_with_extras(model, extras).error.issues
    assert [(issue.path, issue.code) for issue in issues] == [((key,), "unknown_key") for key in extras]


def test_key_with_data_beside_an_empty_field_is_an_issue():
    data = SPEAKER | {"talks": []}
    assert read_with_extras(Speaker, {"topics": ["Tides"]}, data).error.issues[0].code == "unknown_key"
    assert read_with_extras(Speaker, {"confidence": "low", "id": 3}, data).value.talks == []


def test_dropped_currencies_of_list_items_must_agree():
    parser = Parser(list[create_model("Fee", amount=float)])
    template = '[{"amount": 4, "currency": "USD"}, {"amount": 5, "currency": "%s"}]'
    assert [fee.amount for fee in parser.parse(template % "USD")] == [4, 5]
    assert parser.read(template % "JPY").error.kind == "invalid"


class IgnoringCrate(Crate):
    model_config = ConfigDict(extra="ignore")


@pytest.mark.parametrize("extras", [{"pallet": "P2"}, {"status": "shipped"}, {"unit": "kg"}])
def test_extra_ignore_drops_any_other_key(extras):
    assert read_with_extras(IgnoringCrate, extras, DATA[Crate]).value == IgnoringCrate(**DATA[Crate])


@pytest.mark.parametrize("extras", [{"unit": "g"}, {"is_truncated": True}, {"error": "unreadable"}])
def test_extra_ignore_does_not_drop_another_unit_or_a_failure(extras):
    assert read_with_extras(IgnoringCrate, extras, DATA[Crate]).error.issues[0].code == "unknown_key"
