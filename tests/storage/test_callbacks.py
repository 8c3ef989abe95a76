import subprocess
import sys
from functools import partial

import pytest

from tests.support.batches import Item, RowModel, make_texts
from truecast import Extractor
from truecast.operations.review import ReviewQueue


def check_below(limit, item):
    return item.n < limit


def check_above(limit, item):
    return item.n > limit


def build_closure(allowed):
    def check_allowed(item):
        return item.n in allowed

    return check_allowed


def build_with_default(limit):
    def check_limit(item, limit=limit):
        return item.n < limit

    return check_limit


class Limit:
    def __init__(self, limit):
        self.limit = limit

    def __call__(self, item):
        return item.n < self.limit


# The first check of each pair rejects row 7, and the second accepts it.
CHECK_PAIRS = {
    "partial argument": (partial(check_below, 5), partial(check_below, 9)),
    "partial function": (partial(check_below, 5), partial(check_above, 5)),
    "lambda constant": (lambda item: item.n < 5, lambda item: item.n < 9),
    "lambda operator": (lambda item: item.n < 5, lambda item: item.n > 5),
    "closure": (build_closure({1, "a", "b"}), build_closure({7, "a", "b"})),
    "default": (build_with_default(5), build_with_default(9)),
    "instance": (Limit(5), Limit(9)),
    "method": (Limit(5).__call__, Limit(9).__call__),
}


def compute_keys():
    return [
        Extractor(Item, RowModel(), checks=[check]).key("row 7")
        for pair in CHECK_PAIRS.values()
        for check in pair
    ]


def test_keys_are_equal_in_another_process():
    script = f"from {__name__} import compute_keys; print(*compute_keys())"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == compute_keys()


@pytest.mark.parametrize("name", CHECK_PAIRS)
def test_different_checks_share_no_key_or_verdict(tmp_path, name):
    rejecting, accepting = (Extractor(Item, RowModel(), retries=0, checks=[c]) for c in CHECK_PAIRS[name])
    assert rejecting.key("row 7") != accepting.key("row 7")
    for path, extractors in {"a": (rejecting, accepting), "b": (accepting, rejecting)}.items():
        for extractor in extractors * 2:
            expected = {"ok": 1} if extractor is accepting else {"failed": 1}
            assert extractor.batch(["row 7"], journal=tmp_path / path).counts == expected


def test_different_fallback_lambdas_share_no_value(tmp_path):
    for fallback, expected in [(lambda *_: {"n": 1}, 1), (lambda *_: None, None), (lambda *_: {"n": 2}, 2)]:
        extractor = Extractor(Item, RowModel({0: "null"}), retries=0, fallbacks=[fallback])
        [result] = extractor.batch(["row 0"], journal=tmp_path / "j")
        assert (result.value and result.value.n) == expected


def test_records_that_no_check_decided_are_reused_under_another_check(tmp_path):
    model = RowModel({0: {"n": "many"}, 1: {"n": "many"}})
    first, second = (Extractor(Item, model, retries=0, checks=[partial(check_below, n)]) for n in (50, 60))
    first.batch(make_texts(3), journal=tmp_path / "j")
    with ReviewQueue(tmp_path / "j", first) as queue:
        queue.correct(next(iter(queue)), {"n": 40})
    results = second.batch(make_texts(3), journal=tmp_path / "j")
    assert (results.counts, results[0].value.n) == ({"corrected": 1, "failed": 1, "ok": 1}, 40)
    assert model.requested_rows == [0, 1, 2]
