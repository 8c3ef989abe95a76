"""The sequence of results that a batch returns."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from typing import overload

from truecast.batch.result_store import ResultStore
from truecast.core.results import Result
from truecast.storage.journal import Journal
from truecast.storage.records import Review, RowId, Status


@dataclass(frozen=True, repr=False)
class RowResult[T](Result[T]):
    """The result of one row. With a `review`, the value or the error is a reviewer's decision."""

    id: RowId = None
    review: Review | None = None


def create_row_result[T](result: Result[T], row_id: RowId, review: Review | None) -> RowResult[T]:
    attributes = {field.name: getattr(result, field.name) for field in fields(Result)}
    return RowResult(**attributes, id=row_id, review=review)


class Batch[T](Sequence[RowResult[T]]):
    """One result per row, in input order. It reads from temporary files, so its memory is bounded."""

    def __init__(self, journal: Journal, results: ResultStore[T]) -> None:
        self._journal = journal.create_snapshot()
        self._results = results
        # How many rows are `ok`, `failed`, `outage`, `corrected` and `rejected`.
        self.counts: Counter[Status] = self._journal.count_statuses()

    def __len__(self) -> int:
        return self.counts.total()

    def __iter__(self) -> Iterator[RowResult[T]]:
        return map(self.__getitem__, range(len(self)))

    @overload
    def __getitem__(self, index: int) -> RowResult[T]: ...
    @overload
    def __getitem__(self, index: slice) -> list[RowResult[T]]: ...
    def __getitem__(self, index: int | slice) -> RowResult[T] | list[RowResult[T]]:
        if isinstance(index, slice):
            return list(map(self.__getitem__, range(len(self))[index]))
        if not -len(self) <= index < len(self):
            raise IndexError(f"the batch has {len(self)} rows")
        row_id, key = self._journal.get_row(index % len(self) + 1)
        record = self._results.get_result(key)
        assert record is not None
        return create_row_result(record[0], row_id, record[1])

    def __repr__(self) -> str:
        return f"Batch({', '.join(f'{status}={count}' for status, count in self.counts.items())})"
