"""The scalars of one version of a value, with what the source says about each."""

import re
from collections import defaultdict
from functools import cached_property

from truecast.coercion.result import CoercionResult
from truecast.core.json_value import JsonValue, Path, iter_paths
from truecast.core.validation_context import ValidationContext
from truecast.extraction.conversions import convert_to_decimal, is_article
from truecast.extraction.paths import get_or_absent
from truecast.localization.text import Span
from truecast.schema.graph import SchemaNode, build_schema_graph
from truecast.verification.claims import Claim, collect_claims, split_words
from truecast.verification.evidence import find_evidence
from truecast.verification.grounding import find_occurrences, parse_temporal
from truecast.verification.source_index import get_source_index

_LABEL_WINDOW = 60
_QUANTITY_LABELS = ("qty", "quantity", "수량")


class ClaimIndex:
    def __init__(self, root_node: SchemaNode | None, data: JsonValue, context: ValidationContext) -> None:
        self.data = data
        self._context = context
        claims = collect_claims(CoercionResult(data, root_node=root_node))
        self.claims = {claim.path: claim for claim in claims if claim.value not in (None, "")}
        self._evidence = find_evidence(list(self.claims.values()), context)

    def get_claims(self, path: Path) -> list[Claim]:
        """Return the non-empty scalars at or below `path`."""
        paths = (inner_path for inner_path, _ in iter_paths(get_or_absent(self.data, path), path))
        return [self.claims[inner_path] for inner_path in paths if inner_path in self.claims]

    def get_span(self, claim: Claim) -> Span | None:
        evidence = self._evidence[claim.path]
        return None if evidence.start is None or evidence.end is None else (evidence.start, evidence.end)

    def is_located(self, claim: Claim) -> bool:
        """Return whether the source states `claim`. An article states 1 only as the quantity of a sibling."""
        if (span := self.get_span(claim)) is None:
            return False
        if isinstance(claim.value, str) or not is_article(get_source_index(self._context).text[slice(*span)]):
            return True
        sibling_spans = filter(None, map(self.get_span, self.get_claims(claim.path[:-1])))
        is_quantity = not {*_QUANTITY_LABELS, "count"}.isdisjoint(split_words(claim.key))
        return is_quantity and any(start == span[1] + 1 for start, _ in sibling_spans)

    def get_claims_at(self, span: Span | None) -> list[Claim]:
        """Return the claims that were taken from `span`."""
        return self._claims_by_span.get(span, []) if span else []

    def has_own_span(self, claim: Claim) -> bool:
        return len(self.get_claims_at(self.get_span(claim))) == 1

    def is_derived(self, claim: Claim) -> bool:
        """Return whether `claim` follows from the source by arithmetic or as a paraphrase."""
        return claim.policy != "inferred" and self._evidence[claim.path].status == "inferred"

    def find_spans(self, claim: Claim) -> list[Span]:
        """Return where the source states `claim`, even in a unit or type that its field does not have."""
        if span := self.get_span(claim):
            return [span]
        if find_occurrences(claim.value, self._context, claim.node):
            return []  # Alignment found it only in other rows of a table.
        number = convert_to_decimal(claim.value)
        return find_occurrences(claim.value if number is None else number, self._context, None)

    def is_mostly_stated(self, claim: Claim) -> bool:
        """Return whether the source has all numbers of a phrase or, if it has none, most of its words."""
        if not isinstance(claim.value, str) or parse_temporal(claim.value):
            return False
        if digit_groups := _find_digit_groups(claim.value):
            return digit_groups <= self._source_digit_groups
        words = re.findall(r"\w+", claim.value)
        return 2 * sum(bool(find_occurrences(word, self._context, None)) for word in words) > len(words)

    def borrows_digits(self, text: str, claim: Claim) -> bool:
        """Return whether each number of `text` that `claim` lacks occurs only in other claims' passages."""
        borrowed = _find_digit_groups(text) - _find_digit_groups(str(claim.value))
        return (
            bool(borrowed) and self.has_own_span(claim) and borrowed.isdisjoint(self._unclaimed_digit_groups)
        )

    def is_labelled(self, claim: Claim, span: Span) -> bool:
        """Return whether the name of the field starts a clause and directly precedes `span`."""
        name = "[ _-]?".join(map(re.escape, split_words(claim.key)))
        label = "|".join(_QUANTITY_LABELS) if name in _QUANTITY_LABELS else name
        prefix = get_source_index(self._context).lowercase[max(0, span[0] - _LABEL_WINDOW) : span[0]]
        pattern = rf"(?:^|[\n.,;(|{{\d])[ \"]*(?:the )?(?:{label})(?:[은는]| is)?[ :=\"$€£¥₩]*\Z"
        return bool(name and re.search(pattern, prefix))

    @cached_property
    def _source_digit_groups(self) -> set[str]:
        return _find_digit_groups(self._context.source or "")

    @cached_property
    def _unclaimed_digit_groups(self) -> set[str]:
        characters = list(self._context.source or "")
        for start, end in filter(None, self._claims_by_span):
            characters[start:end] = " " * (end - start)
        return _find_digit_groups("".join(characters))

    @cached_property
    def _claims_by_span(self) -> dict[Span | None, list[Claim]]:
        claims = defaultdict(list)
        for claim in self.claims.values():
            claims[self.get_span(claim)].append(claim)
        return claims


def _find_digit_groups(text: str) -> set[str]:
    return {digits.replace(",", "").lstrip("0") for digits in re.findall(r"\d+(?:,\d{3}(?!\d))*", text)}


class ConvertedSpans(dict[tuple[Path, str], Span]):
    """For each string that a retry respelled, by its path and value: the span of the first spelling."""


def get_converted_spans(context: ValidationContext) -> ConvertedSpans:
    spans: ConvertedSpans = context.derived.setdefault(ConvertedSpans, ConvertedSpans())
    return spans


def is_judgement(claim: Claim) -> bool:
    """Return whether the field of `claim` asks for a judgement.

    The policy of an enum member or a default is always `inferred`, so such a field is classified by its name.
    """
    node = claim.node
    if isinstance(claim.value, bool):
        return True
    if node.choices is None and claim.value != node.json_schema.get("default"):
        return claim.policy == "inferred"
    string_schema = {
        key: value
        for key, value in node.json_schema.items()
        if key.startswith(("x-", "title", "description"))
    }
    root_node = build_schema_graph({"type": "object", "properties": {claim.key: string_schema}})
    return collect_claims(CoercionResult({claim.key: "text"}, root_node=root_node))[0].policy == "inferred"
