"""Model-labelled replies of every kind. An error row accepts any error, or one of its `alternatives`."""

import json
from pathlib import Path

import pytest

from tests.support.replies import get_outcome, parse_in_chunks
from truecast import Parser

_TABLE = Path(__file__).with_name("mixed_cases.jsonl")
_FALSE_REJECTION = pytest.mark.xfail(reason="harmless prose is rejected", raises=AssertionError, strict=True)
_CASES = [json.loads(line) for line in _TABLE.read_text("utf-8").splitlines()]


@pytest.mark.parametrize(
    "case",
    [
        pytest.param(case, id=case["id"], marks=[_FALSE_REJECTION] if case.get("is_rejected") else [])
        for case in _CASES
    ],
)
def test_reply_has_its_labelled_outcome(case):
    parser = Parser(case["schema"])
    outcome = get_outcome(lambda: parser.parse(case["reply"]))
    assert get_outcome(lambda: parse_in_chunks(parser, case["reply"], 7)) == outcome
    if "value" in case:
        assert outcome == {"value": case["value"]}
    else:
        assert "error" in outcome or outcome["value"] in case.get("alternatives", [])
