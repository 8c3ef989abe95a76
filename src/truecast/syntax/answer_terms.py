"""The words and numbers of an answer and its schema, which prose may repeat without adding information."""

from collections import defaultdict
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache

from truecast.core.json_value import JsonValue
from truecast.syntax.lexicon import (
    ATTRIBUTE_SYNONYMS,
    MAX_PHRASE_WORDS,
    NUMBER_WORDS,
    PHRASE_PREFIXES,
    WORD_CLASSES,
    WordClass,
    classify_word,
    get_stems,
    split_words,
)
from truecast.syntax.lexicon_korean import KOREAN_LABELS

# One word of a longer name or string may stand for it, but does not neutralize a qualifier.
_OVERRIDABLE_CLASSES = frozenset({"unknown", "noun", "attribute", "unit", "currency", "scale"})
# Later values are not indexed, so prose that repeats them is not explained.
_MAX_INDEXED_VALUES = 5000
_MAX_INDEXED_STRING_LENGTH = 1000


@dataclass(slots=True)
class Token:
    text: str
    word_class: WordClass
    # The fields that the token names, or that hold it as a value.
    fields: frozenset[str] = frozenset()
    number: Decimal | None = None


@dataclass(slots=True, frozen=True)
class SchemaTerms:
    field_names: frozenset[str] = frozenset()
    # The words of titles and descriptions.
    words: frozenset[str] = frozenset()
    enum_members: frozenset[str] = frozenset()


def collect_schema_terms(json_schema: JsonValue) -> SchemaTerms:
    field_names: set[str] = set()
    words: set[str] = set()
    enum_members: set[str] = set()
    pending = [json_schema]
    while pending:
        node = pending.pop()
        if isinstance(node, list):
            pending += node
        elif isinstance(node, dict):
            pending += node.values()
            for keyword, argument in node.items():
                if keyword == "properties" and isinstance(argument, dict):
                    field_names.update(argument)
                elif keyword in ("title", "description") and isinstance(argument, str):
                    words.update(split_words(argument))
                elif keyword == "enum" and isinstance(argument, list):
                    enum_members.update(" ".join(split_words(str(member))) for member in argument)
    return SchemaTerms(frozenset(field_names), frozenset(words), frozenset(enum_members))


