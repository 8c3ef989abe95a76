import json
import os
import re

import pytest

from tests.support.invoices import Invoice, Order, format_invoice, make_invoice
from tests.support.journals import CARD, run_batch
from truecast import Extractor
from truecast.evaluation import compare_extractors
from truecast.operations.report import report, write_evaluation_report
from truecast.operations.review import ReviewQueue
from truecast.storage.journal import Journal
from truecast.testing import ScriptedModel

INJECTION_TEXT = '</script><img src=x onerror="document.title=1"><!--<script> $data ${style}'


def read_page_data(path):
    return json.loads(re.search(r'type="application/json">(.*?)</script>', path.read_text("utf-8"))[1])


def test_summary_counts_all_rows_and_duplicate_cost_once(output_path):
    summary = report(output_path)
    assert summary["by_status"] == {"ok": 3, "failed": 4, "outage": 1}
    assert (summary["first_try"]["failed"], summary["first_try"]["by_field"]) == (5, {"qty": 4})
    assert (summary["final"]["rate"], summary["final"]["by_kind"]) == (4 / 7, {"invalid": 3, "no_value": 1})
    assert summary["provider_errors"] == {"outage": 1}
    assert summary["saved_by_repair"]["calls"] == 1
    assert summary["calls"]["by_purpose"]["ask"] == 6
    with Journal(f"{output_path}.journal") as journal:
        token_counts = [
            entry.result.usage.total_tokens for entry in journal.iter_entries() if entry.id != "again"
        ]
    assert summary["tokens"]["total"] == sum(token_counts) > 0


def test_repair_followed_by_retry_saves_no_call(tmp_path):
    run_batch(tmp_path / "out.jsonl", Order, [("a", "x", "{'city': 'Jeju',}", {"qty": 1})])
    summary = report(tmp_path / "out.jsonl")
    assert summary["repairs"] and summary["saved_by_repair"] == {"calls": 0, "tokens": 0}


def test_report_command_writes_json_summary_and_private_html(output_path, run_cli, tmp_path):
    invocation = run_cli("report out.jsonl.journal")
    assert json.loads(invocation.stdout) == report(output_path)
    assert "57.1%" in invocation.stderr
    assert os.name != "posix" or (tmp_path / "out.jsonl.report.html").stat().st_mode & 0o777 == 0o600
    for protected_name in "out.jsonl", "out.jsonl.journal":
        assert run_cli(f"report out.jsonl --html {protected_name}").exit_code == 2
    assert report(output_path)["rows"] == len(output_path.read_bytes().splitlines()) == 8


def test_html_redacts_values_and_ids(tmp_path):
    value = {"text": f"card\n{CARD}", "number": 4111111111111111, "900101-1234568": 1}
    rows = [(CARD, f"a {CARD}", value), (4111111111111111, "x" * 3990 + CARD, value)]
    run_batch(tmp_path / "out.jsonl", {"type": "object"}, rows)
    report(tmp_path / "out.jsonl", tmp_path / "page.html")
    rows = read_page_data(tmp_path / "page.html")["rows"]
    assert len(rows) == 2 and not re.search("4111|1234568", json.dumps(rows))


def test_html_size_limit_keeps_failed_rows(tmp_path, monkeypatch):
    monkeypatch.setattr("truecast.operations.report._MAX_ROW_DATA_SIZE", 5000)
    rows = [(n, f"text {n}: 1 to Jeju", {"city": "Jeju", "qty": 1 if n < 58 else 0}) for n in range(60)]
    run_batch(tmp_path / "out.jsonl", Order, rows)
    report(tmp_path / "out.jsonl", tmp_path / "page.html")
    data = read_page_data(tmp_path / "page.html")
    assert [row["id"] for row in data["rows"]][-2:] == ["58", "59"] and len(data["rows"]) < 20
    assert sum(bucket["rows"] for bucket in data["timeline"]) == 60
    assert sum(bucket["failed"] for bucket in data["timeline"]) == 2


def test_evidence_passage_is_redacted_and_unsupported_values_come_first(tmp_path):
    source = f"🙂 cover\fSend 3 to Daegu, card {CARD}"
    value = {"city": "Daegu", "note": CARD, "qty": 40}
    run_batch(tmp_path / "out.jsonl", Order, [("a", source, value)])
    report(tmp_path / "out.jsonl", tmp_path / "page.html")
    [row] = read_page_data(tmp_path / "page.html")["rows"]
    qty, city, note = row["evidence"]
    assert (qty["path"], qty["doubt"], qty["passage"]) == ("qty", "not found in the source", [])
    assert (city["page"], city["passage"][:2]) == (2, ["Send 3 to ", "Daegu"])
    assert note["passage"][1] == "*" * len(CARD) and "1111" not in json.dumps(row)


def open_report(browser, output_path):
    report(output_path, path := output_path.with_suffix(".html"))
    return open_page(browser, path)


