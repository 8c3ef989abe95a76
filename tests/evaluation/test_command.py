import json

import pytest
from click.testing import CliRunner

from tests.support.invoices import Order
from truecast import ProviderError
from truecast.cli import main
from truecast.testing import ScriptedModel

SOURCE = "[bold]5\x1b[2J to Busan, not 7"
REPLIES = {
    "good": {"city": "Busan", "qty": 5},
    "bad": {"city": "Busan", "qty": 7},
    "down": ProviderError("overloaded", retry_after=0),
}


@pytest.fixture
def run_evaluate(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(
        "truecast.runtime.options.resolve", lambda name: ScriptedModel(REPLIES[name], repeat=True, name=name)
    )
    (tmp_path / "order.json").write_text(json.dumps(Order.model_json_schema()))
    label = {"id": "[red]\x1b[2J", "text": SOURCE, "expected": REPLIES["good"]}
    (tmp_path / "labels.jsonl").write_text(json.dumps(label))
    return lambda options: CliRunner().invoke(main, f"evaluate labels.jsonl -s order.json {options}")


def test_repeated_options_are_compared(run_evaluate, tmp_path):
    invocation = run_evaluate("-m good -m bad --verify auto --verify strict --html report.html")
    assert invocation.exit_code == 0
    assert {item["name"]: item["f1"] for item in json.loads(invocation.stdout)["configurations"]} == {
        "good verify=auto": 1,
        "good verify=strict": 1,
        "bad verify=auto": 0.5,
        "bad verify=strict": 0.5,
    }
    assert "row [red]\\x1b[2J: silently wrong" in invocation.stderr and "\x1b" not in invocation.output
    assert "qty: expected 5, got 7" in invocation.stderr
    assert "bad verify=strict" in (tmp_path / "report.html").read_text("utf-8")


def test_provider_error_sets_the_exit_status(run_evaluate):
    invocation = run_evaluate("-m down")
    assert invocation.exit_code == 3
    assert json.loads(invocation.stdout)["configurations"][0]["failed_by_kind"] == {"outage": 1}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--html labels.jsonl", "ends in .html"),
        ("--expected-column gold", "no column 'gold'"),
        ("--journal labels.jsonl", "labels.jsonl"),
    ],
)
def test_usage_error_leaves_the_labels_unchanged(run_evaluate, tmp_path, options, message):
    labels = (tmp_path / "labels.jsonl").read_bytes()
    invocation = run_evaluate(f"-m good {options}")
    assert (invocation.exit_code, invocation.stdout) == (2, "") and message in invocation.stderr
    assert (tmp_path / "labels.jsonl").read_bytes() == labels
