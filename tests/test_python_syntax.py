"""Schemas written with recent Python syntax work through every entry point."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from datetime import date
from typing import Annotated, NotRequired, TypedDict

import pytest
from click.testing import CliRunner
from pydantic import BaseModel, TypeAdapter

import truecast
from truecast.cli import main
from truecast.cli.schema_loader import load_schema
from truecast.fields import Grounded, Money, MoneyIn, NoSensitive
from truecast.testing import ScriptedModel

SOURCE_TEXT = "Ada orders 3 pens for 45,000원, due on May 1, 2026."
IMPORTS = """
from dataclasses import dataclass
from typing import Annotated, NotRequired, TypedDict
from pydantic import BaseModel, Field
from truecast.fields import Grounded, Money, MoneyIn
"""
LINE = "class Line(BaseModel):\n    quantity: int\n"
# Each case is a module that defines `Schema`, and the JSON value of a reply. The reply itself has "3" for 3,
# which is coerced only if the annotation was resolved.
CASES = {
    "plain_alias": ("type Count = int\ntype Schema = dict[str, Count]", {"quantity": 3}),
    "generic_alias": (f"type Rows[T] = list[T]\n{LINE}Schema = Rows[Line]", [{"quantity": 3}]),
    "generic_alias_default": ("type Schema[T = int] = list[T]", [3]),
    "recursive_alias": ("type Schema = list[Schema | int]", [3, [[3]]]),
    "annotated_alias": (
        """
type Name = Annotated[str, Grounded()]
type Count = Annotated[int, Field(ge=1)]
class Schema(BaseModel):
    name: Name
    quantity: Count
""",
        {"name": "Ada", "quantity": 3},
    ),
    "generic_model": (
        f"class Page[T](BaseModel):\n    rows: list[T]\n{LINE}Schema = Page[Line]",
        {"rows": [{"quantity": 3}]},
    ),
    "generic_model_default": ("class Schema[T = int](BaseModel):\n    quantity: T", {"quantity": 3}),
    "generic_dataclass": (
        "@dataclass\nclass Box[T]:\n    quantity: T\nSchema = Box[int]",
        {"quantity": 3},
    ),
    "deferred_model": (
        f"class Schema(BaseModel):\n    line: Line\n    parent: Schema | None\n{LINE}",
        {"line": {"quantity": 3}, "parent": None},
    ),
    "deferred_dataclass": (f"@dataclass\nclass Schema:\n    line: Line\n{LINE}", {"line": {"quantity": 3}}),
    "deferred_typed_dict": (
        f"class Schema(TypedDict):\n    line: Line\n    parent: NotRequired[Schema]\n{LINE}",
        {"line": {"quantity": 3}},
    ),
}
LAZY_FIELDS = """
lazy import datetime
lazy import truecast.fields
lazy from http import HTTPMethod
lazy from truecast.fields import NoSensitive
class Schema(BaseModel):
    name: Annotated[str, truecast.fields.Grounded(), NoSensitive()]
    due: datetime.date
    method: HTTPMethod
    quantity: int
