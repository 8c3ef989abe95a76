"""Compares two independent readings of one source."""

from collections import Counter, defaultdict
from collections.abc import Hashable

from truecast.core.json_value import Path, dump_json
from truecast.core.validation_context import ValidationContext
from truecast.verification.claims import Claim, get_item_path, split_words
from truecast.verification.grounding import parse_amount

# The comparable values of one list item, or of all fields outside lists, by their path within it.
type Record = dict[Path, Hashable]


def find_disagreements(first: list[Claim], second: list[Claim], context: ValidationContext) -> list[Path]:
    """The paths at which the readings differ. The order of list items and composed text are ignored."""
    records, others = _group_records(first, context), _group_records(second, context)
    unmatched = Counter(_get_signature(path, record) for path, record in others.items())
    differing = []
    for item_path, record in records.items():
        if unmatched[signature := _get_signature(item_path, record)]:
            unmatched[signature] -= 1
        else:
            differing.append(item_path)
    paths = []
    for item_path in differing:
        record, other = records[item_path], others.get(item_path, {})
        unmatched[_get_signature(item_path, other)] -= 1
        paths += [item_path + key for key in record | other if record.get(key) != other.get(key)] or [
            item_path
        ]
    # What remains is in the second reading only.
    for item_path, other in others.items():
        if unmatched[_get_signature(item_path, other)] > 0:
            paths += [item_path[:-1]] if item_path else list(other)
    return list(dict.fromkeys(paths))


def _group_records(claims: list[Claim], context: ValidationContext) -> dict[Path, Record]:
    records: dict[Path, Record] = defaultdict(dict)
    for claim in claims:
        if is_comparable(claim) and claim.value not in (None, "", claim.node.json_schema.get("default")):
            item_path = get_item_path(claim.path)
            records[item_path][claim.path[len(item_path) :]] = normalize_value(claim, context)
    return records


def is_comparable(claim: Claim) -> bool:
    """Two summaries or scores may both be right although they differ. Two flags or choices may not."""
    return (
        claim.policy != "inferred" or claim.node.choices is not None or isinstance(claim.value, bool | None)
    )


def normalize_value(claim: Claim, context: ValidationContext) -> Hashable:
    if (amount := parse_amount(claim.value, claim.node, context)) is not None:
        return amount
    return "".join(split_words(claim.value)) if isinstance(claim.value, str) else dump_json(claim.value)


def _get_signature(item_path: Path, record: Record) -> Hashable:
    return (
        tuple(step for step in item_path if isinstance(step, str)),
        bool(item_path),
        frozenset(record.items()),
    )
