"""Matching the items of a list with those of its corrected version."""

from collections import Counter
from collections.abc import Iterable

from truecast.core.json_value import JsonValue, dump_json


def match_items(old: list[JsonValue], new: list[JsonValue]) -> dict[int, int]:
    """Map each index of `old` to the index of the same item in `new`, changed or not, if it has one."""
    matches = _match_equal_items(old, new)
    _match_by_unique_fields(old, new, matches)
    # The remaining items are matched by their order, unless one is missing.
    old_indexes, new_indexes = _get_unmatched_indexes(old, new, matches)
    if len(old_indexes) == len(new_indexes):
        matches.update(zip(old_indexes, new_indexes, strict=True))
    elif set(old_indexes) <= set(new_indexes):
        matches.update((index, index) for index in old_indexes)
    return dict(sorted(matches.items()))


def is_unrelated_record(old: JsonValue, new: JsonValue) -> bool:
    """Return whether `old` is an object with several fields, none of which `new` has kept."""
    if not isinstance(old, dict) or len(old) <= 1 or old == new:
        return False
    return set(_serialize_fields(old)).isdisjoint(_serialize_fields(new))


def _match_equal_items(old: list[JsonValue], new: list[JsonValue]) -> dict[int, int]:
    matches = {index: index for index in range(min(len(old), len(new))) if old[index] == new[index]}
    indexes_by_json: dict[str, list[int]] = {}
    for index in reversed(range(len(new))):
        if index not in matches:
            indexes_by_json.setdefault(dump_json(new[index]), []).append(index)
    for index, item in enumerate(old):
        if index not in matches and (new_indexes := indexes_by_json.get(dump_json(item))):
            matches[index] = new_indexes.pop()
    return matches


def _match_by_unique_fields(old: list[JsonValue], new: list[JsonValue], matches: dict[int, int]) -> None:
    """Add to `matches` the changed records that share a field value with exactly one record of `new`."""
    old_indexes, new_indexes = _get_unmatched_indexes(old, new, matches)
    indexes_by_field: dict[str, list[int]] = {}
    for index in new_indexes:
        for field in _serialize_fields(new[index]):
            indexes_by_field.setdefault(field, []).append(index)
    shared_counts = Counter(
        (index, candidates[0])
        for index in old_indexes
        for field in _serialize_fields(old[index])
        if len(candidates := indexes_by_field.get(field, [])) == 1
    )
    available = set(new_indexes)
    for old_index, new_index in sorted(
        shared_counts, key=lambda pair: (-shared_counts[pair], pair[0] != pair[1])
    ):
        if old_index not in matches and new_index in available:
            matches[old_index] = new_index
            available.remove(new_index)


def _get_unmatched_indexes(
    old: list[JsonValue], new: list[JsonValue], matches: dict[int, int]
) -> tuple[list[int], list[int]]:
    return sorted(set(range(len(old))) - matches.keys()), sorted(set(range(len(new))) - set(matches.values()))


def _serialize_fields(item: JsonValue) -> Iterable[str]:
    return (dump_json([key, value]) for key, value in item.items()) if isinstance(item, dict) else ()
