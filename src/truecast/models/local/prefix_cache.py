"""Snapshots of the engine's attention state after each prompt prefix.

llama.cpp keeps one prompt per slot. Without snapshots, every slot would evaluate the same prefix, and
requests that alternate between two schemas would evaluate their field lists each time.
"""

from collections.abc import Sequence

type Tokens = tuple[int, ...]


def count_common_tokens(first: Sequence[int], second: Sequence[int]) -> int:
    mismatches = (index for index, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(mismatches, min(len(first), len(second)))


class PrefixCache:
    """Evicts the least recently used snapshots above `max_size` bytes. It is not thread-safe."""

    def __init__(self, max_size: int) -> None:
        self._max_size = max_size
        self._snapshots: dict[Tokens, bytes] = {}

    def __contains__(self, prefix: Tokens) -> bool:
        return prefix in self._snapshots

    def find_snapshot(self, prefix: Tokens, min_common_count: int) -> bytes | None:
        """Return the snapshot that shares the most tokens with `prefix`, if more than `min_common_count`."""
        closest = max(self._snapshots, key=lambda key: count_common_tokens(key, prefix), default=())
        if count_common_tokens(closest, prefix) <= min_common_count:
            return None
        self._snapshots[closest] = self._snapshots.pop(closest)
        return self._snapshots[closest]

    def add_snapshot(self, prefix: Tokens, snapshot: bytes) -> None:
        self._snapshots[prefix] = snapshot
        while sum(map(len, self._snapshots.values())) > self._max_size:
            del self._snapshots[next(iter(self._snapshots))]
