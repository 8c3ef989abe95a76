"""Token log-probabilities whose sum over a scalar's tokens is the log-probability of that scalar.

The engine reports each token's probability before the grammar applies, so a forced value scores low. Tokens
do not align with values, and three adjustments correct for that:

- The token that ends a string also starts what follows, as `",` or `"}`. Its alternatives are summed.
- The remainder of that token's probability is the choice to continue a list. The next item receives it.
- A number includes the space before it (the choice against null) and the choice to write no further digit.
"""

import json
import math
import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from truecast.core.messages import TokenLogprobs
from truecast.syntax.scalar_spans import find_scalar_spans


class Token(NamedTuple):
    text: str
    logprob: float
    # The text and log-probability of the most likely tokens other than this one.
    alternatives: tuple[tuple[str, float], ...] = ()


def parse_token(event: dict[str, Any]) -> Token:
    """The engine sends no event for a token that ends inside a UTF-8 character: the next one has its text."""
    entries = event.get("completion_probabilities") or []
    alternatives = tuple(
        (other["token"], other["logprob"])
        for entry in entries[-1:]
        for other in entry["top_logprobs"]
        if other["id"] != entry["id"]
    )
    return Token(event["content"], sum(entry["logprob"] for entry in entries), alternatives)


def align_logprobs(tokens: Sequence[Token]) -> TokenLogprobs:
    """Return the adjusted log-probabilities, or the engine's own if `tokens` are not one JSON document."""
    texts = [token.text for token in tokens]
    try:
        json.loads("".join(texts))
    except ValueError, RecursionError:
        return tuple((token.text, token.logprob) for token in tokens)
    return tuple(zip(texts, _adjust_logprobs(tokens), strict=True))


def _adjust_logprobs(tokens: Sequence[Token]) -> list[float]:
    text = "".join(token.text for token in tokens)
    offsets = list(accumulate((len(token.text) for token in tokens), initial=0))
    logprobs = [token.logprob for token in tokens]
    remainder = 0.0
    for path, (start, end) in find_scalar_spans(text).items():
        first, last = bisect_right(offsets, start) - 1, bisect_left(offsets, end) - 1
        if path and isinstance(path[-1], int) and path[-1]:
            logprobs[first] += remainder
        if tokens[first - 1].text == " " and offsets[first] == start:
            logprobs[first] += logprobs[first - 1]
            logprobs[first - 1] = 0.0
        if text[end - 1].isdigit() and offsets[last + 1] == end < len(text):
            # Trailing zeros of a fraction do not change the value.
            same_value = re.compile(r"(?![1-9])" if "." in text[start:end] else r"(?!\d)")
            final = tokens[last + 1]
            merged = _sum_alternatives(final, same_value.match)
            logprobs[last] += merged
            logprobs[last + 1] -= merged
        else:
            final = tokens[last]
            merged = _sum_alternatives(final, re.compile(re.escape(text[offsets[last] : end])).match)
            logprobs[last] += merged - final.logprob
        remainder = final.logprob - merged
    return logprobs


def _sum_alternatives(token: Token, is_equivalent: Callable[[str], object]) -> float:
    """Return the log of the total probability of `token` and its equivalent alternatives."""
    logprobs = [token.logprob, *(logprob for text, logprob in token.alternatives if is_equivalent(text))]
    highest = max(logprobs)
    return min(0.0, highest + math.log(sum(math.exp(logprob - highest) for logprob in logprobs)))
