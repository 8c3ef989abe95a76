"""The conversation and the field list of the embedded model."""

from typing import Literal

import pytest
from pydantic import BaseModel, Field

from tests.models.local.recording import PROFILE, build_answer, record_requests
from truecast.models.local.answer_schema import build_answer_schema
from truecast.models.local.field_list import format_field_list
from truecast.models.local.prompt import build_conversation

FIXED_TURN_COUNT = 5
FIELDS = "Fields:\n- name (string)\n- age (integer)"


class Person(BaseModel):
    name: str
    age: int


class Company(BaseModel):
    vat: str = Field(pattern=r"^\d+$")


class Order(BaseModel):
    """A purchase."""

    quantity: int = Field(ge=1, le=500, description="Units")
    shipping: Literal["standard", "express"] | None = None
    note: str = ""
    contacts: list[Person]
    payer: Person | Company
    prices: dict[str, float]
    diagnosis: str


class Tree(BaseModel):
    children: list[Tree]


def render_last_request(*arguments, **options):
    """Return the turns after the fixed ones as (role, text), and the index of the source among them."""
    request = record_requests(*arguments, **options)[-1]
    turns, source_index = build_conversation(request, build_answer_schema(request.schema), PROFILE)
    rendered = [(turn.role, turn.header + turn.text) for turn in turns[FIXED_TURN_COUNT:]]
    return rendered, source_index - FIXED_TURN_COUNT


def test_field_list_has_types_notes_and_nesting():
    assert format_field_list(build_answer(Order).root).splitlines() == [
        "A purchase.",
        "Fields:",
        "- quantity (integer): Units; 1 to 500",
        '- shipping (one of "standard", "express" or null)',
        "- note (string or null)",
        "- contacts (list of object)",
        "  - name (string)",
        "  - age (integer)",
        "- payer (object)",
        "  either:",
        "  the same fields as contacts",
        "  or:",
        r"  - vat (string): regex ^\d+$",
        "- prices (object from names to number)",
        "- diagnosis (string): Infer it; the text need not state it",
    ]


@pytest.mark.parametrize(
    ("schema", "expected"),
    [
        (int, "- value (integer or null)"),
        (list[str | int], "- value (list of (string or integer) or null)"),
        (list[Person], "- value (list of object or null)\n  - name (string)\n  - age (integer)"),
        (Tree, "- children (list of object)\n  the same fields as the top level"),
    ],
)
def test_field_list_of_scalar_list_and_recursive_roots(schema, expected):
    assert format_field_list(build_answer(schema).root) == f"Fields:\n{expected}"


def test_field_list_replaces_generic_instructions_and_system_prompt_is_kept():
    turns, _ = render_last_request(Person, system="Use full names.", source="{x} @@0@@")
    assert turns == [("user", f"Use full names.\n\n{FIELDS}\n\nText:\n{{x}} @@0@@")]


def test_examples_precede_source_without_envelope():
    examples = [('Bo: "9"\n', {"name": "Bo", "age": 9}), {"name": "Al", "age": 3}]
    assert render_last_request(Person, examples=examples) == (
        [
            ("user", f'{FIELDS}\n\nExample: {{"name":"Al","age":3}}\n\nText:\nBo: "9"\n'),
            ("assistant", '{"name":"Bo","age":9}'),
            ("user", "Text:\nthe source"),
        ],
        2,
    )


def test_retry_turns_follow_source():
    turns, _ = render_last_request(Person, '{"name": "Bo"}', '{"name": "Bo", "age": 9}', source="Bo, 9")
    assert turns[:2] == [("user", f"{FIELDS}\n\nText:\nBo, 9"), ("assistant", '{"name": "Bo"}')]
    assert "age: is required" in turns[2][1]


def test_follow_up_prompt_follows_source():
    replies = '{"name": "Zed", "age": 9}', '{"name_quote": "Bo", "name": "Bo"}'
    ((_, text),), _ = render_last_request(Person, *replies, source="Bo, 9")
    assert text.startswith(
        "Fields:\n- name_quote (string or null)\n- name (string or null)\n\nText:\nBo, 9\n\n"
    )
    assert '"Zed"' in text


def test_prompt_mode_keeps_generic_instructions():
    request = record_requests(Person, "null", mode="prompt")[0]
    turns, _ = build_conversation(request, None, PROFILE)
    assert [turn.text for turn in turns] == [request.system, request.messages[0].text]
