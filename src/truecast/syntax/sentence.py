"""The constructions of one sentence of prose, and its relation to the answer."""

from math import prod
from typing import Literal

from truecast.syntax import function_words
from truecast.syntax.answer_terms import AnswerTerms, Token
from truecast.syntax.lexicon import is_korean

# Text before the answer cannot correct it, and `derivation` is such text with an explicit conclusion.
type Position = Literal["derivation", "before", "after", "comment"]

_MAX_SOURCE_WORDS = 3


class Sentence:
    def __init__(self, tokens: list[Token], position: Position, terms: AnswerTerms) -> None:
        self.tokens, self.position, self.terms = tokens, position, terms
        self.classes = {token.word_class for token in tokens}
        self.words = {token.text for token in tokens}
        self.precedes_answer = position in ("derivation", "before")
        self.has_list = bool(terms.list_lengths)
        self.restates_value = any(token.fields and token.word_class != "field" for token in tokens)
        self.names_filled_field = any(
            token.word_class == "field" and token.fields <= terms.scalar_fields - terms.empty_fields
            for token in tokens
        )
        self.is_korean = any(map(is_korean, self.words))
        self.is_definition = self._check_definition()
        self.offer_start = self._find_offer_start()
        self.open_start = self._find_open_start()
        self.is_absence_explained = self._check_absence()
        self.is_calculation = self._check_calculation()

    def _check_definition(self) -> bool:
        """Whether this is a glossary entry, such as "vendor: the company that issued the invoice"."""
        tokens = self.tokens
        if self.position == "comment" or len(tokens) < 3 or tokens[0].word_class != "field":
            return False
        return tokens[1].text == ":" or (tokens[1].text == "is" and tokens[-1].fields == tokens[0].fields)

    def _find_offer_start(self) -> int:
        """Return the index from which the sentence is an offer. A Korean offer ends with its marker."""
        if "offer" not in self.classes or "reason" in self.classes:
            return len(self.tokens)
        if self.names_filled_field and "negation" in self.classes:
            return len(self.tokens)
        return 0 if self.is_korean else [token.word_class for token in self.tokens].index("offer")

    def _find_open_start(self) -> int:
        """Return the index from which the sentence reports the source or justifies the answer."""
        tokens, is_before = self.tokens, self.precedes_answer
        if self.classes.isdisjoint(("report", "reason")) and not is_before:
            return len(tokens)
        unknown_words = [token.text for token in tokens if token.word_class == "unknown"]
        is_foreign = any(not (word.isascii() or is_korean(word)) for word in unknown_words) or (
            not self.is_korean and len(unknown_words) > max(2, 0.5 * len(tokens))
        )
        has_known_language = self.is_korean or not self.words.isdisjoint(function_words.ENGLISH_MARKERS)
        if is_foreign or (
            len(unknown_words) > 1 and not has_known_language and self.position != "derivation"
        ):
            return len(tokens)
        if self.position == "derivation":
            return 0
        if "presentation" not in self.classes:
            is_report = "report" in self.classes
            # A sentence about a field may explain how the model chose its value.
            is_summary = self.restates_value and not self.names_filled_field
            if (is_report or is_summary) if is_before else (is_report and self.restates_value):
                return 0
        for index, token in enumerate(tokens):
            if token.word_class == "reason" and self.restates_value:
                return 0 if self.is_korean else index
        return len(tokens)

    def is_in_open_slot(self, index: int) -> bool:
        tokens = self.tokens
        subject_index = index - 1
        while subject_index > 0 and tokens[subject_index].text in function_words.AUXILIARIES:
            subject_index -= 1
        if index and tokens[subject_index].word_class == "speaker":
            return False  # An unknown action of the model may have changed the value.
        if self.position != "derivation" and self._is_predicate_of_value(index):
            return False
        if index and tokens[index - 1].text == "from" and self.position == "comment":
            return True
        if index >= self.open_start or tokens[index].text.endswith(("에서", "에서는")):
            return True
        if index == len(tokens) - 1 == 1 and tokens[0].text == "happy":
            return True  # A closing, such as "Happy baking!"
        if self._is_head_noun(index) or self._is_about_empty_field():
            return True
        for start in range(index - 1, max(index - 1 - _MAX_SOURCE_WORDS, -1), -1):
            if tokens[start].text in function_words.DEFINITE_DETERMINERS:
                if start == 0:  # The subject of "The primes are [2, 3]".
                    return self.position == "comment" or (
                        self.precedes_answer and tokens[-1].text in function_words.COPULAS
                    )
                is_label = self.position == "comment" and "field" not in self.classes
                if self.is_definition:
                    return tokens[start - 1].text in function_words.LOCATION_PREPOSITIONS
                governor = tokens[start - 1].text
                return (
                    is_label
                    or governor in function_words.SOURCE_PREPOSITIONS
                    or governor in function_words.READING_VERBS
                )
            if tokens[start].word_class not in ("unknown", "noun", "value", "field"):
                break
        return False

    def _is_predicate_of_value(self, index: int) -> bool:
        """Whether the word at `index` characterizes a value, as in "4 is a hunch" or "my hunch"."""
        tokens = [token for token in self.tokens[max(index - 3, 0) : index] if token.text not in ("a", "an")]
        if tokens and tokens[-1].text == "my":
            return True
        return len(tokens) > 1 and tokens[-1].text in function_words.COPULAS and bool(tokens[-2].fields)

    def _is_about_empty_field(self) -> bool:
        is_about_field = "field" in self.classes and not self.names_filled_field
        return self.is_absence_explained and (is_about_field or not self.terms.has_data)

    def _is_head_noun(self, index: int) -> bool:
        """Whether the word at `index` names what the answer is about. Only a modifier could qualify it."""
        tokens = self.tokens
        word, following = tokens[index].text, tokens[index + 1 : index + 2]
        if is_korean(word):
            has_head = bool(following) and following[0].text.startswith(function_words.KOREAN_HEAD_NOUNS)
            is_compound = has_head and not word.endswith(function_words.KOREAN_MODIFIER_ENDINGS)
            is_object = word.endswith(("을", "를")) and not self.names_filled_field
            is_topic = word.endswith(("은", "는")) and [t.word_class for t in following] == ["presentation"]
            return self.precedes_answer and (is_compound or is_object or is_topic)
        previous = tokens[index - 1]
        if not index or not word.isascii():
            return False
        if (index == 1 and self.position == "after") or (not following and "speaker" in self.classes):
            return False  # A new subject, or a choice such as "I took the lower".
        if self.names_filled_field or not (
            previous.text in function_words.HEAD_DETERMINERS or previous.number in self.terms.list_lengths
        ):
            return False
        return (
            not following
            or following[0].text in function_words.WORDS_AFTER_HEAD
            or following[0].word_class == "report"
        )

    def is_in_defining_clause(self, index: int) -> bool:
        """Whether `index` is in the relative clause of a definition: "the date by which it must be paid"."""
        has_pronoun = any(token.text in function_words.RELATIVE_PRONOUNS for token in self.tokens[3:index])
        return self.is_definition and has_pronoun and "speaker" not in self.classes

    def lists_fields(self, index: int) -> bool:
        """Whether the verb at `index` only says which fields the answer has."""
        if not self.tokens[index].text.startswith(("includ", "포함")) or not self.names_filled_field:
            return False
        subject = {token.word_class for token in self.tokens[:index]}
        if self.is_korean:
            return len({token.fields for token in self.tokens if token.word_class == "field"}) > 2
        return "format" in subject and subject <= {"format", "neutral", "presentation"}

    def names_third_party(self) -> bool:
        """Whether the sentence attributes something to another person, as in "the name of her manager"."""
        tokens = self.tokens[: self.open_start]
        return any(
            tokens[index].text in function_words.POSSESSIVES
            and tokens[index + 1].word_class == "noun"
            and tokens[index - 1].text not in function_words.LOCATION_PREPOSITIONS
            for index in range(len(tokens) - 1)
        )

    def is_number_explained(self, index: int) -> bool:
        token, terms = self.tokens[index], self.terms
        if self._counts_scalar_field(index) or self._selects_one_record(index):
            return False
        if self.precedes_answer and (index >= self.open_start or not self.has_list):
            return not self._is_excess_count(index) and not (
                self.has_list
                and self.position == "before"
                and not token.fields
                and self._exceeds_lists(token)
            )
        is_pronoun = token.text == "one" and index == len(self.tokens) - 1  # "It does not have one."
        if self.is_calculation or (is_pronoun and self.is_absence_explained):
            return True
        next_word = "".join(following.text for following in self.tokens[index + 1 : index + 2])
        if token.number == terms.field_count and next_word in ("fields", "keys"):
            return True
        is_count = bool(next_word) or self.position != "comment"
        is_known = bool(token.fields) or (is_count and token.number in terms.list_lengths)
        return is_known and self.matches_named_field(index) and not self._is_excess_count(index)

    def _counts_scalar_field(self, index: int) -> bool:
        """Whether the number at `index` says that a field has several values, as in "two totals"."""
        token, following = self.tokens[index], self.tokens[index + 1 : index + 2]
        if self.has_list or self.position == "derivation" or token.fields or not token.text.isalpha():
            return False
        return token.number != 1 and any(t.word_class == "field" for t in following)

    def _selects_one_record(self, index: int) -> bool:
        """Whether the number at `index` implies other records, as in "the data for one invoice"."""
        window = self.tokens[max(index - 1, 0) : index + 2]
        return [token.text for token in window[:2]] == ["for", "one"] and window[-1].word_class == "noun"

    def _exceeds_lists(self, token: Token) -> bool:
        return token.number is not None and token.number > max(self.terms.list_lengths, default=token.number)

    def _is_excess_count(self, index: int) -> bool:
        """Whether the token at `index` counts more records than any list has, as in "there are 50 rows"."""
        token = self.tokens[index]
        is_count = index > 0 and self.tokens[index - 1].text in function_words.COUNT_PREFIXES
        return is_count and not token.fields and self._exceeds_lists(token)

    def implies_more_items(self) -> bool:
        return any(
            token.text in function_words.QUANTITY_WORDS or self._is_excess_count(index)
            for index, token in enumerate(self.tokens)
        )

    def matches_named_field(self, index: int) -> bool:
        """Whether the value at `index` belongs to the field that precedes it, as in "qty is 2"."""
        for token in reversed(self.tokens[max(index - 4, 0) : index]):
            if token.word_class == "field" and token.fields <= self.terms.scalar_fields:
                return bool(token.fields & self.tokens[index].fields)
            if token.word_class not in ("neutral", "format", "relation", "currency") and token.text not in (
                ":",
                "=",
            ):
                break
            if token.text in function_words.SOURCE_PREPOSITIONS - {"to"} or token.text in ("and", "with"):
                break
        return True

    def _check_calculation(self) -> bool:
        """Whether the sum or the product of the other numbers is a number of the answer."""
        numbers = [token.number for token in self.tokens if token.number is not None]
        if len(numbers) < 2 or not any(
            t.word_class == "operator" or t.text in ("x", "of") for t in self.tokens
        ):
            return False
        results = {sum(numbers), prod(numbers), numbers[0] - numbers[1]} if len(numbers) == 2 else set()
        results |= {sum(numbers), prod(numbers)} | ({sum(numbers[:-1]), prod(numbers[:-1])} & {numbers[-1]})
        return not results.isdisjoint(self.terms.fields_by_number) and (
            len(numbers) > 2 or 1 not in numbers or "operator" in self.classes
        )

    def states_absence(self) -> bool:
        return any(stem in token.text for token in self.tokens for stem in function_words.ABSENCE_STEMS)

    def _check_absence(self) -> bool:
        """Whether the sentence says that something is absent, and the answer has no value for it either."""
        if self.classes.isdisjoint(("negation", "omission")):
            return False
        tokens, terms = self.tokens, self.terms
        if not terms.has_data:
            return "omission" not in self.classes or not self.has_list
        restated = {name for token in tokens if token.word_class != "field" for name in token.fields}
        named = [token.fields for token in tokens if token.word_class == "field"]
        if any(not fields & (terms.empty_fields | restated) for fields in named):
            return False
        if any(fields & terms.empty_fields for fields in named):
            return True
        if "negation" not in self.classes and not self.words.isdisjoint(function_words.PRICE_COMPONENTS):
            return not terms.fields_by_number  # "I removed the discount" may have changed an amount.
        is_other_subject = (
            any(t.word_class == "attribute" and not self._names_source(i) for i, t in enumerate(tokens))
            or "currency" in self.words
            or ("empty" in self.classes and terms.empty_fields)
        )
        return bool(is_other_subject) and not named and "number" not in self.classes

    def _names_source(self, index: int) -> bool:
        """Whether the attribute at `index` is the source, as "email" is in "no order is in the email"."""
        word = self.tokens[index].text
        if not word.startswith(function_words.SOURCE_ATTRIBUTES):
            return False
        if is_korean(word):
            return word.endswith(("에", "에는", "에서", "에서는"))
        return index > 0 and self.tokens[index - 1].text in function_words.DEFINITE_DETERMINERS
