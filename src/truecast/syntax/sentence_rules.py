"""Decides whether one sentence of prose may bear on the answer.

A sentence is harmless only if every token is explained: by its class in the lexicon, by the answer (a field
name, a value, a list length, an empty field for a negation), or by a construction that has an open slot.
The open slots are a reference to the source ("from the ..."), an offer of help, a justification of a restated
value, a report of what the source says, and reasoning that precedes an explicit conclusion. A qualifier is
not allowed in those slots either.
"""

from typing import Literal

from truecast.syntax import function_words
from truecast.syntax.answer_terms import Token, parse_number
from truecast.syntax.sentence import Sentence

type ProseErrorKind = Literal["no_value", "truncated", "ambiguous"]

_MAX_LABEL_TOKENS = 3
_ALWAYS_EXPLAINED = frozenset({"neutral", "noun", "format", "field", "punctuation"})


def find_unexplained_tokens(sentence: Sentence) -> list[Token]:
    return [
        token
        for index, token in enumerate(sentence.tokens)
        if token.word_class not in _ALWAYS_EXPLAINED and not _is_token_explained(sentence, index)
    ]


def judge_sentence(sentence: Sentence) -> ProseErrorKind | None:
    """Return the kind of error that the sentence causes, or None if it is harmless."""
    unexplained = {token.word_class for token in find_unexplained_tokens(sentence)}
    if not unexplained:
        return "ambiguous" if _is_unsupported_claim(sentence) else None
    if "example" in unexplained:
        return "no_value"
    if unexplained & {"partial", "totality"} or (sentence.has_list and "omission" in unexplained):
        return "truncated"
    if sentence.has_list and "doubt" not in unexplained and sentence.implies_more_items():
        return "truncated"
    is_denial = "empty" in unexplained or ("negation" in unexplained and sentence.states_absence())
    return (
        "no_value"
        if is_denial and sentence.precedes_answer and "field" not in sentence.classes
        else "ambiguous"
    )


def _is_unsupported_claim(sentence: Sentence) -> bool:
    """Whether the sentence says something about the data other than its value, source or format."""
    tokens = sentence.tokens
    if _locates_empty_field(sentence) or _attributes_value_to_schema(sentence):
        return True
    is_under_heading = len(tokens) > 1 and tokens[1].text == ":"
    is_about_record = (
        sentence.position == "after"
        and "noun" in sentence.classes
        and sentence.words.isdisjoint(("you", "your"))
        and (is_under_heading or sentence.words.isdisjoint(function_words.COMMENTARY_WORDS))
    )
    if not (sentence.names_filled_field or is_about_record) or sentence.position == "derivation":
        return False
    if sentence.names_filled_field and sentence.names_third_party():
        return True
    if sentence.restates_value or sentence.is_absence_explained or sentence.is_definition:
        return False
    is_label = len(tokens) <= _MAX_LABEL_TOKENS or tokens[-1].text in function_words.COPULAS | {":"}
    # "On Friday" is a claim about the record, not a location in the source.
    names_source = any(
        (token.text in function_words.LOCATION_PREPOSITIONS and not following.endswith("day"))
        or token.text.endswith("에서")
        for token, following in zip(tokens, [*(token.text for token in tokens[1:]), ""], strict=True)
    )
    is_introduction = sentence.precedes_answer and "presentation" in sentence.classes
    has_subject = not sentence.classes.isdisjoint(("format", "report", "offer")) or any(
        map(sentence.lists_fields, range(len(tokens)))
    )
    return not (is_label or names_source or is_introduction or has_subject or sentence.is_calculation)


def _attributes_value_to_schema(sentence: Sentence) -> bool:
    """Whether the reason for a value is the schema, as in "I chose 1 because the schema needs a value"."""
    if not sentence.restates_value or "reason" not in sentence.classes or "speaker" not in sentence.classes:
        return False
    return not sentence.words.isdisjoint(function_words.SCHEMA_DEMANDS) and sentence.words.isdisjoint(
        function_words.TYPE_NAMES
    )


def _locates_empty_field(sentence: Sentence) -> bool:
    """Whether the sentence says where to find a value that the answer lacks."""
    tokens = sentence.tokens
    if sentence.position != "after" or not sentence.classes.isdisjoint(("negation", "empty", "offer")):
        return False
    return any(
        field.word_class == "field"
        and field.fields <= sentence.terms.empty_fields - sentence.terms.scalar_fields
        and copula.text in function_words.COPULAS
        and preposition.text in function_words.LOCATION_PREPOSITIONS
        for field, copula, preposition in zip(tokens, tokens[1:], tokens[2:], strict=False)
    )