"""
CASES_FOR_3_15 = {
    "lazy_imports": (LAZY_FIELDS, {"name": "Ada", "due": "2026-05-01", "method": "GET", "quantity": 3}),
    "lazy_import_in_deferred_model": (
        f"lazy from datetime import date\nclass Schema(BaseModel):\n    line: Line\n    due: date\n{LINE}",
        {"line": {"quantity": 3}, "due": "2026-05-01"},
    ),
    "closed_typed_dict": ("class Schema(TypedDict, closed=True):\n    quantity: int", {"quantity": 3}),
    "typed_dict_extra_items": (
        "class Schema(TypedDict, extra_items=int):\n    name: str",
        {"name": "Ada", "quantity": 3},
    ),
}
REQUIRES_3_15 = pytest.mark.skipif(sys.version_info < (3, 15), reason="uses Python 3.15 syntax")


@dataclass
class SchemaCase:
    reference: str
    expected: object

    @property
    def reply(self):
        return json.dumps(self.expected).replace("3", '"3"')

    def assert_expected(self, schema, value):
        assert value == TypeAdapter(schema).validate_python(self.expected)


@pytest.fixture(params=[*CASES, *(pytest.param(name, marks=REQUIRES_3_15) for name in CASES_FOR_3_15)])
def case(request, tmp_path, monkeypatch):
    """Write a new module for each test, so that no test sees annotations that another has resolved."""
    source_code, expected = (CASES | CASES_FOR_3_15)[request.param]
    path = tmp_path / f"{request.param}.py"
    path.write_text(IMPORTS + source_code, "utf-8")
    monkeypatch.setattr(sys, "path", [*sys.path])
    return SchemaCase(f"{path}:Schema", expected)


def test_parse_coerces_to_the_annotated_type(case):
    schema = load_schema(case.reference)
    result = truecast.Parser(schema).read(case.reply, source=SOURCE_TEXT)
    case.assert_expected(schema, result.unwrap())
    assert result.repairs
    case.assert_expected(schema, truecast.parse(json.dumps(case.expected), schema, source=SOURCE_TEXT))


def test_instructions_name_the_annotated_type(case):
    assert "int" in truecast.Parser(load_schema(case.reference)).instructions()


def test_lint_matches_the_json_schema(case):
    schema = load_schema(case.reference)
    codes = [finding.code for finding in truecast.lint(schema)]
    assert codes == [finding.code for finding in truecast.lint(TypeAdapter(schema).json_schema())]


def test_extractor_needs_one_call(case):
    schema, model = load_schema(case.reference), ScriptedModel(case.reply)
    case.assert_expected(schema, truecast.Extractor(schema, model).extract(SOURCE_TEXT))
    assert len(model.requests) == 1


def test_batch_resumes_from_its_journal(case, tmp_path):
    model = ScriptedModel(case.reply, repeat=True)
    for _ in range(2):
        schema = load_schema(case.reference)
        results = truecast.Extractor(schema, model).batch([SOURCE_TEXT], journal=tmp_path / "rows.journal")
        case.assert_expected(schema, results[0].unwrap())
    assert len(model.requests) == 1


def test_command_loads_the_schema_file(case, monkeypatch):
    monkeypatch.setattr("truecast.runtime.options.resolve", lambda *_, **__: ScriptedModel(case.reply))
    invocation = CliRunner().invoke(main, ["extract", "--schema", case.reference], SOURCE_TEXT)
    assert invocation.exit_code == 0, invocation.output
    assert json.loads(invocation.stdout) == case.expected


type Name = Annotated[str, Grounded()]
type Quoted[T] = Annotated[T, Grounded()]
type NameTree = Name | list[NameTree]
type Won = Annotated[Money, MoneyIn("KRW")]
type Note = Annotated[str, NoSensitive()]


@pytest.mark.parametrize("schema", [list[Name], list[Quoted[str]], Quoted[list[str]], NameTree], ids=str)
def test_grounded_applies_through_an_alias(schema):
    parser = truecast.Parser(schema)
    assert parser.parse('["Ada"]', source=SOURCE_TEXT) == ["Ada"]
    error = parser.read('["Grace"]', source=SOURCE_TEXT).error
    assert (error.kind, {issue.code for issue in error.issues}) == ("unverified", {"ungrounded"})


def test_currency_applies_through_an_alias():
    parser = truecast.Parser(list[Won])
    assert [str(price) for price in parser.parse('["45,000"]')] == ["45000 KRW"]
    assert parser.read('["$45"]').error.kind == "invalid"


def test_no_sensitive_applies_through_an_alias():
    assert truecast.Parser(list[Note]).read('["4111-1111-1111-1111"]').error.kind == "sensitive"


def test_local_classes_resolve_deferred_annotations():
    @dataclass
    class Line:
        quantity: int
        due: date

    class Delivery(TypedDict):
        line: Line
        note: NotRequired[str]

    class Order(BaseModel):
        delivery: Delivery
        parent: Order | None = None

    reply = '{"delivery": {"line": {"quantity": "3", "due": "May 1, 2026"}}}'
    expected = Order(delivery={"line": Line(3, date(2026, 5, 1))})
    assert truecast.parse(reply, Order) == expected
    assert truecast.extract("3 are due on May 1, 2026.", Order, ScriptedModel(reply)) == expected
    assert '"quantity":int' in truecast.Parser(Order).instructions()


def test_local_model_refers_to_a_later_local_class():
    class Order(BaseModel):
        line: Line

    class Line(BaseModel):
        quantity: int

    assert truecast.parse('{"line": {"quantity": "3"}}', Order).line == Line(quantity=3)


@REQUIRES_3_15
@pytest.mark.parametrize("options", [[], ["-X", "lazy_imports=all"]], ids=["explicit", "all"])
def test_truecast_can_be_imported_lazily(options):
    program = """
import sys
lazy import truecast
lazy from truecast import Extractor
lazy from truecast.testing import ScriptedModel
assert "truecast" not in sys.modules
print(truecast.parse("['3',]", list[int]), Extractor(list[int], ScriptedModel([3])).extract("3 pens"))
"""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    output = subprocess.check_output([sys.executable, *options, "-c", program], env=environment, text=True)
    assert output == "[3] [3]\n"
