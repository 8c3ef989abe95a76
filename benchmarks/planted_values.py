"""How often default verification rejects a value that is absent from the source, and a correct one."""

import random
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from benchmarks.labelled.datasets import Dataset, get_type_name, list_facts, load_datasets
from benchmarks.measurement import Table
from truecast import Extractor, Result
from truecast.evaluation.labels import Label
from truecast.testing import ScriptedModel

SEED = 0
KINDS = "another row's string", "string with one word or digit changed", "number", "enum", "boolean"
_NUMBER_WORDS = "zero one two three four five six seven eight nine ten eleven twelve"


@dataclass(frozen=True)
class PlantedAnswer:
    kind: str
    field_name: str
    value: Any
    answer: dict[str, Any]


def is_in_source(value: Any, source: str) -> bool:
    """A permissive test that shares no code with truecast, so that a planted value is certainly absent."""
    if isinstance(value, str):
        return re.sub(r"\W", "", value.casefold()) in re.sub(r"\W", "", source.casefold())
    numbers = [float(text) for text in re.findall(r"\d+(?:\.\d+)?", source.replace(",", ""))]
    return value in numbers + [
        index for index, word in enumerate(_NUMBER_WORDS.split()) if word in source.casefold()
    ]


def _alter_string(value: str, other_values: list[str], rng: random.Random) -> str:
    """Change one digit of `value`, or else replace one of its words with a word of `other_values`."""
    if digits := list(re.finditer(r"\d", value)):
        digit = rng.choice(digits)
        return f"{value[: digit.start()]}{int(digit[0]) % 9 + 1}{value[digit.end() :]}"
    words = value.split()
    if len(words) > 1:
        words[rng.randrange(len(words))] = rng.choice(rng.choice(other_values).split())
    return " ".join(words)


def _iter_candidates(dataset: Dataset, row: Label, rng: random.Random) -> Iterator[PlantedAnswer]:
    facts = [fact for other in dataset.rows for fact in list_facts(other.expected)]
    for name, field_schema in dataset.schema["properties"].items():
        type_name, label = get_type_name(field_schema), row.expected[name]
        values = list(dict.fromkeys(value for field_name, value in facts if field_name == name))
        if type_name == "boolean":
            # A boolean has no spelling in the source. It is absent where the label is null.
            options = [("boolean", value) for value in values if label is None]
        elif "enum" in field_schema:
            options = [("enum", value) for value in values if value != label]
        elif type_name in ("integer", "number"):
            options = [("number", value) for value in values if value != label]
        else:
            options = [(KINDS[0], value) for value in values]
            options += [
                (KINDS[1], _alter_string(value, values, rng)) for _, value in list_facts({name: label})[:1]
            ]
        for kind, value in options:
            if kind == "boolean" or not is_in_source(value, row.source):
                # In a list, an altered string replaces its original and another row's string is an addition.
                planted = [value, *label[kind == KINDS[1] :]] if type_name == "array" else value
                yield PlantedAnswer(kind, name, value, row.expected | {name: planted})


def plant_values(dataset: Dataset, row: Label) -> list[PlantedAnswer]:
    """Return one answer of each kind that `row` allows. Each differs from the label in one value."""
    rng = random.Random(f"{SEED} {row.id}")
    candidates = list(_iter_candidates(dataset, row, rng))
    answers = []
    for kind in KINDS:
        if field_names := sorted({item.field_name for item in candidates if item.kind == kind}):
            key = kind, rng.choice(field_names)
            answers.append(rng.choice([item for item in candidates if (item.kind, item.field_name) == key]))
    return answers


def run_with_answer(dataset: Dataset, row: Label, answer: dict[str, Any]) -> Result[Any]:
    return Extractor(dataset.schema, ScriptedModel(answer, repeat=True)).run(row.source)


def _format_rejections(results: list[Result[Any]]) -> str:
    count = sum(not result.ok for result in results)
    return f"{count} of {len(results)} ({count / len(results):.1%})" if results else ""


def build_table(datasets: list[Dataset]) -> Table:
    # (set name, kind, result), where the kind of a labelled answer is None.
    runs: list[tuple[str, str | None, Result[Any]]] = []
    for dataset in datasets:
        for row in dataset.rows:
            answers = {None: row.expected} | {item.kind: item.answer for item in plant_values(dataset, row)}
            runs += [
                (dataset.name, kind, run_with_answer(dataset, row, answer))
                for kind, answer in answers.items()
            ]
    names = [dataset.name for dataset in datasets]

    def select_results(*kinds: str | None) -> list[list[Result[Any]]]:
        groups = [
            [result for run_name, kind, result in runs if run_name == name and kind in kinds]
            for name in names
        ]
        return [*groups, [result for group in groups for result in group]]

    selections = {f"planted {kind}": [kind] for kind in KINDS}
    selections |= {
        "planted strings and numbers": KINDS[:3],
        "all planted answers": KINDS,
        "labelled answers": [None],
    }
    rows = [
        [f"rejected: {name}", *map(_format_rejections, select_results(*kinds))]
        for name, kinds in selections.items()
    ]
    call_counts = [
        sum(len(result.attempts) for result in group) / len(group) for group in select_results(None)
    ]
    return Table(
        "Planted values",
        "Default options, and a scripted model that gives the same answer to every request. A planted"
        " answer is a row's label with one value that its text does not contain, and each row gets one of"
        " each kind that it allows. Numbers and enum values come from other rows. A boolean is planted where"
        " the label is null. Rejected means that the result is an error.",
        ["metric", *names, "all"],
        [*rows, ["calls per labelled answer", *call_counts]],
    )


def run_benchmark() -> list[Table]:
    datasets = load_datasets()
    return [build_table(datasets)] if datasets else []
