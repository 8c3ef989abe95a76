"""How the source supports one scalar of a result."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from truecast.core.json_value import Path

type EvidenceStatus = Literal[
    "quoted",  # the source contains the value verbatim
    "normalized",  # the source states it in another spelling or unit
    "inferred",  # it is derived from the source or is a judgement on it
    "unsupported",  # it is meant to be copied, and the source does not state it
]


@dataclass(frozen=True, slots=True)
class Evidence:
    """`start` and `end` are offsets in the source text, and `text` is that passage, redacted."""

    status: EvidenceStatus
    start: int | None = None
    end: int | None = None
    # Counted from 1, in a source whose pages are separated by form feeds.
    page: int | None = None
    text: str | None = field(default=None, repr=False)
    # From 0 to 1, or None if there is no signal.
    confidence: float | None = None


class LazyEvidence(Mapping[Path, Evidence]):
    """Evidence that is computed on first access. It pickles as a `dict`, without `source`."""

    def __init__(self, compute_evidence: Callable[[], Mapping[Path, Evidence]], source: str) -> None:
        self.compute_evidence = compute_evidence
        # The unredacted text that `compute_evidence` references.
        self.source = source

    @cached_property
    def _evidence(self) -> dict[Path, Evidence]:
        return dict(self.compute_evidence())

    def __getitem__(self, path: Path) -> Evidence:
        return self._evidence[path]

    def __iter__(self) -> Iterator[Path]:
        return iter(self._evidence)

    def __len__(self) -> int:
        return len(self._evidence)

    def __repr__(self) -> str:
        return repr(self._evidence)

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (self._evidence,)


def get_eager_evidence(evidence: Mapping[Path, Evidence]) -> Mapping[Path, Evidence]:
    """`evidence`, or nothing if it is lazy. Storage omits lazy evidence, which the source reproduces."""
    return {} if type(evidence) is LazyEvidence else evidence
