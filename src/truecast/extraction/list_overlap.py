"""Joining a continuation to the items of a truncated list, and detecting repetition loops."""

from collections.abc import Hashable
from itertools import pairwise

from truecast.core.json_value import JsonValue, dump_json
from truecast.extraction.conversions import convert_to_decimal

_MIN_LOOP_REPETITIONS = 3
_MIN_LOOP_ITEMS = 6


def join_lists(
    items: list[JsonValue], continuation: list[JsonValue], *, is_final: bool
) -> list[JsonValue] | None:
    """Return `items` extended by `continuation`, or None unless they overlap in exactly one way."""
    ids: dict[Hashable, int] = {}
    old_ids = [ids.setdefault(normalize_item(item), len(ids)) for item in items]
    new_ids = [ids.setdefault(normalize_item(item), len(ids)) for item in continuation]
    offsets = [
        offset
        for offset, item_id in enumerate(old_ids)
        if [item_id] == new_ids[:1]
        and old_ids[offset : offset + len(new_ids)] == new_ids[: len(items) - offset]
    ]
    if len(offsets) != 1 or (overlap := len(items) - offsets[0]) > len(continuation):
        return None
    # A continuation that includes the list from its first item is self-contained, so it may have duplicates.
    is_entire_list = overlap == len(items) > 1
    if not is_entire_list and _has_restarted(old_ids, new_ids[overlap:], is_final):
        return None
    return items + continuation[overlap:]


def normalize_item(item: JsonValue) -> Hashable:
    """Return a key that is equal for `4.5`, `4.50` and `"4.50"`, and for empty and omitted fields."""
    if isinstance(item, dict):
        members = ((key, value) for key, value in item.items() if value not in (None, [], {}))
        return frozenset((key, normalize_item(value)) for key, value in members)
    if isinstance(item, list):
        return tuple(map(normalize_item, item))
    return dump_json(item) if (number := convert_to_decimal(item)) is None else number


def _has_restarted(old_ids: list[int], new_ids: list[int], is_final: bool) -> bool:
    """Return whether `new_ids` restart the list, or repeat a sequence of a list that had no duplicates."""
    min_length = min(2, len(old_ids)) if is_final else 1
    if len(new_ids) >= min_length and new_ids[: len(old_ids)] == old_ids[: len(new_ids)]:
        return True
    old_pairs = set(pairwise(old_ids))
    is_repeated = [pair in old_pairs for pair in pairwise(new_ids)]
    # Two consecutive items may recur, except at either end of the continuation. Three may not.
    repeats_sequence = any(is_repeated[:1] + is_repeated[-1:]) or any(map(all, pairwise(is_repeated)))
    return repeats_sequence and len(set(old_ids)) == len(old_ids)


def has_repetition_loop(items: list[JsonValue]) -> bool:
    """Return whether `items` ends with a periodic sequence."""
    for period in range(1, len(items) // _MIN_LOOP_REPETITIONS + 1):
        length = max(period * _MIN_LOOP_REPETITIONS, _MIN_LOOP_ITEMS)
        offsets = range(1, length - period + 1)
        if length <= len(items) and all(items[-offset] == items[-offset - period] for offset in offsets):
            return True
    return False
