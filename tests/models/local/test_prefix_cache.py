"""Selection and eviction of prefix snapshots."""

from truecast.models.local.prefix_cache import PrefixCache


def test_closest_snapshot_is_returned_and_least_recently_used_is_evicted():
    cache = PrefixCache(max_size=2)
    cache.add_snapshot((1, 2, 3), b"a")
    cache.add_snapshot((1, 4, 5), b"b")
    assert cache.find_snapshot((1, 2, 9), min_common_count=2) is None
    assert cache.find_snapshot((1, 2, 9), min_common_count=1) == b"a"
    cache.add_snapshot((7,), b"c")
    assert [prefix in cache for prefix in [(1, 2, 3), (1, 4, 5), (7,)]] == [True, False, True]
