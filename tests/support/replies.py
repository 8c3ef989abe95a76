"""The reply case tables, and helpers that parse a reply."""

import json
from pathlib import Path

import pytest

from truecast import ReplyError

_REPOSITORY_ROOT = Path(__file__).parents[2]
# Correct replies that are rejected, by cause. Lexically they resemble replies with a wrong value.
_FALSE_REJECTIONS = {
    "a hedge about the value": "prose-around-h16 prose-around-h49 unquoted-key-h18 comments-h06",
    "a remark on what a number includes": "prose-around-h17",
    "a number that the answer does not have": "unquoted-key-h35 comments-h11",
    "the wording of a partial list": """comments-h12 prose-around-h62 prose-around-h63 prose-around-h64
        prose-around-h65""",
    "a word that nothing explains": "comments-h25 comments-h26 comments-h30 prose-q12",
}


def _load_cases(pattern):
    return [
        json.loads(line)
        for table in sorted(_REPOSITORY_ROOT.glob(pattern))
        for line in table.read_text("utf-8").split("\n")[:-1]
    ]


CASES = _load_cases("tests/parsing/*replies.jsonl")
BENCHMARK_CASES = _load_cases("benchmarks/data/unseen_replies.jsonl")


def create_case_parameter(case):
    marks = [
        pytest.mark.xfail(reason=f"rejected for {reason}", raises=AssertionError, strict=True)
        for reason, case_ids in _FALSE_REJECTIONS.items()
        if case["id"] in case_ids.split()
    ]
    return pytest.param(case, id=case["id"], marks=marks)


def get_outcome(parse):
    try:
        return {"value": parse()}
    except ReplyError as error:
        return {"error": error.kind}


def parse_in_chunks(parser, reply, size):
    stream = parser.stream()
    for start in range(0, len(reply), size):
        stream.feed(reply[start : start + size])
        json.dumps(stream.partial)  # It is plain data at every moment.
    return stream.close()
