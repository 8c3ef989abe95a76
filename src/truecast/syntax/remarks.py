"""Kinds of sentence that are harmless as a whole, although `sentence_rules` leaves some tokens unexplained.

Each rule recognizes one kind by its structure, and allows only the tokens that this kind needs. A rule that
allows a word outside the lexicon needs an exact phrase, because such a word can say anything. The rules run
only for a sentence that would otherwise be an error.
"""

from collections.abc import Collection
from itertools import pairwise

from truecast.syntax import remark_words as words
from truecast.syntax.answer_terms import Token
from truecast.syntax.function_words import COPULAS, HEAD_DETERMINERS
from truecast.syntax.lexicon import get_stems
from truecast.syntax.sentence import Sentence
from truecast.syntax.sentence_rules import find_unexplained_tokens


def is_harmless_remark(sentence: Sentence, *, is_explanation: bool) -> bool:
    """`is_explanation` says that the sentence is under a heading such as "Reasoning:"."""
    unexplained = find_unexplained_tokens(sentence)
    return _describes_source(sentence, unexplained, is_explanation=is_explanation) or any(
        rule(sentence, unexplained) for rule in _RULES
    )


def is_explanation_heading(tokens: list[Token]) -> bool:
    starts_with_heading = bool(tokens) and tokens[0].text in words.EXPLANATION_HEADINGS
    return starts_with_heading and (len(tokens) == 1 or tokens[1].text == ":")


def _introduces_revision(sentence: Sentence, unexplained: list[Token]) -> bool:
    """Example: "Sorry for the mistake. Here is the corrected JSON". The mistake is in an earlier reply."""
    if not sentence.precedes_answer or not unexplained:
        return False
    if "presentation" in sentence.classes or sentence.tokens[-1].text == ":":
        return sentence.words.isdisjoint(("at", "to")) and _are_allowed(unexplained, stems=words.REVISED)
    is_apology = _has_stem(sentence.tokens, words.APOLOGIES) or {"you", "right"} <= sentence.words
    return (
        is_apology
        and "field" not in sentence.classes
        and _are_allowed(unexplained, stems=words.APOLOGIES | words.APOLOGY_OBJECTS)
    )


def _describes_source(sentence: Sentence, unexplained: list[Token], *, is_explanation: bool) -> bool:
    """Example: "The tone is calm". After the answer, only the explanation of a label may say this."""
    terms, tokens = sentence.terms, sentence.tokens
    is_label_explanation = is_explanation and bool(terms.label_fields)
    if not (is_label_explanation or sentence.precedes_answer) or _refers_to_answer(sentence):
        return False
    if not _has_stem(tokens[:4], words.DESCRIBED_SUBJECTS) or _has_stem(tokens, words.SOURCE_MEDIA):
        return False
    if any(t.word_class == "field" and not _has_stem([t], words.PERSON_NOUNS) for t in tokens):
        return False
    if not terms.label_fields.isdisjoint(terms.empty_fields):  # "No deadline" explains `"urgent": false`.
        denials = [t for t, noun in pairwise(tokens) if t.text == "no" and _has_stem([noun], words.SIGNALS)]
        connectives = ("but",) if denials else ()
        unexplained = [t for t in unexplained if t not in denials and t.text not in connectives]
    has_description = is_label_explanation or _has_stem(tokens, words.DESCRIPTIVE_WORDS)
    return has_description and _are_allowed(unexplained, stems=words.DESCRIPTIVE_WORDS)


def _concludes_with_label(sentence: Sentence, unexplained: list[Token]) -> bool:
    """Example: "The user was charged twice, so this falls under billing"."""
    label = sentence.tokens[-2:][0 if sentence.is_korean else -1]
    return (
        label.word_class == "value"
        and bool(label.fields & sentence.terms.label_fields)
        and bool(unexplained)
        and _are_allowed(unexplained, stems=words.DESCRIPTIVE_WORDS)
    )


def _rejects_alternative(sentence: Sentence, unexplained: list[Token]) -> bool:
    """Example: "billing rather than bug", where the answer has the first of the two."""
    tokens = [token for token in sentence.tokens if token.text not in (",", "a", "an", "than", "of")]
    for index, (value, marker) in enumerate(pairwise(tokens)):
        if value.word_class == "value" and marker.text in ("rather", "instead", "not"):
            alternative = tokens[index + 2 : index + 3]
            if alternative and alternative[0].text in sentence.terms.schema_terms.enum_members:
                others = [t for t in unexplained if t is not marker and t is not alternative[0]]
                return not alternative[0].fields and _are_allowed(others, {"relation"})
    return False


