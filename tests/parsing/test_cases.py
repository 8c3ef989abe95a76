"""The case tables. A parser bug becomes one more row, which is parsed complete, in chunks and truncated."""

import json
import re
from pathlib import Path

import pytest

from tests.support.replies import BENCHMARK_CASES, CASES, create_case_parameter, get_outcome, parse_in_chunks
from truecast import Parser
from truecast.parsing.pipeline import get_parse_pipeline


def get_expected_outcome(case):
    return {key: case[key] for key in ("value", "error") if key in case}


@pytest.mark.parametrize("case", list(map(create_case_parameter, CASES)))
def test_reply_parses_complete_chunked_and_truncated(case):
    parser, reply = Parser(case["schema"]), case["reply"]
    assert get_outcome(lambda: parser.parse(reply)) == get_expected_outcome(case)
    assert get_outcome(parser.read(reply).unwrap) == get_expected_outcome(case)
    assert get_outcome(lambda: parse_in_chunks(parser, reply, 1)) == get_expected_outcome(case)
    assert get_outcome(lambda: parse_in_chunks(parser, reply, 7)) == get_expected_outcome(case)
    assert parser.read(reply, "length").error.kind == "truncated"
    for prefix in get_truncated_prefixes(case):
        result = parser.read(prefix)
        assert not result.ok or result.value == case["value"], prefix


@pytest.mark.parametrize("case", list(map(create_case_parameter, BENCHMARK_CASES)))
def test_benchmark_reply_has_its_labelled_outcome(case):
    outcome = get_outcome(lambda: Parser(case["schema"]).parse(case["reply"]))
    if "error" in case:
        assert "error" in outcome
    else:
        assert outcome == get_expected_outcome(case)


def get_truncated_prefixes(case):
    """A format without a closer may be complete at any offset, so only the stop reason shows truncation."""
    if not isinstance(case.get("value"), dict | list):
        return []
    draft = get_parse_pipeline(case["schema"]).read_draft(case["reply"])
    if any(repair.kind in ("json_lines", "yaml", "table") for repair in draft.repairs):
        return []
    if isinstance(case["value"], list) and any(repair.kind == "tool_call" for repair in draft.repairs):
        return []
    reply, start = case["reply"], draft.origin[1]
    return [reply[:end] for end in range(start + 1, len(reply))]


def test_strict_mode_accepts_exactly_the_replies_without_repairs():
    for case in CASES:
        lenient = Parser(case["schema"]).read(case["reply"])
        strict = Parser(case["schema"], strict=True).read(case["reply"])
        assert strict.ok == (lenient.ok and not lenient.repairs), case["id"]


def test_value_that_differs_from_json_loads_has_a_recorded_repair():
    for case in CASES:
        result = Parser(case["schema"]).read(case["reply"])
        if result.ok and not result.repairs:
            assert json.loads(case["reply"]) == result.value, case["id"]


def test_manual_lists_every_repair_kind():
    page = Path(__file__).parents[2].joinpath("docs/repairs.md").read_text("utf-8")
    listed = set(re.findall(r"`(\w+)`", "".join(re.findall(r"^\|[^|]+", page, re.M))))
    recorded = {
        repair.kind for case in CASES for repair in Parser(case["schema"]).read(case["reply"]).repairs
    }
    assert recorded - listed == set()
