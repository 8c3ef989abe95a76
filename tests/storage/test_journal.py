import multiprocessing
import pickle
import sqlite3
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import closing

import pytest

from tests.support.batches import Item, RowModel, make_texts
from truecast import Extractor
from truecast.storage.errors import BatchError
from truecast.storage.journal import Journal

CARD = "4111 1111 1111 1111"


def create_database(path, script):
    with closing(sqlite3.connect(path)) as sql:
        sql.executescript(script)
    return path


def read_all_files(directory):
    return b"".join(path.read_bytes() for path in directory.iterdir())


def test_result_round_trips(tmp_path):
    model = RowModel({0: [{"n": "many"}, "{'n': '1',}"]})
    [fresh] = Extractor(Item, model).batch(["row 0 has n = 1"], journal=tmp_path / "j")
    with Journal(tmp_path / "j") as journal:
        stored, run = journal.get_entry(1).result, journal.run
    assert (stored.data, stored.repairs, stored.sha256) == (fresh.data, fresh.repairs, fresh.sha256)
    assert stored.repairs
    for stored_attempt, attempt in zip(stored.attempts, fresh.attempts, strict=True):
        assert (stored_attempt.reply, stored_attempt.purpose, stored_attempt.usage) == (
            attempt.reply,
            attempt.purpose,
            attempt.usage,
        )
    assert stored.attempts[0].error.issues == fresh.attempts[0].error.issues
    assert (run.schema_origin, run.models[0][0]) == ("tests.support.batches:Item", "rows")


def test_foreign_files_are_rejected_and_unchanged(tmp_path):
    Journal(tmp_path / "newer", create=True).close()
    (tmp_path / "text").write_text("id,text\n" * 50)
    for path, message in [
        (create_database(tmp_path / "newer", "PRAGMA user_version = 2"), "format 2.*upgrade"),
        (create_database(tmp_path / "foreign", "CREATE TABLE users (name)"), "another program's database"),
        (tmp_path / "text", "not a truecast journal"),
    ]:
        before = path.read_bytes()
        with pytest.raises(BatchError, match=message):
            Extractor(Item, RowModel()).batch(make_texts(1), journal=path)
        assert path.read_bytes() == before
    with pytest.raises(BatchError, match="no journal"):
        Journal(tmp_path / "absent")


def test_journal_and_side_files_are_private(tmp_path):
    modes = {}

    def record_modes(_):
        modes.update({path.name: path.stat().st_mode & 0o777 for path in tmp_path.iterdir()})

    Extractor(Item, RowModel()).batch(make_texts(1), journal=tmp_path / "j", on_result=record_modes)
    assert modes == dict.fromkeys(["j", "j-wal", "j-shm", "j-lock"], 0o600)


def test_sources_replies_and_errors_are_redacted(tmp_path):
    model = RowModel({0: {"n": f"card {CARD}"}, 1: f'The card is {CARD}. {{"n": 1}}'})
    results = Extractor(Item, model, retries=0).batch([f"row 0 {CARD}", "row 1"], out=tmp_path / "out.jsonl")
    assert [result.ok for result in results] == [False, True]
    assert b"1111 1111" not in read_all_files(tmp_path)


def test_value_is_not_masked_and_sources_with_equal_masks_have_distinct_keys(tmp_path):
    model = RowModel({0: {"n": 0, "note": CARD}})
    for _ in range(2):
        results = Extractor(Item, model, verify="off").batch(
            [f"row 0 {CARD}", "row 0 5555 5555 5555 4444"], journal=tmp_path / "j"
        )
        assert results[0].value.note == CARD
    assert model.requested_rows == [0, 0]


def test_cache_hit_makes_no_call(tmp_path):
    model = RowModel({1: {"n": "many"}})
    for _ in range(2):
        extractor = Extractor(Item, model, retries=0, cache=tmp_path / "cache")
        valid, _ = extractor.run("row 0"), extractor.run("row 1")
    assert (valid.value, valid.attempts, model.requested_rows) == (Item(n=0), (), [0, 1, 1])
    extractor.batch(["row 0", "row 2"])
    assert (extractor.extract("row 2"), model.requested_rows[3:]) == (Item(n=2), [2])
    assert pickle.loads(pickle.dumps(Extractor(Item, cache=tmp_path))).pipeline.cache.path == tmp_path


def test_cache_skips_a_value_with_a_card_number(tmp_path):
    extractor = Extractor(Item, RowModel({0: {"n": 0, "note": CARD}}), cache=tmp_path / "cache")
    assert extractor.extract(f"row 0 {CARD}").note == extractor.extract(f"row 0 {CARD}").note == CARD
    assert b"1111 1111" not in read_all_files(tmp_path)


def fill_cache(path):
    extractor = Extractor(Item, RowModel(), cache=path)
    with ThreadPoolExecutor(4) as threads:
        return [item.n for item in threads.map(extractor.extract, make_texts(40))]


def test_threads_and_processes_share_a_new_cache(tmp_path):
    with ProcessPoolExecutor(3, multiprocessing.get_context("spawn")) as processes:
        assert list(processes.map(fill_cache, [tmp_path / "cache"] * 3)) == [list(range(40))] * 3
    model = RowModel()
    assert Extractor(Item, model, cache=tmp_path / "cache").batch(make_texts(40)).counts == {"ok": 40}
    assert model.requested_rows == []
