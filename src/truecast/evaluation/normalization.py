"""The comparison key of a scalar: two scalars state the same fact if their keys are equal."""

import re
import unicodedata
from collections.abc import Hashable
from datetime import date, time, timedelta
from decimal import Decimal
from typing import Any

from pydantic import Secret, SecretBytes, SecretStr

from truecast.core.json_value import NumberLiteral
from truecast.fields.money import Money

_THOUSANDS_SEPARATOR = re.compile(r"(?<=\d),(?=\d{3}(?!\d))")
# Punctuation that is part of a value. Each is replaced by a private-use character, which is then kept.
_SIGNIFICANT_PUNCTUATION = [
    # A sign: `-5`, `-$5`, `A-`.
    (re.compile(r"(?<!\w)[-−](?=[$€£¥₩]?\.?\d)|(?<=\w)[-−]$"), "\ue000"),
    # The only point or comma of a number: `1.5`, `12,50`, `.5`, but not `25.12.2018`.
    (re.compile(r"(?<![\d.,])(\d+)[.,](?=\d++(?![.,]\d))|(?<![\w.])\.(?=\d)"), "\\1\ue001"),
    # A separator next to a single digit: `1/2` is not `12`, and `1/11` is not `11/1`.
    (re.compile(r"(?<=\d)(?<!\d\d)[-/:., ]++(?=\d)|(?<=\d)[-/:., ]++(?=\d(?!\d))"), "\ue002"),
]


def compute_comparison_key(value: Any) -> Hashable:
    match value:
        case str():
            return normalize_text(value)
        case bool():
            return "boolean", value  # True equals 1.
        case int() | float() | Decimal():
            number = Decimal(str(value) if isinstance(value, float) else value)
            return "number", str(number) if number.is_nan() else number
        case NumberLiteral():
            return compute_comparison_key(Decimal(value.text))
        case Money() | date() | time() | timedelta() | bytes() | Secret() | SecretStr() | SecretBytes():
            return value
    return normalize_text(str(value))


def normalize_text(text: str) -> str:
    """Remove case, white space and punctuation from `text`, except punctuation that changes a number."""
    folded = " ".join(unicodedata.normalize("NFKC", text).casefold().split())
    if folded.isalnum():
        return folded
    marked = _THOUSANDS_SEPARATOR.sub("", folded)
    for pattern, replacement in _SIGNIFICANT_PUNCTUATION:
        marked = pattern.sub(replacement, marked)
    kept = (char for char in marked if not unicodedata.category(char).startswith(("P", "Z", "Cf")))
    return "".join(kept) or folded