def _is_token_explained(sentence: Sentence, index: int) -> bool:
    token = sentence.tokens[index]
    previous = sentence.tokens[index - 1] if index else Token(" ", "punctuation")
    is_offer, is_derivation = index >= sentence.offer_start, sentence.position == "derivation"
    if "empty_literal" in sentence.classes and token.text in function_words.EMPTY_CASE_WORDS:
        return True
    if token.text in ("must", "should", "made", "created") and sentence.is_in_defining_clause(index):
        return True
    match token.word_class:
        case "example" | "doubt":
            return False
        case "partial":
            is_whole_list = (
                previous.text == "all" and parse_number(token.text.split()[0]) in sentence.terms.list_lengths
            )
            return is_whole_list or (is_derivation and not sentence.has_list)
        case "omission":
            if sentence.tokens[0 if sentence.is_korean else -1].text in function_words.COMMENTARY_WORDS:
                return (
                    sentence.classes.isdisjoint(("field", "number", "attribute")) and len(sentence.tokens) < 6
                )
            may_omit_items = sentence.has_list and "negation" in sentence.classes
            return (sentence.is_absence_explained and not may_omit_items) or (
                is_derivation and not sentence.has_list
            )
        case "totality":
            text = "".join(f" {token.text}" for token in sentence.tokens)
            is_referral = any(f" {stem}" in text for stem in function_words.REFERRAL_STEMS)
            return not (is_offer or is_referral or "negation" in sentence.classes)
        case "derivation":  # "For step one" restricts the answer.
            return not (token.text.startswith("step") and previous.text in ("for", "from", "of", "in"))
        case "scale":
            return is_derivation and previous.word_class == "number" and not sentence.is_korean
        case "unit":
            is_measurement = previous.word_class == "number" and sentence.precedes_answer
            is_label = not (sentence.terms.schema_terms.words or sentence.terms.field_count)
            return (is_measurement and index >= sentence.open_start) or (
                is_label
                and previous.text == "in"
                and token.text not in function_words.FRACTIONAL_UNITS
                and sentence.precedes_answer
            )
        case "currency":
            return (
                is_offer
                or sentence.is_absence_explained
                or any(t.word_class == "number" for t in sentence.tokens[max(index - 1, 0) : index + 2])
            )
        case "negation":
            is_argument = is_derivation or (index >= sentence.open_start and sentence.restates_value)
            return (
                is_offer or sentence.is_absence_explained or (is_argument and not sentence.states_absence())
            )
        case "empty":
            return (
                is_offer
                or is_derivation
                or bool(sentence.terms.empty_fields)
                or sentence.is_absence_explained
            )
        case "contrast":
            return (
                (is_offer and token.text != "but")
                or (is_derivation and not (sentence.has_list and sentence.implies_more_items()))
                or (sentence.is_absence_explained and token.text in function_words.CONSEQUENCE_WORDS)
                or (token.text == "more" and previous.word_class == "number" and not sentence.has_list)
            )
        case "creation":
            is_about_data = sentence.names_filled_field or not sentence.words.isdisjoint(
                function_words.DATA_WORDS
            )
            return (
                is_offer
                or not is_about_data
                or sentence.is_absence_explained
                or (not sentence.words.isdisjoint(("from", "into")) and not sentence.names_filled_field)
            )
        case "relation":
            is_about_field = (
                sentence.names_filled_field
                or sentence.position == "comment"
                or ("attribute" in sentence.classes and index > 0)
            )
            is_about_field &= not (token.text == "uses" and "format" in sentence.classes)
            is_about_field &= not sentence.lists_fields(index)
            return is_offer or is_derivation or not is_about_field or sentence.is_absence_explained
        case "attribute":  # As in "the total is before tax".
            is_qualifier = (
                sentence.names_filled_field
                and index < sentence.open_start
                and "report" not in sentence.classes
            )
            return (
                not is_qualifier
                or previous.word_class == "field"
                or sentence.is_absence_explained
                or sentence.is_calculation
            )
        case "number":
            return sentence.is_number_explained(index)
        case "value":
            return is_derivation or sentence.matches_named_field(index)
        case "unknown":
            return is_offer or sentence.is_in_open_slot(index)
    return True
