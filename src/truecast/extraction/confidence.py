"""The model's own probability of each scalar that it wrote."""

import json
import math
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from itertools import accumulate
from typing import Any, NamedTuple

from truecast.core.json_value import JsonValue, Path, get_at_path
from truecast.core.validation_context import ValidationContext
from truecast.extraction.exchange import ModelExchange
from truecast.syntax.scalar_spans import find_scalar_spans
from truecast.verification.agreement import is_comparable, normalize_value
from truecast.verification.claims import Claim


class Fact(NamedTuple):
    """Identifies a claim across readings, whatever the order of their list items."""

    # The claim's path without its list indexes.
    field: Path
    # None for null.
    value: Hashable
    # How many earlier claims have the same field and value.
    occurrence: int


@dataclass(frozen=True, slots=True)
class ScoredClaim:
    claim: Claim
    # None if no reply has the value at this path, as after a correction.
    probability: float | None


# The comparable claims of one answer.
type Reading = dict[Fact, ScoredClaim]


def iter_facts(claims: Iterable[Claim], context: ValidationContext) -> Iterator[tuple[Fact, Claim]]:
    counts: Counter[Hashable] = Counter()
    for claim in filter(is_comparable, claims):
        field = tuple(step for step in claim.path if isinstance(step, str))
        value = None if claim.value in (None, "") else normalize_value(claim, context)
        yield Fact(field, value, counts[field, value]), claim
        counts[field, value] += 1


def create_reading(
    claims: Iterable[Claim], exchanges: Iterable[ModelExchange], context: ValidationContext
) -> Reading:
    """A claim's probability is the one in the first of `exchanges` that has its value."""
    tables, reading = list(map(_compute_probabilities, exchanges)), {}
    for fact, claim in iter_facts(claims, context):
        entries = (table[claim.path] for table in tables if claim.path in table)
        probabilities = (probability for value, probability in entries if _is_same_scalar(value, claim.value))
        reading[fact] = ScoredClaim(claim, next(probabilities, None))
    return reading


def _compute_probabilities(exchange: ModelExchange) -> dict[Path, tuple[JsonValue, float]]:
    """Each scalar and the product of its tokens' probabilities, by its path in the user's schema.

    The result is empty if the provider returned no log-probabilities, or the reply is not well-formed JSON.
    """
    text, tokens = exchange.reply.text, exchange.reply.token_logprobs
    if not tokens:
        return {}
    try:
        tree, _ = json.JSONDecoder().raw_decode(text, min(i for i in map(text.find, "{[") if i >= 0))
    except ValueError, RecursionError:
        return {}
    offsets = list(accumulate((len(token) for token, _ in tokens), initial=0))
    totals = list(accumulate((logprob for _, logprob in tokens), initial=0.0))
    probabilities = {}
    for reply_path, (start, end) in find_scalar_spans(text).items():
        if (path := exchange.codec.get_user_path(reply_path, tree)) is not None:
            logprob = totals[bisect_left(offsets, end)] - totals[bisect_right(offsets, start) - 1]
            probabilities[path] = get_at_path(tree, reply_path), min(1.0, math.exp(logprob))
    return probabilities


def _is_same_scalar(written: Any, final: Any) -> bool:
    """A number may have been coerced to a literal or a `Decimal` string."""
    text = str(getattr(final, "text", final))
    with suppress(ArithmeticError):
        return bool(written == final or Decimal(str(written)) == Decimal(text))
    return False
