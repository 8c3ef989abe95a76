"""Errors of a whole batch. The error of a single row is in its result."""

from collections.abc import Sequence
from typing import Any

from truecast.core.errors import TruecastError


class BatchError(TruecastError):
    """An input, output or journal that cannot be used. The message names the file and the cause."""


class BatchStopped(TruecastError):
    """The failure rate exceeded `max_failure_rate`, so the remaining rows were not requested.

    `outage` is true where the provider was the cause. `finished` holds the results so far, and is
    not pickled with the error.
    """

    finished: Sequence[Any] = ()

    def __init__(self, message: str, *, outage: bool) -> None:
        super().__init__(message)
        self.outage = outage

    def __reduce__(self) -> tuple[Any, ...]:
        return *super().__reduce__()[:2], {"outage": self.outage}
