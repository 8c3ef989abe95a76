"""Deciding whether two scalars are the same value in different representations. The source is not read.

The first value is searched like a source text, so a conversion is exactly what verification would accept.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import date
from decimal import Decimal

from truecast.core.json_value import JsonValue, NumberLiteral, dump_json
from truecast.core.validation_context import ValidationContext
from truecast.localization.field_hints import parse_field_hint
from truecast.localization.text import Span, is_inexact
from truecast.verification.claims import Claim
from truecast.verification.grounding import find_occurrences, parse_amount, parse_temporal
from truecast.verification.source_index import SourceIndex, get_source_index

_CONJUNCTIONS = r"\b(?:and|및|그리고|[와과랑])\b"


def convert_to_decimal(value: JsonValue) -> Decimal | None:
    """Convert a number or a numeric string. A string with a leading zero, like `04107`, is an identifier."""
    if isinstance(value, str):
        return Decimal(value) if re.fullmatch(r"-?(0|[1-9]\d*)(\.\d+)?", value) else None
    text = (
        value.text if isinstance(value, NumberLiteral) else repr(value) if type(value) in (int, float) else ""
    )
    return Decimal(text) if re.fullmatch(r"-?\d+(\.\d+)?([eE][-+]?\d{1,3})?", text) else None


def is_exact_conversion(old: JsonValue, new: Claim, context: ValidationContext, is_ambiguous: bool) -> bool:
    """Return whether `new` keeps all that `old` states. An ambiguous `old` may be read in any locale."""
    old_number = convert_to_decimal(old)
    if old_number is not None and old_number == convert_to_decimal(new.value):
        return True
    text_context = replace(context, source=_format_as_text(old))
    return any(
        _covers_value(span, new, get_source_index(reading))
        for reading in (_iter_readings(text_context) if is_ambiguous else [text_context])
        for span in find_occurrences(new.value, reading, new.node)
    )


def is_part_of(old: JsonValue, new: Claim, context: ValidationContext) -> bool:
    """Return whether the text of `old` states `new`."""
    return bool(find_occurrences(new.value, replace(context, source=_format_as_text(old)), new.node))


def is_covered_by_parts(old: JsonValue, parts: Iterable[Claim], context: ValidationContext) -> bool:
    """Return whether `parts` together keep all of `old`, as `["tea", "jam"]` does for `"tea and jam"`."""
    text = _format_as_text(old)
    text_context = replace(context, source=text)
    spans: list[Span] = []
    counts = Counter[str]()
    for part in parts:
        occurrences = find_occurrences(part.value, text_context, part.node)
        counts[key := dump_json(part.value)] += 1
        if 0 < len(occurrences) < counts[key]:
            return False  # `parts` repeat a value more often than `old` does.
        spans += occurrences
    return bool(spans) and not _has_content(re.sub(_CONJUNCTIONS, "", _remove_spans(text, spans)))


def is_article(text: str) -> bool:
    return text.lower() in ("a", "an")


def _iter_readings(context: ValidationContext) -> Iterator[ValidationContext]:
    for locale, day_first in ("en_US", False), ("de_DE", True):
        own_order = day_first if context.day_first is None else context.day_first
        yield replace(context, locale=context.locale or locale, day_first=own_order)


def _covers_value(span: Span, new: Claim, index: SourceIndex) -> bool:
    """Return whether the text outside `span` has no bearing on the value that `span` states."""
    remainder = _remove_spans(index.text, [span])
    if not _has_content(remainder):
        return True
    if type(parse_temporal(new.value)) is date:
        # A date field has no use for a time of day, but another date would make the text a range.
        other_text = re.sub(r"(?i)T?\d\d?(?::\d\d)+\S*|\d\d? ?(?:[ap]\.?m|시|분)|까지|\bby\b", "", remainder)
        return not (
            re.search(r"(?i)\d|\b(?:before|after|from)\b|[전후]\b", other_text) or is_inexact(other_text)
        )
    if parse_amount(new.value, new.node, ValidationContext()) is None:
        return False
    if (
        is_inexact(index.text)
        or is_article(index.text[slice(*span)])
        or re.search(r"(?i)\d|\bhalf\b|반", remainder)
    ):
        return False
    # `find_occurrences` has compared a unit or currency with the field's own, if the field has one.
    field, unit = parse_field_hint(new.node.hint), index.get_unit_at(span)
    if index.get_currency_at(span)[0]:
        return bool(field.currencies)
    if unit is not None:
        is_fraction = unit[1] == "%" and not index.find_number(convert_to_decimal(new.value) or Decimal(0))
        return is_fraction or any(unit[0] == own[0] for own in field.units)
    return not (field.units or field.currencies)


def _format_as_text(value: JsonValue) -> str:
    if isinstance(value, NumberLiteral):
        return value.text
    return value if isinstance(value, str) else dump_json(value)


def _remove_spans(text: str, spans: Iterable[Span]) -> str:
    characters = list(text)
    for start, end in spans:
        characters[start:end] = " " * (end - start)
    return "".join(characters)


def _has_content(text: str) -> bool:
    """Return whether `text` has more than white space and separators."""
    return re.search(r"""[^\s.,:;!?'"`()\[\]|/_·•#-]""", text) is not None
