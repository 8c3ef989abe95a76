"""Determine the unit, scale and currency of a field from its name, title and description.

A hint is understood only if each of its quantitative parts is: every number is a bound, a year or a
consistent example, every symbol is known, and whatever stands where a unit is expected (`in X`, `(X)`,
`X 단위`) is a unit or an allow-listed remark. The remaining words are taken to describe the subject.
"""

import re
from dataclasses import dataclass, field
from decimal import Decimal
from functools import lru_cache
from typing import Literal, NamedTuple, cast

from truecast.localization import hint_patterns as patterns
from truecast.localization.currencies import get_currency_codes
from truecast.localization.numerals import LETTER_SCALES
from truecast.localization.text import normalize_unicode
from truecast.localization.unit_table import Unit, get_unit, is_counter_word

type FieldKind = Literal["money", "measure", "count", "unknown"]

# The dimension of a word that stands where a unit is expected, but is not in the unit table.
UNKNOWN_DIMENSION = "unknown"
_FRACTION = Unit("share", "fraction")
_MAX_TERM_WORDS = 3
# In a clause of at most this many words, such as `Hours worked`, the first or last word can declare a unit.
_MAX_LABEL_WORDS = 3


class FieldHint(NamedTuple):
    kind: FieldKind
    # The units that the hint says the field is in.
    declared_units: frozenset[Unit]
    # Units that occur anywhere else in the hint. They can contradict a declaration, but cannot replace one.
    mentioned_units: frozenset[Unit]
    # None if the hint names no currency, and empty if it names two different ones.
    currencies: frozenset[str] | None
    nouns: frozenset[str]
    is_understood: bool

    @property
    def units(self) -> frozenset[Unit]:
        """Every known unit that the field may be in."""
        return frozenset(
            unit for unit in self.declared_units | self.mentioned_units if unit.dimension != UNKNOWN_DIMENSION
        )

    def get_unit_names(self, dimension: str) -> set[str]:
        return {unit.name for unit in self.declared_units if unit.dimension == dimension}


@lru_cache(maxsize=1024)
def parse_field_hint(hint: str) -> FieldHint:
    """Parse `hint`: the key of a field, optionally its attribute name, and its title and description."""
    names, description = _split_names(normalize_unicode(hint))
    full_text = " ".join([*names, description])
    parser = _HintParser(is_about_money=bool(_search(patterns.KIND_WORDS["money"], full_text)))
    for name in names:
        parser.parse_name(name)
    parser.parse_description(description)
    if _search(r"\bage\b|나이|연령", full_text) and all(unit.dimension != "time" for unit in parser.declared):
        parser.declared.add(Unit("time", "year"))

    # The name takes precedence over the description, which may also describe other things.
    kinds = parser.declared_kinds + [
        cast(FieldKind, kind)
        for text in (*names, description)
        for kind, pattern in patterns.KIND_WORDS.items()
        if _search(pattern, text)
    ]
    return FieldHint(
        kinds[0] if kinds else "money" if parser.currencies else "unknown",
        frozenset(parser.declared),
        frozenset(parser.mentioned),
        frozenset.intersection(*parser.currencies) if parser.currencies else None,
        frozenset(word.lower().removesuffix("s") for word in _tokenize(full_text)),
        parser.is_understood,
    )


def split_identifier(identifier: str) -> list[str]:
    """Split snake_case or camelCase into words. Symbols such as `MW` and `kWh` keep their case."""
    words = re.split(r"[_\s-]+|(?<=[a-z]{2})(?=[A-Z])|(?<=[A-Z][a-z])(?=[A-Z])", identifier)
    return [word.lower() if word.istitle() else word for word in words if word]


def remove_examples(hint: str) -> str:
    return re.sub(patterns.EXAMPLE, " ", hint, flags=re.I)


def _split_names(hint: str) -> tuple[list[str], str]:
    """Return the leading identifiers as space-separated words, and the text without generated titles."""
    match = re.match(r"(?!(?i:in|as|per|not)\b|단위)(\w+)(?: (\w*_\w+))?(?: |$)", hint)
    if not match:
        return [], hint
    identifiers, description = [name for name in match.groups() if name], hint[match.end() :]
    for identifier in identifiers:
        title = re.escape(identifier.title().replace("_", " "))
        description = re.sub(rf"^{title}(?: |$)", "", description)
    return [" ".join(split_identifier(name)) for name in identifiers], description.replace("_", " ")