def open_page(browser, path):
    """Return the page at `path`, and a list of its errors, console messages and network requests."""
    page, unexpected_events = browser.new_page(), []
    page.on("pageerror", lambda error: unexpected_events.append(error))
    page.on("console", lambda message: unexpected_events.append(message.text))
    page.on("request", lambda request: request.url == path.as_uri() or unexpected_events.append(request.url))
    page.goto(path.as_uri())
    return page, unexpected_events


@pytest.fixture(scope="module")
def output_directory(tmp_path_factory):
    """Created before the browser starts, because its driver keeps an event loop running in this thread."""
    directory = tmp_path_factory.mktemp("pages")
    rows = [(n, f"text {n}: {n % 10} to Jeju", {"city": "Jeju", "qty": n % 10}) for n in range(120)]
    run_batch(directory / "orders.jsonl", Order, [*rows, ("seoul", "서울 3개", "{'city': '서울', 'qty': 3}")])
    schema = {"title": INJECTION_TEXT, "type": "object", "additionalProperties": {"type": "integer"}}
    rows = [
        (
            INJECTION_TEXT,
            INJECTION_TEXT,
            {INJECTION_TEXT: INJECTION_TEXT, "__proto__": "x", "constructor": "x"},
        )
    ]
    run_batch(directory / "hostile.jsonl", schema, rows)
    invoice = make_invoice(2) | {"total": 5}
    run_batch(directory / "invoice.jsonl", Invoice, [("a", format_invoice(invoice), invoice)], retries=0)
    with ReviewQueue(directory / "invoice.jsonl", Invoice) as queue:
        queue.accept(next(iter(queue)), override=True)
    run_batch(directory / "empty.jsonl", Order, [])
    model = ScriptedModel({INJECTION_TEXT: INJECTION_TEXT}, repeat=True)
    extractor = Extractor({"title": INJECTION_TEXT, "type": "object"}, model)
    labels = [(INJECTION_TEXT, INJECTION_TEXT, {INJECTION_TEXT: f"card {CARD}"})]
    comparison = compare_extractors({INJECTION_TEXT: extractor, "other": extractor}, labels)
    write_evaluation_report(comparison, directory / "evaluation.html")
    return directory


@pytest.mark.slow
def test_charts_filter_row_list(output_directory, browser):
    page, unexpected_events = open_report(browser, output_directory / "orders.jsonl")
    assert page.locator("#failures g").count() == page.locator("#tokens g").count() == 40
    assert page.locator("details").count() == 50 and page.locator("#omitted").is_hidden()
    page.click("#more")
    assert page.locator("details").count() == 100
    page.click("#by-field button")
    assert page.locator("details .status").all_inner_texts() == ["failed"] * 12
    page.click("summary")
    assert '"qty": 0' in page.inner_text("details[open]")
    page.select_option("#field", "")
    page.fill("#search", "서울")
    assert page.locator("summary > :first-child").all_inner_texts() == ["seoul"]
    assert unexpected_events == []


@pytest.mark.slow
def test_html_escapes_user_text_and_renders_empty_batch(output_directory, browser):
    page, unexpected_events = open_report(browser, output_directory / "hostile.jsonl")
    page.click("summary")
    assert page.inner_text("details pre") == INJECTION_TEXT
    assert page.locator("img").count() == 0 and page.locator("#by-field button").count() == 3
    empty, empty_page_events = open_report(browser, output_directory / "empty.jsonl")
    assert "0 of 0" in empty.inner_text("#count")
    assert unexpected_events == empty_page_events == []


@pytest.mark.slow
def test_html_shows_evidence_and_overrides(output_directory, browser):
    page, unexpected_events = open_report(browser, output_directory / "orders.jsonl")
    page.fill("#search", "서울")
    page.click("summary")
    assert page.locator(".evidence mark").all_inner_texts() == ["서울", "3"]
    page, override_page_events = open_report(browser, output_directory / "invoice.jsonl")
    page.select_option("#status", "overridden")
    page.click("summary")
    assert "total must equal" in page.inner_text("pre.overridden")
    assert unexpected_events == override_page_events == []


@pytest.mark.slow
def test_html_reports_omitted_rows(output_directory, browser, monkeypatch):
    monkeypatch.setattr("truecast.operations.report._MAX_ROW_DATA_SIZE", 20_000)
    page, _ = open_report(browser, output_directory / "orders.jsonl")
    assert re.search(r"of the 121 rows, and omits \d+ ok\.", page.inner_text("#omitted"))


@pytest.mark.slow
def test_evaluation_page_shows_redacted_user_text_as_text(output_directory, browser):
    page, unexpected_events = open_page(browser, output_directory / "evaluation.html")
    page.click("summary")
    assert page.locator("#tables section").first.locator("th").all_inner_texts() == [
        "",
        INJECTION_TEXT,
        "other",
    ]
    assert page.inner_text("details[open] pre") == INJECTION_TEXT
    assert page.inner_text("details[open] td:nth-child(2)") == f'"card {"*" * len(CARD)}"'
    assert page.locator("img").count() == 0 and unexpected_events == []
