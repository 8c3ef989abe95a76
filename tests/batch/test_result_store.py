import threading
from enum import Enum

from pydantic import BaseModel, PrivateAttr

from truecast.batch.result_store import ResultStore
from truecast.core.results import Result


def store_and_load(value, **options):
    store = ResultStore(max_in_memory=0, **{"has_secrets": False} | options)
    store.add_result("key", Result(value), None)
    return store.get_result("key")[0].value


def test_local_and_generic_classes_round_trip_through_disk():
    class Size(Enum):
        SMALL = "S"

    class Page[T](BaseModel):
        items: list[T]

    value = Page[Size](items=["S"])
    loaded = store_and_load(value)
    assert (loaded, type(loaded)) == (value, Page[Size])
    assert loaded is not value


def test_unpicklable_and_secret_values_stay_in_memory():
    class Locked(BaseModel):
        _lock = PrivateAttr(default_factory=threading.Lock)

    locked, secret = Locked(), ["password"]
    assert store_and_load(locked) is locked
    assert store_and_load(secret, has_secrets=True) is secret