@dataclass
class _HintParser:
    is_about_money: bool
    declared: set[Unit] = field(default_factory=set)
    mentioned: set[Unit] = field(default_factory=set)
    currencies: list[frozenset[str]] = field(default_factory=list)
    declared_kinds: list[FieldKind] = field(default_factory=list)
    is_understood: bool = True
    # Whether the unit is divided by another, as in `mg per kg`. The numerator alone is then not the unit.
    _has_denominator: bool = False

    def parse_name(self, name: str) -> None:
        name = re.sub(patterns.DENOMINATOR, self._consume_denominator, name, flags=re.I)
        if _search(r"(?:\b|x)(?:1?0{2,}|x10)s?\b|\b1?e\d", name):
            self.is_understood = False
        # `b` and `q3` are labels, and `unit_price` does not refer to a unit.
        name = re.sub(r"^[a-z]$|\bunits?\b|\b(?!k?m[23]\b)[a-z]?\d+|(?<=[a-z]{2})(?<!km)\d+", " ", name)
        self._parse_clause(_tokenize(name), is_name=True)

    def parse_description(self, text: str) -> None:
        text = re.sub(r"(?<=m)[23]\b", lambda digit: "²" if digit[0] == "2" else "³", text)
        text = re.sub(r"(?<=[a-z])(?=[A-Z][a-z]{2})", " ", text)  # The title of a class is in CamelCase.
        text = re.sub(r"\bU\.S\.(?: |$)", "US ", text)
        text = re.sub(patterns.EXAMPLE, self._consume_example, text, flags=re.I)
        text = re.sub(patterns.RANGE, self._consume_range, text, flags=re.I)
        text = re.sub(patterns.DENOMINATOR, self._consume_denominator, text, flags=re.I)
        text = re.sub(patterns.EXCLUDED_UNIT, self._consume_excluded_unit, text, flags=re.I)
        for phrase in patterns.NEUTRAL_PHRASES:
            text = re.sub(phrase, " ", text, flags=re.I)
        # The only other numbers allowed are an identity, such as `15 means 15%`.
        if (numbers := _find_numbers(text)) and not _is_identity(numbers):
            self.is_understood = False
        text = re.sub(patterns.NUMBER, " ", text)
        text = re.sub(r"\bconvert(?:ed)? (?:in)?to\b|\bunits? ?[:=]|단위 ?[:는]", " in ", text, flags=re.I)
        text = re.sub(r"(?<=로) (?:환산|변환)\w*", " ", text)
        text = re.sub(patterns.PARENTHETICAL, self._expand_parenthetical, text)
        for clause in re.split(patterns.CLAUSE_SEPARATOR, text):
            self._parse_clause(_tokenize(clause))
        if self._has_denominator:
            self.mentioned |= (numerators := {unit for unit in self.declared if unit.dimension != "scale"})
            self.declared -= numerators

    def _consume_example(self, match: re.Match[str]) -> str:
        example, numbers = match[1], _find_numbers(match[1])
        if any(0 < number < 1 for number in numbers):
            self.mentioned.add(_FRACTION)
        if _is_identity(numbers):
            self._parse_clause(_tokenize(re.sub(patterns.NUMBER, " in ", example)), is_example=True)
        elif len(numbers) <= 1:
            example = re.sub(patterns.EXAMPLE_MULTIPLIER, "", example, flags=re.I)
            self._parse_clause(_tokenize(example), is_example=True, can_declare=False)
        elif not _fullmatch(r"(?:[\d.,\s]|or|and|또는)+", example):
            self.is_understood = False
        return " "

    def _consume_range(self, match: re.Match[str]) -> str:
        if match["maximum"] and _find_numbers(match["maximum"]) == [1]:
            self.mentioned.add(_FRACTION)
        return " "

    def _consume_denominator(self, match: re.Match[str]) -> str:
        noun = match["noun"] or match["korean_noun"]
        self._has_denominator |= bool(get_unit(noun)) and not _fullmatch(patterns.CALENDAR_PERIOD, noun)
        return " "

    def _consume_excluded_unit(self, match: re.Match[str]) -> str:
        unit = get_unit(match["word"])
        return " " if unit and unit not in self.declared else match[0]

    def _expand_parenthetical(self, match: re.Match[str]) -> str:
        """Rewrite `(X)` as the clause `in X`, unless X is a remark."""
        content = match[1].strip(" ,")
        is_remark = len(content.split()) > 2 or _search(rf"{patterns.NON_UNIT_REMARK}|^in\b|단위", content)
        return f", {content}, " if is_remark or not content else f", in {content}, "

    def _parse_clause(
        self, tokens: list[str], *, is_name: bool = False, is_example: bool = False, can_declare: bool = True
    ) -> None:
        is_qualified = not is_name and any(_fullmatch(patterns.QUALIFIER_WORD, token) for token in tokens)
        start = 0
        while start < len(tokens):
            term, end = _match_term(tokens, start)
            has_particle = term != " ".join(tokens[start:end])
            is_slot = has_particle or _is_unit_slot(tokens, start, end)
            is_last = end == len(tokens)
            is_whole = is_last and (start > 0 if is_name else start == 0)
            is_label = is_name or (len(tokens) <= _MAX_LABEL_WORDS and is_last) or start == 0
            if _fullmatch(patterns.SCALE_WORD, term):
                unit = get_unit(term)
                self.declared.add(unit if unit and unit.dimension == "scale" else Unit("scale", term.lower()))
            elif _fullmatch(patterns.HOMOGRAPHS, term) and not (is_slot or is_whole):
                self._check_word(term, is_slot=False)
            elif self._add_term(term, can_declare and (is_slot or is_label), is_name and not is_last):
                self.is_understood &= not is_qualified
            elif not is_example and not (term == "단위" and start > 0):
                self._check_word(term, is_slot=is_slot)
            start = end

    def _add_term(self, term: str, is_declared: bool, is_modifier: bool) -> bool:
        """Record `term` and return True if it is a currency or a unit."""
        unit, codes = get_unit(term), get_currency_codes(term)
        if codes and (self.is_about_money or term.isupper() or not unit):
            self.currencies.append(codes)
            self.declared_kinds += ["money"] if is_declared else []
        elif not unit or (term.lower() in LETTER_SCALES and (self.is_about_money or not is_declared)):
            return False
        elif self.is_about_money and unit.dimension != "share" and (is_modifier or term == "min"):
            self.mentioned.add(unit)  # As in `day_price` and `price_min`.
        # `as a decimal` describes a price as often as a ratio.
        elif (is_declared and term.lower() != "decimal") or term.lower() == "percentage":
            self.declared.add(unit)
            self.declared_kinds += [] if unit.dimension in ("scale", "packing") else ["measure"]
        else:
            self.mentioned.add(unit)
        return True

    def _check_word(self, word: str, *, is_slot: bool) -> None:
        """Classify a word that is not a known unit or currency."""
        if word.lower() in LETTER_SCALES:
            self.declared.add(Unit("scale", word.lower()))
        elif _fullmatch(patterns.REPRESENTATION_WORD, word) or not (
            _fullmatch(r"[a-z/]+|[가-힣]+", word) or word in patterns.NEUTRAL_PUNCTUATION
        ):
            self.is_understood = False
        elif is_slot and not (
            word.lower() in patterns.UNIT_MODIFIERS
            or _fullmatch(patterns.NON_UNIT_OBJECT, word)
            or is_counter_word(word)
        ):
            self.declared.add(Unit(UNKNOWN_DIMENSION, word))


