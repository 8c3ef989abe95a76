"""The review page in a real browser."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from decimal import Decimal
from typing import Any, Literal

import pytest
from pydantic import BaseModel, SecretStr

from tests.support.invoices import Invoice, Order, format_invoice, make_invoice, replace_line
from tests.support.journals import CARD, run_batch
from tests.support.review_server import serve_review

pytestmark = pytest.mark.slow
MARKUP = '<img src=x onerror="document.title=1"></pre>'


@pytest.fixture
def open_review(tmp_path, browser):
    """Run a batch, and return its review page and its journal. Script errors fail the test."""
    errors = []

    def open_page(schema, rows, **options):
        # The browser's driver keeps an event loop running in this thread.
        with ThreadPoolExecutor() as executor:
            executor.submit(run_batch, tmp_path / "out.jsonl", schema, rows, retries=0, **options).result()
        server, queue = stack.enter_context(serve_review(tmp_path / "out.jsonl", schema))
        page = stack.enter_context(browser.new_page())
        page.set_default_timeout(15_000)
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda message: "status of 422" in message.text or errors.append(message.text))
        page.on("request", lambda request: request.url.startswith(server.url) or errors.append(request.url))
        page.goto(server.url)
        page.wait_for_selector("#form .value")
        return page, queue.journal

    with ExitStack() as stack:
        yield open_page
    assert errors == []


def get_field(page, label):
    return page.locator(f'[aria-label="{label}"]')


def get_focused_label(page):
    return page.evaluate("document.activeElement.ariaLabel")


def press_keys(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def save_row(page, status="corrected", key="Control+Enter"):
    page.keyboard.press(key)
    page.wait_for_selector(f"#message.{status}")


def test_long_invoice_is_corrected_and_overridden_by_keyboard(open_review):
    invoice = make_invoice(300) | {"total": 77}
    source = "🧾🧾 청구서\n" + format_invoice(invoice).replace("part 200 ", "\f🙂 part 200 ")
    reply = replace_line(invoice, 250, amount=98765)
    reply["lines"][251] = reply["lines"][252]
    # Without verification, the missing line is left for the reviewer.
    page, journal = open_review(Invoice, [("a", source, reply), ("b", "next", "What?")], verify="off")
    assert get_focused_label(page) == "Lines 251 Amount"
    assert page.inner_text("mark.context") == "part 250 | 2026-03-27"
    press_keys(page, "Control+a", *"1250", "ArrowUp")
    assert (page.inner_text("mark"), page.inner_text("#evidence")) == ("1249", "Quoted · page 2")
    press_keys(page, "ArrowDown", "ArrowDown", "Alt+x", "ArrowUp", "Alt+a")
    for text in "part 251", "2026-03-28", "1251":
        page.keyboard.insert_text(text)
        page.keyboard.press("Tab")
    save_row(page, "failed")
    assert "total must equal" in page.inner_text("#override-panel") and journal.get_entry(1).review is None
    save_row(page, "overridden", "Alt+o")
    entry = journal.get_entry(1)
    assert entry.value == invoice and len(entry.review.overrides) == 1
    page.wait_for_selector("#row-id:text-is('b')")
    save_row(page, "rejected", "Alt+r")
    page.wait_for_selector("#row-status .rejected")
    page.keyboard.press("Alt+k")
    page.wait_for_selector("#notices .overridden")
    save_row(page, "failed", "Alt+u")
    assert journal.count_statuses() == {"failed": 1, "rejected": 1}


class Address(BaseModel):
    city: str


class Cash(BaseModel):
    method: Literal["cash"]


class Transfer(BaseModel):
    method: Literal["transfer"]
    bank: str


class Record(BaseModel):
    serial: int
    price: Decimal
    rate: Decimal
    currency: Literal["USD", "KRW"]
    paid: bool
    memo: str | None
    blank: str | None
    text: str
    tags: list[str]
    address: Address | None
    payment: Cash | Transfer
    extra: dict[str, Any]


def test_every_kind_of_field_is_edited_and_untouched_values_stay_exact(open_review):
    value = {
        "serial": 2**70 + 1,
        "price": "0.100000000000000000010",
        "rate": "1.10",
        "currency": "USD",
        "paid": False,
        "memo": "call",
        "blank": "",
        "text": f"a\r\n{MARKUP}",
        "tags": ["x", "y"],
        "address": None,
        "payment": {"method": "cash"},
        "extra": {"2": [2**64 + 1, None], "1": {"__proto__": True}},
    }
    page, journal = open_review(Record, [(MARKUP, MARKUP, value)], verify="off")
    assert page.inner_text("#source") == page.text_content("#row-id") == MARKUP
    assert page.locator("img").count() == 0
    get_field(page, "Rate").fill("123456789.1234567890")
    get_field(page, "Currency").select_option(label="KRW")
    get_field(page, "Paid").select_option(label="Yes")
    get_field(page, "Memo").fill("")
    get_field(page, "Remove Tags 1").click()
    get_field(page, "Add Address").click()
    page.keyboard.insert_text("대구")
    get_field(page, "Type of Payment").select_option(label="Transfer")
    get_field(page, "Bank").fill("007")
    save_row(page)
    saved = journal.get_entry(1).value
    assert list(saved["extra"]) == ["2", "1"]
    assert saved == value | {
        "rate": "123456789.1234567890",
        "currency": "KRW",
        "paid": True,
        "memo": None,
        "tags": ["y"],
        "address": {"city": "대구"},
        "payment": {"method": "transfer", "bank": "007"},
    }


def test_errors_show_beside_their_fields_and_mask_is_not_saved(open_review):
    reply = {"city": {"name": "Suwon"}, "qty": 500, "note": CARD}
    page, journal = open_review(Order, [("a", f"5 to Suwon, {CARD}", reply)])
    assert "masked" in page.inner_text("#notices") and "4111" not in page.content()
    assert "100" in page.inner_text('.value:has(> [aria-label="Qty"]) .problem')
    get_field(page, "Clear City").last.click()
    page.keyboard.type("Suwon")
    get_field(page, "Qty").fill("5")
    save_row(page, "failed")
    assert page.locator(".label").all_inner_texts() == ["Note", "City", "Qty"]
    assert "mask" in page.inner_text(".problem") and page.locator("#override").is_hidden()
    press_keys(page, "Control+a", "Delete")
    save_row(page)
    assert journal.get_entry(1).value == {"city": "Suwon", "qty": 5, "note": None}


def test_doubtful_item_beyond_first_page_of_list_is_reachable(open_review):
    numbers = list(range(1000, 1600))
    page, journal = open_review(list[int], [("a", " ".join(map(str, numbers)), [*numbers[:-1], "x"])])
    assert get_focused_label(page) == "Value 600" and page.locator("tbody tr").count() == 100
    press_keys(page, "Control+a", *"1599")
    save_row(page)
    assert journal.get_entry(1).value == numbers


def test_page_says_that_source_of_schema_with_secret_is_not_stored(open_review):
    class Login(BaseModel):
        password: SecretStr

    page, _ = open_review(Login, [("a", "it is hunter22", {"password": "hunter22"})])
    assert "not stored" in page.inner_text("#source")
    assert get_field(page, "Password").input_value() == "*" * 16
