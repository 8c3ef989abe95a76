import shutil

import pytest
from click.testing import CliRunner

from tests.support.invoices import Order
from tests.support.journals import CARD, run_batch
from truecast import ProviderError
from truecast.cli import main

BROWSER_FLAGS = "gpu quic background-networking component-update sync"


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    with playwright.sync_playwright() as driver:
        flags = [f"--disable-{name}" for name in BROWSER_FLAGS.split()]
        yield driver.chromium.launch(executable_path=chromium, args=flags)


@pytest.fixture
def run_cli(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda command_line, stdin="", **env: CliRunner().invoke(
        main, command_line, stdin, env, catch_exceptions=False
    )


@pytest.fixture
def output_path(tmp_path):
    """The output of a batch with one row per outcome. `many`, `prose` and `card` failed."""
    path = tmp_path / "out.jsonl"
    rows = [
        ("clean", "3 to Daegu", {"city": "Daegu", "qty": 3}),
        ("repaired", "서울 80개", "```json\n{'city': '서울', 'qty': 80,}\n```"),
        ("retried", "5 to Busan", {"city": "Busan"}, {"qty": 5}),
        ("many", "500 to Ulsan", {"city": "Ulsan", "qty": 500}),
        ("down", "1 to Jeju", ProviderError("overloaded", retry_after=0)),
        ("prose", "hello", "I cannot tell."),
        ("card", f"0 to Suwon, card {CARD}", {"city": "Suwon", "qty": 0, "note": f"card {CARD}"}),
        ("again", "500 to Ulsan", {"city": "Ulsan", "qty": 500}),
    ]
    run_batch(path, Order, rows)
    return path
