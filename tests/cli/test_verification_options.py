"""`--verify` and `--min-confidence`."""

import json

import pytest
from click.testing import CliRunner

from tests.support.batches import read_lines
from truecast.cli import main
from truecast.testing import ScriptedModel

SCHEMA = {"type": "object", "properties": {"qty": {"type": "integer"}}, "required": ["qty"]}
SOURCE = "Send 3 lamps and 2 desks."
EVERY_CASE = pytest.mark.parametrize(
    ("options", "quantities", "issue_code"),
    [
        ("", [3], None),
        ("", [40, 40], "ungrounded"),
        ("--verify off", [40], None),
        ("--verify strict", [3, 3], None),
        ("--verify strict", [3, 2], "disputed"),
        ("--verify strict --min-confidence 0.5", [3, 3], None),
        ("--verify strict --min-confidence 0.9999", [3, 3], "low_confidence"),
    ],
)
ISSUE_MESSAGES = {
    "ungrounded": "is not in the source",
    "disputed": "differs in a second reading",
    "low_confidence": "below min_confidence=0.9999",
}


@pytest.fixture
def run_with_replies(tmp_path, monkeypatch):
    def run_with_replies(command_line, quantities):
        model = ScriptedModel(*({"qty": qty} for qty in quantities))
        monkeypatch.setattr("truecast.runtime.options.resolve", lambda _: model)
        invocation = CliRunner().invoke(main, f"{command_line} -s qty.json", SOURCE, catch_exceptions=False)
        assert len(model.requests) == len(quantities)
        return invocation

    monkeypatch.chdir(tmp_path)
    (tmp_path / "qty.json").write_text(json.dumps(SCHEMA))
    (tmp_path / "rows.jsonl").write_text(json.dumps({"text": SOURCE}))
    return run_with_replies


@EVERY_CASE
def test_extract_applies_options(run_with_replies, options, quantities, issue_code):
    invocation = run_with_replies(f"extract {options}", quantities)
    if issue_code:
        assert (invocation.exit_code, invocation.stdout) == (1, "")
        assert ISSUE_MESSAGES[issue_code] in invocation.stderr
    else:
        assert (invocation.exit_code, json.loads(invocation.stdout)) == (0, {"qty": quantities[0]})


@EVERY_CASE
def test_batch_applies_options(run_with_replies, tmp_path, options, quantities, issue_code):
    run_with_replies(f"batch rows.jsonl --out out.jsonl {options}", quantities)
    [line] = read_lines(tmp_path / "out.jsonl")
    if issue_code:
        assert [issue["code"] for issue in line["error"]["issues"]] == [issue_code]
    else:
        assert line["value"] == {"qty": quantities[0]}


@pytest.mark.parametrize("option", ["--verify maybe", "--min-confidence 1.5", "--min-confidence nan"])
def test_invalid_option_is_rejected_before_any_call(run_with_replies, option):
    invocation = run_with_replies(f"extract {option}", [])
    assert invocation.exit_code == 2
    assert option.split()[0].lstrip("-") in invocation.stderr.replace("_", "-")
