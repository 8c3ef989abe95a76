import json
from datetime import date
from decimal import Decimal
from typing import Any, NotRequired

import pytest
from click.testing import CliRunner
from pydantic import BaseModel, Field, create_model
from typing_extensions import TypedDict

import truecast
from truecast.cli import main


def get_findings(schema):
    return [(finding.code, finding.path) for finding in truecast.lint(schema)[:-1]]


def make_nested_model(levels):
    model = create_model("Leaf", a=str)
    for _ in range(levels - 1):
        model = create_model("Level", inner=list[model])
    return model


class Comment(BaseModel):
    replies: list[Comment]


class Note(TypedDict):
    tags: NotRequired[list[str]]


def test_simple_schema_reports_only_its_token_cost():
    class Order(BaseModel):
        due: date | None = Field(None, description="The day that it ships")
        total: Decimal = Field(description="In won, with tax")
        total_items: int
        update: str
        note: Note

    (cost,) = truecast.lint(Order)
    assert (cost.code, cost.level) == ("tokens", "note")
    assert "an estimate" in cost.message


def test_deep_nesting_is_reported():
    assert get_findings(make_nested_model(3)) == []
    assert get_findings(make_nested_model(4)) == [("too_deep", ("inner", "*") * 3)]
    assert "Extractor(split=20)" in truecast.lint(make_nested_model(4))[0].advice


def test_too_many_fields_are_reported():
    def make_wide_model(name, count):
        return create_model(name, **{f"{name}{index}": str for index in range(count)})

    assert get_findings(make_wide_model("a", 20)) == []
    assert get_findings(create_model("M", part=make_wide_model("a", 21))) == [("too_wide", ("part",))]
    assert get_findings(create_model("M", **{name: make_wide_model(name, 17) for name in "abc"})) == [
        ("too_wide", ())
    ]


@pytest.mark.parametrize(
    ("key", "field", "code"),
    [
        ("when", date | None, "undescribed_date"),
        ("days", list[date], "undescribed_date"),
        ("createdAt", str, "undescribed_date"),
        ("배송일", str, "undescribed_date"),
        ("paid", Decimal, "undescribed_amount"),
        ("unit_price", float, "undescribed_amount"),
        ("총액", int, "undescribed_amount"),
        ("qty", (int, 0), "hiding_default"),
        ("allergies", (list[str], Field(default_factory=list)), "hiding_default"),
        ("stock", dict[str, int], "rewritten"),
        ("size", tuple[int, int], "rewritten"),
        ("blob", Any, "rewritten"),
    ],
)
def test_field_problem_is_reported(key, field, code):
    assert get_findings(create_model("M", **{key: field})) == [(code, (key,))]


def test_unsupported_dialects_are_reported():
    assert [finding.message for finding in truecast.lint(Comment)[:-1]] == [
        f"The {name} dialect does not support this schema: it is recursive."
        for name in ("anthropic", "gemini")
    ]


def test_long_instructions_are_a_warning():
    assert truecast.lint({"enum": [f"code {index}" for index in range(600)]})[-1].level == "warning"


@pytest.mark.parametrize(("flags", "status"), [([], 0), (["--schema"], 0), (["--check"], 1)])
def test_lint_command_prints_findings(tmp_path, flags, status):
    (file := tmp_path / "s.json").write_text('{"properties": {"금액": {"type": "number"}}}', "utf-8")
    result = CliRunner().invoke(main, ["lint", *flags, str(file)])
    assert result.exit_code == status
    first = json.loads(result.stdout)[0]
    assert (first["code"], first["path"]) == ("undescribed_amount", ["금액"])
    assert result.stderr.startswith("warning: 금액: This amount has no description. Say in")


@pytest.mark.parametrize("arguments", [[], ["absent.json"], ["a.json", "--schema", "b.json"]])
def test_wrong_usage_exits_with_status_2(arguments):
    assert CliRunner().invoke(main, ["lint", *arguments]).exit_code == 2