class AnswerTerms:
    """An index of one answer. The root value has the field name ""."""

    def __init__(self, tree: JsonValue, schema_terms: SchemaTerms) -> None:
        self.list_lengths: set[int] = set()
        self.fields_by_number: defaultdict[Decimal, set[str]] = defaultdict(set)
        # Fields that are absent, null, false or empty at least once.
        self.empty_fields: set[str] = set()
        self.scalar_fields: set[str] = set()
        # Fields that hold a boolean or an enum member.
        self.label_fields: set[str] = set()
        self.has_data = False
        self.schema_terms = schema_terms
        self._fields_by_value: defaultdict[str, set[str]] = defaultdict(set)
        # The first word of each value that has several.
        self._value_starts: set[str] = set()
        present_fields = self._index_tree(tree)
        self.empty_fields |= schema_terms.field_names - present_fields
        self.field_count = len(present_fields) - 1
        self._fields_by_name, self._name_starts = _index_names(schema_terms.field_names | present_fields)

    def _index_tree(self, tree: JsonValue) -> set[str]:
        """Return the names of the fields in `tree`."""
        members = [("", tree, False)]
        for name, value, is_item in members:
            if not value and (value != 0 or value is False):
                self.empty_fields.add(name)
            has_capacity = len(members) < _MAX_INDEXED_VALUES
            if isinstance(value, dict):
                members += [(key, member, False) for key, member in value.items() if has_capacity]
            elif isinstance(value, list):
                self.list_lengths.add(len(value))
                members += [(name, item, True) for item in value[: _MAX_INDEXED_VALUES * has_capacity]]
            elif value is not None:
                self.has_data |= value is not False and value != ""
                if not is_item:
                    self.scalar_fields.add(name)
                self._index_scalar(name, str(value)[:_MAX_INDEXED_STRING_LENGTH])
        return {name for name, _, _ in members}

    def _index_scalar(self, name: str, text: str) -> None:
        words = split_words(text)
        self._fields_by_value[phrase := " ".join(words)].add(name)
        if phrase in self.schema_terms.enum_members or text in ("True", "False"):
            self.label_fields.add(name)
        if len(words) > 1:
            self._value_starts.add(words[0])
        for word in words:
            token = _create_lexicon_token(word)
            if token.number is not None:
                self.fields_by_number[token.number].add(name)
            elif token.word_class in _OVERRIDABLE_CLASSES:
                self._fields_by_value[word].add(name)
            if word in KOREAN_LABELS:
                self._fields_by_value[KOREAN_LABELS[word]].add(name)

    def tokenize_sentence(self, sentence: str) -> list[Token]:
        """Return the tokens of `sentence`. The longest phrase that has a class is one token."""
        words, tokens, end = split_words(sentence), [], 0
        patterns = ["#" if classify_word(word) == "number" else word for word in words]
        for index, word in enumerate(words):
            if index < end:
                continue
            may_start_term = word in self._name_starts or word in self._value_starts
            token = None
            if may_start_term or patterns[index] in PHRASE_PREFIXES:
                token, end = self._match_phrase(words, patterns, index, may_start_term)
            tokens.append(token or self._create_word_token(word))
        return tokens

    def _match_phrase(
        self, words: list[str], patterns: list[str], start: int, may_start_term: bool
    ) -> tuple[Token | None, int]:
        """Return the longest phrase at `start`, and its end index. `patterns` has `#` for each number."""
        longest: tuple[Token | None, int] = None, start
        phrase, prefix = words[start], patterns[start]
        for index in range(start + 1, min(start + MAX_PHRASE_WORDS, len(words))):
            phrase, pattern = f"{phrase} {words[index]}", patterns[index]
            if may_start_term and (token := self._find_term(phrase)):
                longest = token, index + 1
            elif prefix in PHRASE_PREFIXES:
                for stem in get_stems(pattern) if pattern > "z" else (pattern,):
                    if word_class := WORD_CLASSES.get(f"{prefix} {stem}"):
                        longest = Token(phrase, word_class), index + 1
                        break
            prefix = f"{prefix} {pattern}"
            if not (may_start_term or prefix in PHRASE_PREFIXES):
                break
        return longest

    def _create_word_token(self, word: str) -> Token:
        token = _create_lexicon_token(word)
        if token.number is not None:
            return Token(word, "number", frozenset(self.fields_by_number.get(token.number, ())), token.number)
        is_overridable, stems = token.word_class in _OVERRIDABLE_CLASSES, get_stems(word)
        for stem in stems:
            is_term = stem in self._fields_by_name or stem in self._fields_by_value
            if is_term and (is_overridable or stem == word or token.word_class == "neutral"):
                return self._find_term(stem) or token
            if stem in self.schema_terms.enum_members:
                return Token(word, "contrast")  # A member that the answer did not select.
        if is_overridable and not self.schema_terms.words.isdisjoint(stems):
            return Token(word, "noun")
        return token

    def _find_term(self, text: str) -> Token | None:
        if fields := self._fields_by_name.get(text):
            return Token(text, "field", frozenset(fields))
        if fields := self._fields_by_value.get(text):
            return Token(text, "value", frozenset(fields))
        return None


def parse_number(word: str) -> Decimal | None:
    if word in NUMBER_WORDS:
        return Decimal(NUMBER_WORDS[word])
    return Decimal(word.replace(",", "")) if word[-1].isdecimal() else None


@lru_cache(maxsize=4096)
def _create_lexicon_token(word: str) -> Token:
    number = parse_number(word)
    return Token(word, classify_word(word) if number is None else "number", number=number)


@lru_cache(maxsize=64)
def _index_names(names: frozenset[str]) -> tuple[dict[str, set[str]], set[str]]:
    """Return the fields that each word or phrase names, and the first word of each phrase."""
    fields_by_name: defaultdict[str, set[str]] = defaultdict(set)
    for name in names:
        words = split_words(name)
        stems = {stem for word in words for stem in get_stems(word)}
        synonyms = [word for group in ATTRIBUTE_SYNONYMS if group & stems for word in group]
        fields_by_name[" ".join(words)].add(name)
        for part in (*stems, *synonyms):
            if classify_word(part) in _OVERRIDABLE_CLASSES:
                fields_by_name[part].add(name)
    return dict(fields_by_name), {phrase.split()[0] for phrase in fields_by_name if " " in phrase}