def _match_term(tokens: list[str], start: int) -> tuple[str, int]:
    """Return the longest unit or currency name at `start`, or else the token there, and its end index."""
    for end in range(min(len(tokens), start + _MAX_TERM_WORDS), start, -1):
        phrase = " ".join(tokens[start:end])
        for term in phrase, re.sub(patterns.KOREAN_UNIT_PARTICLE, "", phrase):
            if get_unit(term) or get_currency_codes(term):
                return term, end
    return tokens[start], start + 1


def _is_unit_slot(tokens: list[str], start: int, end: int) -> bool:
    """Return whether the syntax around `tokens[start:end]` requires a unit there."""
    preceding = [token.lower() for token in tokens[:start]]
    if preceding[-2:] in (["as", "a"], ["as", "an"]):
        return True
    if preceding[-1:] == ["as"] or preceding[-2:] == ["number", "of"]:
        return get_unit(" ".join(tokens[start:end])) is not None
    while preceding and preceding[-1] in patterns.UNIT_MODIFIERS - {"a", "an"}:
        preceding.pop()
    return preceding[-1:] == ["in"] or "".join(tokens[end : end + 1]).startswith("단위")


def _find_numbers(text: str) -> list[Decimal]:
    literals = (literal.replace(",", "") for literal in re.findall(patterns.NUMBER, text))
    return [Decimal(literal if literal.count(".") < 2 else literal.replace(".", "")) for literal in literals]


def _is_identity(numbers: list[Decimal]) -> bool:
    return len(numbers) == 2 and numbers[0] == numbers[1]


def _tokenize(text: str) -> list[str]:
    return re.findall(patterns.TOKEN, text, re.I)


def _search(pattern: str, text: str) -> re.Match[str] | None:
    return re.search(pattern, text, re.I)


def _fullmatch(pattern: str, text: str) -> re.Match[str] | None:
    return re.fullmatch(pattern, text, re.I)
