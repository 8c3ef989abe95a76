"""A reply that has been parsed and coerced, but not yet validated."""

from dataclasses import dataclass, field

from truecast.coercion.result import CoercionResult
from truecast.core.errors import ReplyError
from truecast.core.json_value import JsonValue, Path
from truecast.core.results import Repair


@dataclass(slots=True)
class Draft:
    """Internal, and not redacted."""

    data: JsonValue = field(default=None, repr=False)
    repairs: list[Repair] = field(default_factory=list)
    # An error of the reply as a whole. Issues in `data` are found during validation.
    error: ReplyError | None = None
    # If truncated: the path of the outermost open list. `data` has its closed items and all that precedes it.
    open_list: Path | None = None
    # If truncated: the declared length of each list.
    counts: dict[Path, int] = field(default_factory=dict)
    # Whether the model answered `null` to say that the source contains no answer.
    declined: bool = False
    coercion: CoercionResult | None = field(default=None, repr=False)
    # The reply text and the offset of the value in it, for locating issues.
    origin: tuple[str, int] | None = field(default=None, repr=False)


def find_last_list(tree: JsonValue) -> Path | None:
    """Return the path of the last list in `tree` that is not inside another list."""
    pending: list[tuple[Path, JsonValue]] = [((), tree)]
    while pending:
        path, value = pending.pop()
        if isinstance(value, list):
            return path
        if isinstance(value, dict):
            pending += [((*path, key), member) for key, member in value.items()]
    return None
