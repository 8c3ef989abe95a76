"""Pairs the items of two lists so that they share as many facts as possible.

The matching is optimal for up to `_MAX_OPTIMAL_SIZE` items. A longer list is first reduced by greedy rounds,
in which an item is compared with a bounded number of candidates, so the time is O(n log n).
"""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping
from math import inf

# The multiset of each item's facts, by the item's index in its list.
type Items = Mapping[int, Counter[Hashable]]

_MAX_OPTIMAL_SIZE = 60
_MAX_GREEDY_ROUNDS = 10
_MAX_LOOKUP_KEYS = 4
_NEIGHBOR_COUNT = 2


def match_items(expected: Items, predicted: Items) -> list[tuple[int, int]]:
    """Return (expected index, predicted index) pairs. Items that share no fact are not paired."""
    expected, predicted, pairs = dict(expected), dict(predicted), list[tuple[int, int]]()
    for _ in range(_MAX_GREEDY_ROUNDS):
        if max(len(expected), len(predicted)) <= _MAX_OPTIMAL_SIZE:
            return pairs + _match_optimally(expected, predicted)
        if not (candidates := sorted(_iter_candidates(expected, predicted))):
            break
        for *_, expected_index, predicted_index in candidates:
            if expected_index in expected and predicted_index in predicted:
                pairs.append((expected_index, predicted_index))
                del expected[expected_index], predicted[predicted_index]
    return pairs


def _count_shared_facts(first: Counter[Hashable], second: Counter[Hashable]) -> int:
    return sum(min(first[fact], second[fact]) for fact in first.keys() & second.keys())


def _get_lookup_keys(facts: Counter[Hashable]) -> list[Hashable]:
    """Each fact, and a hash of all the others, which finds an item that differs in only one fact."""
    # The hash of a tuple is almost linear in its items, so plain sums of hashes would collide.
    hashes = [hash(fact) ** 2 for fact in facts]
    total = sum(hashes)
    return [*facts, *(total - fact_hash for fact_hash in hashes if len(facts) > 2)]


def _iter_candidates(expected: Items, predicted: Items) -> Iterator[tuple[int, int, int, int]]:
    """Yield (-shared facts, number of ties, expected index, predicted index) for each item's best candidates.

    An item that loses them waits for the next round, so that it does not take another's better match.
    """
    indexes_by_key = defaultdict(list)
    for index, facts in expected.items():
        for key in _get_lookup_keys(facts):
            indexes_by_key[key].append(index)
    # The nth item with a key is compared with the nth on the other side, so that duplicates spread evenly.
    ranks = Counter[Hashable]()
    for index, facts in predicted.items():
        keys = [key for key in _get_lookup_keys(facts) if key in indexes_by_key]
        candidates = set[int]()
        for key in sorted(keys, key=lambda key: len(indexes_by_key[key]))[:_MAX_LOOKUP_KEYS]:
            indexes = indexes_by_key[key]
            position = bisect_left(indexes, index)
            candidates.update(indexes[max(0, position - _NEIGHBOR_COUNT) : position + _NEIGHBOR_COUNT])
            candidates.add(indexes[ranks[key] % len(indexes)])
            ranks[key] += 1
        counts = {candidate: _count_shared_facts(expected[candidate], facts) for candidate in candidates}
        if best_count := max(counts.values(), default=0):
            ties = [candidate for candidate, count in counts.items() if count == best_count]
            yield from ((-best_count, len(ties), candidate, index) for candidate in ties)


def _match_optimally(expected: Items, predicted: Items) -> list[tuple[int, int]]:
    if len(expected) > len(predicted):
        return [(second, first) for first, second in _match_optimally(predicted, expected)]
    costs = [
        [-_count_shared_facts(row, column) for column in predicted.values()] for row in expected.values()
    ]
    expected_indexes, predicted_indexes = list(expected), list(predicted)
    return [
        (expected_indexes[row], predicted_indexes[column])
        for column, row in _solve_assignment(costs, len(predicted)).items()
        if costs[row][column]
    ]


def _solve_assignment(costs: list[list[int]], column_count: int) -> dict[int, int]:
    """The Hungarian algorithm, for at most `column_count` rows. Return the row of each assigned column."""
    root = column_count  # A virtual column, from which each augmenting path starts.
    row_by_column: dict[int, int] = {}
    row_potentials, column_potentials = [0.0] * len(costs), [0.0] * (column_count + 1)
    for new_row in range(len(costs)):
        row_by_column[root], column = new_row, root
        slacks, parents, visited = dict.fromkeys(range(column_count), inf), {}, []
        while column in row_by_column:
            visited.append(column)
            row = row_by_column[column]
            for other, slack in slacks.items():
                if (cost := costs[row][other] - row_potentials[row] - column_potentials[other]) < slack:
                    slacks[other], parents[other] = cost, column
            column = min(slacks, key=slacks.__getitem__)
            delta = slacks.pop(column)
            for other in visited:
                row_potentials[row_by_column[other]] += delta
                column_potentials[other] -= delta
            slacks = {other: slack - delta for other, slack in slacks.items()}
        while column != root:
            row_by_column[column], column = row_by_column[parents[column]], parents[column]
    row_by_column.pop(root, None)
    return row_by_column