def _concludes_with_value(sentence: Sentence, unexplained: list[Token]) -> bool:
    """Example: "She arrives on March 4 and leaves on March 7, which makes 3 nights"."""
    tokens = sentence.tokens
    indexes = [index for index, token in enumerate(tokens) if token.text[-1].isdecimal()]
    if len(indexes) < 3 or sentence.has_list or "speaker" in sentence.classes:
        return False
    *operands, result = (tokens[index].number or 0 for index in indexes)
    is_derived = result == sum(operands) or any(
        result in (first + second, first * second, abs(first - second))
        for index, first in enumerate(operands[:10])
        for second in operands[index + 1 : 10]
    )
    return (
        is_derived
        and bool(tokens[indexes[-1]].fields)
        and _has_stem(tokens[indexes[-2] : indexes[-1]], words.RESULT_WORDS)
        and _are_allowed(unexplained, {"number"}, words.RESULT_WORDS | words.DESCRIPTIVE_WORDS)
    )


def _excludes_data_outside_schema(sentence: Sentence, unexplained: list[Token]) -> bool:
    """Example: "The note also mentions a pulse, but that is not part of the schema"."""
    text = " ".join(token.text for token in sentence.tokens)
    return (
        any(phrase in text for phrase in words.OUTSIDE_SCHEMA_PHRASES)
        and all(token.word_class != "field" for token in sentence.tokens[2:])
        and ("field" not in sentence.classes or "also" in sentence.words)
        and not sentence.restates_value
        and _are_allowed(unexplained, {"unknown", "negation", "attribute"}, words.EXCLUSION_WORDS)
        and ("speaker" not in sentence.classes or _has_stem(sentence.tokens, words.REMOVAL_VERBS))
    )


def _reports_formatting(sentence: Sentence, unexplained: list[Token]) -> bool:
    """Example: "I removed the commas". Each object of the verb is notation, so no data was removed."""
    tokens = sentence.tokens
    if not _has_stem(tokens, words.REMOVAL_VERBS) or not _has_stem(tokens, words.NOTATION_NOUNS):
        return False
    for index, token in enumerate(tokens):
        is_conjunct = index > 0 and tokens[index - 1].text == "and" and not sentence.is_korean
        if (is_conjunct or _has_stem([token], words.REMOVAL_VERBS)) and not sentence.is_korean:
            following = [t for t in tokens[index + (not is_conjunct) :] if t.text not in HEAD_DETERMINERS]
            is_data = following and following[0].word_class in ("field", "noun", "value", "attribute")
            if is_data and not _has_stem(following[:2], words.NOTATION_NOUNS):
                return False
    return _are_allowed(
        unexplained, stems=words.REMOVAL_VERBS | words.NOTATION_NOUNS | words.FORMATTING_WORDS
    )


def _reports_verification(sentence: Sentence, unexplained: list[Token]) -> bool:
    """Example: "I double-checked the total". A request to check it is a hedge."""
    return (
        "speaker" in sentence.classes
        and not sentence.words.isdisjoint(words.VERIFICATION_VERBS)
        and all(token.text in words.VERIFICATION_VERBS | words.AGREEMENT_WORDS for token in unexplained)
    )


def _is_disclaimer(sentence: Sentence, unexplained: list[Token]) -> bool:
    """Example: "This is not medical advice" or "Consult a pharmacist before changing any medication"."""
    return (
        sentence.classes.isdisjoint(("field", "value", "number"))
        and _has_stem(sentence.tokens, words.DISCLAIMER_HEADS)
        and _are_allowed(unexplained, stems=words.DISCLAIMER_HEADS | words.DISCLAIMER_WORDS)
        and ("advice" in sentence.words or sentence.words.isdisjoint(words.ANSWER_NOUNS))
    )


def _states_list_criterion(sentence: Sentence, unexplained: list[Token]) -> bool:
    """Example: "Drafts do not count". It defines the list, unlike "are not included"."""
    texts = [token.text for token in sentence.tokens]
    return (
        sentence.precedes_answer
        and sentence.has_list
        and not sentence.terms.field_count
        and texts[-2:-1] == ["not"]
        and texts[-1] in words.ELIGIBILITY_VERBS
        and sentence.words.isdisjoint(words.SOURCE_PARTS)
        and not _refers_to_answer(sentence)
        and _are_allowed(unexplained, {"unknown", "negation"})
    )


def _defines_field(sentence: Sentence, unexplained: list[Token]) -> bool:
    """Example: "drug: the name of the medication", in which "name" is no other field."""
    tokens = sentence.tokens
    is_entry = sentence.is_definition or (
        len(tokens) > 2 and tokens[0].word_class == "field" and tokens[1].text in COPULAS
    )
    return (
        is_entry and bool(unexplained) and all(token.text in words.DEFINITION_WORDS for token in unexplained)
    )


def _locates_value(sentence: Sentence, unexplained: list[Token]) -> bool:
    """Example: "Both are on the first page". Unless it says "all", a list may continue on the next page."""
    text = " ".join(token.text for token in sentence.tokens)
    location = words.search_ordinal_location(text)
    if any(token.fields & sentence.terms.empty_fields for token in sentence.tokens):
        return False
    if not location or (sentence.has_list and sentence.words.isdisjoint(("all", "모두"))):
        return False
    if sentence.has_list and not (sentence.is_korean or sentence.words & {"appear", "are"}):
        return False
    return (
        "presentation" not in sentence.classes
        and bool(unexplained)
        and all(token.text in location[0].split() for token in unexplained)
    )


