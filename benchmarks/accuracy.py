"""How often each parser is correct, rejects a recoverable reply, or is silently wrong."""

import json
from collections import Counter
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import jsonschema_rs

import truecast
from benchmarks.measurement import Table
from benchmarks.peer_schemas import model_from_schema
from benchmarks.peers import PARSERS

CORPUS_DIRECTORY = Path(__file__).parents[1] / "tests" / "parsing"
DATASETS = {
    "Replies with 40 kinds of malformation": (
        CORPUS_DIRECTORY / "replies.jsonl",
        "truecast was developed against these cases, so its score here is optimistic.",
    ),
    "Unseen replies": (
        Path(__file__).parent / "data" / "unseen_replies.jsonl",
        "Their author is the model that wrote much of truecast. truecast scored 159 correct and 1 "
        "silently wrong on its first run. The replies are now regression tests, so its score in the table "
        "is not blind.",
    ),
}
METHOD = """Invented, model-labelled replies. {note} Correct is the labelled value, or any error where the
label is an error. truecast takes the JSON Schema.
A peer parses into a Pydantic model, and its value is then validated against the schema.
The last column truncates each recoverable reply that is one bare object at every offset,
with no stop reason."""
REJECTED = object()


@cache
def build_reader(name: str, schema_text: str) -> Callable[[str], Any]:
    """Return a function from a reply to its JSON value, or to `REJECTED`."""
    schema = json.loads(schema_text)
    if name == "truecast":
        read = truecast.Parser(schema).read
        return lambda text: result.value if (result := read(text)).ok else REJECTED
    parse = PARSERS[name](model_from_schema(schema))
    validator = jsonschema_rs.validator_for(schema, validate_formats=True, offline=True)

    def parse_or_reject(text: str) -> Any:
        try:
            value = parse(text).model_dump(mode="json", by_alias=True, exclude_unset=True)
            return value if validator.is_valid(value) else REJECTED
        except Exception:  # Each peer raises its own exception types.
            return REJECTED

    return parse_or_reject


def list_truncations(case: dict[str, Any]) -> list[str]:
    """Return the prefixes that omit part of the value, if the reply is exactly one object."""
    reply = case["reply"]
    if not isinstance(case.get("value"), dict) or reply[:1] + reply[-1:] != "{}" or "}\n\n" in reply:
        return []
    return [reply[:end] for end in range(1, len(reply.rstrip("} \n")))]


def score_parser(name: str, cases: list[dict[str, Any]]) -> list[object]:
    counts: Counter[str] = Counter()
    for case in cases:
        read = build_reader(name, json.dumps(case["schema"]))
        value = read(case["reply"])
        is_correct = value == case.get("value", REJECTED)
        counts["correct" if is_correct else "rejected" if value is REJECTED else "wrong"] += 1
        counts.update(
            "prefix rejected" if read(prefix) is REJECTED else "prefix accepted"
            for prefix in list_truncations(case)
        )
    percentages = [
        f"{counts[key]} ({counts[key] / len(cases):.0%})" for key in ("correct", "rejected", "wrong")
    ]
    truncation_count = counts["prefix accepted"] + counts["prefix rejected"]
    return [name, *percentages, f"{counts['prefix accepted'] / truncation_count:.1%} of {truncation_count:,}"]


def run_benchmark() -> list[Table]:
    tables = []
    for title, (path, note) in DATASETS.items():
        with path.open(encoding="utf-8") as lines:
            cases = [json.loads(line) for line in lines]
        tables.append(
            Table(
                f"{title} ({len(cases)})",
                METHOD.format(note=note).replace("\n", " "),
                [
                    "Parser",
                    "Correct",
                    "Rejected, though recoverable",
                    "Silently wrong",
                    "Truncated replies accepted",
                ],
                [score_parser(name, cases) for name in PARSERS],
            )
        )
    return tables
