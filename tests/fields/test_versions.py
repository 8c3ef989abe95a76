"""Replies and stored values of an older schema version."""

import pickle
from dataclasses import dataclass
from decimal import Decimal
from typing import Annotated

import pytest
from pydantic import BaseModel
from typing_extensions import TypedDict

from truecast import Extractor, Parser
from truecast.fields import Formerly, Upgrade
from truecast.testing import ScriptedModel


def split_name(old):
    old["first"], old["last"] = old.pop("name").split()
    return old


def nest_name(old):
    return {"person": {"first": old.pop("first"), "last": old.pop("last")}, **old}


class Person(BaseModel):
    first: str
    last: str


@Upgrade(split_name)
@Upgrade(nest_name)
class Order(BaseModel):
    person: Person
    quantity: Annotated[int, Formerly("qty", "n")]
    price: Decimal = Decimal(0)


@Upgrade(split_name)
@Upgrade(nest_name)
@dataclass
class OrderData:
    person: Person
    quantity: Annotated[int, Formerly("qty")]


class OrderDict(TypedDict):
    person: Person
    quantity: Annotated[int, Formerly("qty")]


class Shipment(BaseModel):
    first: Order
    others: list[Order]


OLDEST = {"name": "Ada Kim", "qty": 3}
ORDER = Order(person=Person(first="Ada", last="Kim"), quantity=3)


def get_upgrade_repairs(result):
    return [
        (repair.kind, repair.path, repair.detail) for repair in result.repairs if repair.kind == "upgrade"
    ]


@pytest.mark.parametrize(
    "schema", [Order, OrderData, Annotated[OrderDict, Upgrade(split_name), Upgrade(nest_name)]]
)
@pytest.mark.parametrize(
    ("stored", "applied"),
    [
        (OLDEST, ["split_name", "nest_name"]),
        ({"first": "Ada", "last": "Kim", "qty": 3}, ["nest_name"]),
        ({"person": {"first": "Ada", "last": "Kim"}, "qty": 3}, []),
    ],
)
def test_only_required_migrations_are_applied(schema, stored, applied):
    for result in Parser(schema).load(stored), Extractor(schema, ScriptedModel(stored)).run("3 for Ada Kim"):
        assert (result.data["person"], result.data["quantity"]) == ({"first": "Ada", "last": "Kim"}, 3)
        assert get_upgrade_repairs(result) == [("upgrade", (), name) for name in applied]
        assert result.repairs[-1].kind == "former_name"


def test_nested_class_is_migrated_at_every_path():
    result = pickle.loads(pickle.dumps(Parser(Shipment))).load({"first": OLDEST, "others": [ORDER, OLDEST]})
    assert result.value == Shipment(first=ORDER, others=[ORDER, ORDER])
    assert {path for _, path, _ in get_upgrade_repairs(result)} == {("first",), ("others", 1)}


def test_current_version_is_not_migrated():
    assert Parser(Order).read(ORDER.model_dump_json()).repairs == ()


def test_migration_preserves_decimal_precision():
    reply = '{"name": "Ada Kim", "qty": 3, "price": 12345678901234567.89}'
    assert Parser(Order).parse(reply).price == Decimal("12345678901234567.89")


def test_conflicting_former_name_is_ambiguous():
    assert Parser(Order).load(ORDER.model_dump() | {"qty": 4}).error.kind == "ambiguous"


def test_unknown_version_is_invalid():
    assert Parser(Order).load({"name": "Madonna", "qty": 3}).error.kind == "invalid"
    assert Parser(Order, strict=True).load(OLDEST).error.kind == "invalid"


def test_instructions_omit_former_names():
    assert "qty" not in Parser(Order).instructions()