def _describes_total(sentence: Sentence, unexplained: list[Token]) -> bool:
    """Example: "includes 20% VAT". A field named `total` includes its surcharges by definition."""
    texts = [token.text for token in sentence.tokens]
    amount_fields = {name for names in sentence.terms.fields_by_number.values() for name in names}
    return (
        any(name.lower().endswith("total") and "sub" not in name.lower() for name in amount_fields)
        and all(token.text == "total" for token in sentence.tokens if token.word_class == "field")
        and ("total" in texts or (sentence.position == "comment" and len(sentence.terms.scalar_fields) < 3))
        and any(text.startswith("includ") for text in texts)
        and _has_stem(sentence.tokens, words.SURCHARGES)
        and all(following == "%" for text, following in pairwise([*texts, ""]) if text[-1].isdecimal())
        and _are_allowed(unexplained, {"number"}, words.SURCHARGES | {"include", "%"})
    )


def _is_closing_wish(sentence: Sentence, unexplained: list[Token]) -> bool:
    """Example: "Have a wonderful trip" or "Good luck with the move"."""
    text = " ".join(token.text for token in sentence.tokens)
    return words.match_wish(text) is not None and _are_allowed(unexplained, {"unknown"})


def _denies_defect(sentence: Sentence, unexplained: list[Token]) -> bool:
    """Example: "There are no errors" or "Nothing was omitted". The subject is not the source's content."""
    denial = words.search_defect_denial(" ".join(token.text for token in sentence.tokens))
    if not denial:
        return False
    allowed = set(denial[0].split()) | words.VERIFICATION_VERBS | {"double"}
    return all(allowed.issuperset(token.text.split()) for token in unexplained)


def _offers_correction(sentence: Sentence, unexplained: list[Token]) -> bool:
    """Example: "Let me know if you spot any errors". With "any", the sentence presupposes no error."""
    condition = sentence.tokens[sentence.offer_start :]
    condition_words = {word for token in condition for word in token.text.split()}
    return (
        "if" in condition_words
        and not condition_words.isdisjoint(("any", "anything"))
        and condition_words.isdisjoint((",", ":", "other", "else", "more", "further", "my"))
        and sentence.classes.isdisjoint(("field", "value", "number"))
        and bool(unexplained)
        and all(token in condition for token in unexplained)
        and _are_allowed(unexplained, stems=words.DEFECT_WORDS)
    )


def _states_list_is_exhaustive(sentence: Sentence, unexplained: list[Token]) -> bool:
    """Example: "Only three towns appear in the text". The count describes the source, not a selection."""
    counts = {token.number for token in sentence.tokens if token.number is not None}
    return (
        bool(counts)
        and counts <= sentence.terms.list_lengths
        and words.match_exhaustive_claim(" ".join(token.text for token in sentence.tokens)) is not None
        and _are_allowed(unexplained, stems=("only",))
    )


def _omits_absent_attribute(sentence: Sentence, unexplained: list[Token]) -> bool:
    """Example: "The fax is not in the text, so I left it out". An omitted attribute is in no field."""
    match = words.match_absent_attribute(" ".join(token.text for token in sentence.tokens))
    return (
        match is not None
        and not sentence.has_list
        and sentence.classes.isdisjoint(("field", "value", "number"))
        and _are_allowed(unexplained, {"unknown", "negation", "omission", "empty"})
        and not _has_stem(sentence.tokens[:2], words.SOURCE_PARTS | words.SOURCE_MEDIA | words.SURCHARGES)
    )


def _follows_example_format(sentence: Sentence, unexplained: list[Token]) -> bool:
    """Example: "I extracted it in the sample format". The example is the user's, and the data is real."""
    match = words.search_example_format(" ".join(token.text for token in sentence.tokens))
    return (
        match is not None
        and _has_stem(sentence.tokens, words.EXTRACTION_VERBS)
        and len(unexplained) == 1
        and unexplained[0].text in match[0].split()
    )


_RULES = (
    _introduces_revision,
    _concludes_with_label,
    _rejects_alternative,
    _concludes_with_value,
    _excludes_data_outside_schema,
    _reports_formatting,
    _reports_verification,
    _is_disclaimer,
    _states_list_criterion,
    _defines_field,
    _locates_value,
    _describes_total,
    _is_closing_wish,
    _denies_defect,
    _offers_correction,
    _states_list_is_exhaustive,
    _omits_absent_attribute,
    _follows_example_format,
)


def _refers_to_answer(sentence: Sentence) -> bool:
    return "speaker" in sentence.classes or not sentence.words.isdisjoint(words.ANSWER_NOUNS)


def _has_stem(tokens: list[Token], stems: Collection[str]) -> bool:
    return any(stem in stems for token in tokens for stem in get_stems(token.text))


def _are_allowed(tokens: list[Token], classes: Collection[str] = (), stems: Collection[str] = ()) -> bool:
    return all(token.word_class in classes or _has_stem([token], stems) for token in tokens)
