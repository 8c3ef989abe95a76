"""The events of a streamed extraction."""

from dataclasses import dataclass, field
from typing import Any

from truecast.core.json_value import Path
from truecast.core.results import Result


@dataclass(frozen=True, slots=True)
class Partial:
    """The value so far, as plain data that is not validated yet."""

    data: Any = field(repr=False)


@dataclass(frozen=True, slots=True)
class Item:
    """A complete list item, coerced and validated. `path` ends in its index."""

    path: Path
    value: Any = field(repr=False)


@dataclass(frozen=True, slots=True)
class Restart:
    """Discard every earlier `Partial` and `Item`: the request is being retried."""


@dataclass(frozen=True, slots=True)
class Done[T]:
    """The last event of a stream that did not raise."""

    result: Result[T]

    @property
    def value(self) -> T:
        return self.result.unwrap()


type Event[T] = Partial | Item | Restart | Done[T]
