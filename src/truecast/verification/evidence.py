"""The evidence for each claim of a value. No model is called."""

import re
from collections import defaultdict
from datetime import date
from decimal import ROUND_HALF_UP, Decimal
from itertools import combinations, islice, product
from operator import mul

from truecast.core.evidence import Evidence, EvidenceStatus
from truecast.core.json_value import NumberLiteral, Path
from truecast.core.validation_context import ValidationContext
from truecast.localization.text import Span
from truecast.verification.alignment import align_claims
from truecast.verification.claims import Claim, split_words
from truecast.verification.grounding import find_occurrences, parse_amount, parse_temporal
from truecast.verification.source_index import SourceIndex, get_source_index
from truecast.verification.wording import is_composed

# The confidence that evidence alone gives. A value in the source may still belong to another field.
_CONFIDENCE: dict[EvidenceStatus, float] = {
    "quoted": 0.9,
    "normalized": 0.85,
    "inferred": 0.6,
    "unsupported": 0.0,
}
_MAX_OPERANDS = 8
_CENT = Decimal("0.01")
_RATE_WORDS = frozenset({"percent", "percentage", "pct", "rate", "세율", "할인율"})
_TOTAL_LABELS = "total|합계|총액|총"


def find_evidence(claims: list[Claim], context: ValidationContext) -> dict[Path, Evidence]:
    index = get_source_index(context)
    spans = align_claims(
        [(claim, find_occurrences(claim.value, context, claim.node)) for claim in claims], index
    )
    evidence, arithmetic = {}, None
    for claim in claims:
        if span := spans.get(claim.path):
            written = claim.value.text if isinstance(claim.value, NumberLiteral) else str(claim.value)
            status: EvidenceStatus = "quoted" if index.text[slice(*span)] == written else "normalized"
            evidence[claim.path] = create_evidence(status, span, index, claim)
        elif claim.policy == "inferred" or (claim.policy == "stated" and is_composed(claim, index)):
            evidence[claim.path] = Evidence("inferred")
        else:
            arithmetic = arithmetic or _Arithmetic(
                [claim for claim in claims if claim.path in spans], context
            )
            status = "inferred" if claim.policy == "stated" and arithmetic.derive(claim) else "unsupported"
            evidence[claim.path] = Evidence(status, confidence=_CONFIDENCE[status])
    return evidence


def create_evidence(status: EvidenceStatus, span: Span, index: SourceIndex, claim: Claim) -> Evidence:
    is_secret = claim.node.json_schema.get("writeOnly")  # `SecretStr` and `SecretBytes`
    text = None if is_secret else index.redacted_text[span[0] : span[1]]
    return Evidence(status, *span, index.get_page_number(span[0]), text, _CONFIDENCE[status])


class _Arithmetic:
    """The numbers that follow from the supported values of the same object."""

    def __init__(self, supported: list[Claim], context: ValidationContext) -> None:
        self._context = context
        self._siblings: dict[Path, list[Decimal]] = defaultdict(list)
        self._rates: dict[Path, list[Decimal]] = defaultdict(list)
        self._dates: dict[Path, list[date]] = defaultdict(list)
        # For each object, the numbers of each column of its lists, and the length of each list.
        self._columns: dict[Path, dict[Path, list[Decimal]]] = defaultdict(lambda: defaultdict(list))
        self._lengths: dict[Path, dict[Path, int]] = defaultdict(dict)
        for claim in supported:
            self._add(claim, parse_amount(claim.value, claim.node, context))

    def derive(self, claim: Claim) -> bool:
        """Whether the claim is a sum, difference, product, percentage or count. It is then an operand too."""
        number, parent = parse_amount(claim.value, claim.node, self._context), claim.path[:-1]
        words = split_words(claim.key)
        if number is None or not words or isinstance(claim.path[-1], int):
            return False
        # A total that the source prints must be copied, even if the source's own arithmetic is wrong.
        label = _TOTAL_LABELS if "total" in words else re.escape(" ".join(words))
        if get_source_index(self._context).has_labelled_number(label) and not _has_index(claim.path):
            return False
        sums = [sum(column, Decimal(0)) for column in self._columns[parent].values()]
        siblings, totals = self._siblings[parent][:_MAX_OPERANDS], self._sum_row_products(parent)
        operands = (sums + siblings)[:_MAX_OPERANDS]
        pairs = [*combinations(operands, 2), *product(totals, siblings)]
        results = {*sums, *totals, *(r for a, b in pairs for r in (a + b, abs(a - b), a * b))}
        for rate, base in product(self._rates[parent][:_MAX_OPERANDS], operands + totals):
            amounts = base * rate, base * (1 + rate), base * (1 - rate)
            results |= {
                *amounts,
                *(amount.quantize(_CENT, ROUND_HALF_UP) for amount in amounts if abs(amount) < 10**20),
            }
        if {"nights", "days"} & set(words):
            results |= {
                Decimal(abs((a - b).days)) for a, b in combinations(self._dates[parent][:_MAX_OPERANDS], 2)
            }
        if {"count", "num", "number", "total", "n"} & set(words):
            results |= set(map(Decimal, self._lengths[parent].values()))
        if is_derived := number in results:
            self._add(claim, number)
        return is_derived

    def _sum_row_products(self, parent: Path) -> list[Decimal]:
        """For each two columns of one list, the sum of their products, as of quantity and unit price."""
        columns = islice(self._columns[parent].items(), _MAX_OPERANDS)
        return [
            sum(map(mul, first, second, strict=True), Decimal(0))
            for (first_path, first), (second_path, second) in combinations(columns, 2)
            if first_path[0] == second_path[0] and len(first) == len(second)
        ]

    def _add(self, claim: Claim, number: Decimal | None) -> None:
        path = claim.path
        if number is not None and number.is_finite():
            self._siblings[path[:-1]].append(number)
            if _RATE_WORDS.intersection(split_words(claim.key)) and 0 < number < 100:
                self._rates[path[:-1]].append(number / 100 if number >= 1 else number)
        elif type(day := parse_temporal(claim.value)) is date:
            self._dates[path[:-1]].append(day)
        for depth, step in enumerate(path):
            if isinstance(step, int) and depth:
                owner, list_key = path[: depth - 1], path[depth - 1 : depth]
                self._lengths[owner][list_key] = max(step + 1, self._lengths[owner].get(list_key, 0))
                if number is not None:
                    column = list_key + tuple(key for key in path[depth:] if isinstance(key, str))
                    self._columns[owner][column].append(number)


def _has_index(path: Path) -> bool:
    return any(isinstance(step, int) for step in path)
