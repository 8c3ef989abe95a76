"""Which lines of a source count as records that a list lacks."""

import pytest

from truecast import Budget, Extractor
from truecast.testing import ScriptedModel

SCHEMA = {"type": "object"}
MENU = [
    {"name": "Coffee", "price": 3.5},
    {"name": "Bagel", "price": 2.25},
    {"name": "Green tea", "price": 4.0},
]
RECEIPT = "Coffee 3.50\nBagel 2.25\nGreen tea 4.00\n"
ROWS = [{"name": name, "quantity": 2, "amount": 8.5} for name in ("Bolt", "Hinge", "Valve")]
TABLE = "Item Qty Amount\nBolt 2 8.50\nHinge 2 8.50\nValve 2 8.50\n"
NAMES = ["Mina Park", "Omar Diaz", "Li Wei", "Ada Cole", "Tom Reed", "Ana Ruiz"]
NAMES += [f"{first} {last}" for first in ("Eva", "Ian", "Zoe") for last in ("Holm", "Nash", "Ortiz")]


def find_uncovered(source, items):
    """The location in the error, or None if the answer is accepted without a further request."""
    model = ScriptedModel({"items": items}, {"scope": "all"})
    result = Extractor(SCHEMA, model, budget=Budget(calls=2)).run(source)
    if result.ok:
        assert len(result.attempts) == 1
        return None
    assert result.error.kind == "incomplete"
    return result.error.message.partition(" on ")[2]


@pytest.mark.parametrize(
    ("source", "items"),
    [
        (f"Cafe 24\nTable 7\n{RECEIPT}Subtotal 9.75\nTax 0.98\nTotal 10.73\nCash 20.00\nChange 9.27", MENU),
        (f"{RECEIPT}Tax 0.98\nTotal 10.73", MENU),
        ("Coffee 3.50\nBagel 2.25\nSubtotal 5.75\nGreen tea 4.00\nTotal 9.75", MENU),
        (f"{TABLE}Total 6 25.50", ROWS),
        (f"{TABLE}Total 25.50\n\nTax summary\nRate Net Tax\nSR 24.06 1.44", ROWS),
        (f"Tel 02 555 0100\nDate 2026-01-05\nBill to\n{TABLE}The bolt ships in 2 or 3 days.", ROWS),
        ("| Item | Qty | Amount |\n|---|---|---|\n| Bolt | 2 | 8.50 |\n| Total | | 8.50 |", ROWS[:1]),
        (
            "Name | Team | Desk\nAda | Sales | East\nTom | Legal | West",
            [{"a": "Ada", "b": "Sales"}, {"a": "Tom", "b": "Legal"}],
        ),
        (
            "품목 수량 금액\n사과 3개 4,500원\n배 2개 6,000원\n합계 5개 10,500원",
            [{"품목": "사과", "금액": 4500}, {"품목": "배", "금액": 6000}],
        ),
        (
            "We met Mina Park on the 3rd.\nLater Omar Diaz called about it.\nNobody else came on the 4th.",
            NAMES[:2],
        ),
        ("Attendees\nMina Park\nOmar Diaz\nAgenda\nBudget review", NAMES[:2]),
        ("".join(f"{name}\nSigned by\nIts Director\n" for name in NAMES), NAMES),
        ("\n".join([*NAMES[:3], *["and so the parties agree"] * 10]), NAMES[:3]),
        (TABLE, []),
    ],
)
def test_totals_headers_and_prose_are_not_records(source, items):
    assert find_uncovered(source, items) is None


@pytest.mark.parametrize(
    ("source", "items", "location"),
    [
        (TABLE, ROWS[:2], "line 4"),
        (TABLE, ROWS[1:], "line 2"),
        (TABLE, ROWS[::2], "line 3"),
        (TABLE, ROWS[:1], "lines 3-4"),
        (f"{TABLE}Valve 2 8.50", ROWS, "line 5"),
        (f"{TABLE}Pipe 20 mm (used) 1 -3.00", ROWS, "line 5"),
        (f"{TABLE}Subtotal 6 25.50\n\fItem Qty Amount\nNut 1 1.00\nPin 4 2.00\nRod 1 7.00", ROWS, "page 2"),
        (RECEIPT, MENU[::2], "line 2"),
        ("Bolt,2,red\nHinge,2,blue\nValve,3,red", [{"name": "Bolt"}, {"name": "Hinge"}], "line 3"),
        ("Bolt\t2\t8.50 EUR\nHinge\t2\t8.50 EUR\nValve\t2\t8.50 EUR", ROWS[:2], "line 3"),
        ("Bolt\n2 x 8.50\nHinge\n2 x 8.50\nValve\n2 x 8.50", ROWS[:2], "line 6"),
        ("\n".join(f"Name: {name}" for name in NAMES[:4]), NAMES[1:4], "line 1"),
        ("\n".join(NAMES), NAMES[:6], "lines 7-15"),
    ],
)
def test_uncovered_records_are_located(source, items, location):
    assert find_uncovered(source, items) == location


def test_a_doubtful_line_after_a_long_list_is_left_to_the_model():
    items = [{"name": name, "price": 10.5 + index} for index, name in enumerate(NAMES)]
    source = "".join(f"{item['name']} {item['price']:.2f}\n" for item in items) + "Shipping 4.00"
    model = ScriptedModel({"items": items}, {"scope": "all"}, {"items": []})
    assert Extractor(SCHEMA, model).run(source).value == {"items": items}
    assert "Shipping" in model.requests[2].messages[0].text
