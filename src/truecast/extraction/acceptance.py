"""The acceptance rule for retries. A model that is told of an issue writes whatever passes, so:

1. Each scalar that a retry writes is a conversion of what it replaces, or is supported by the source, or is a
   judgement.
2. Each scalar that a retry replaces is kept by a conversion, or is not what the source states for its field.

An image or a PDF cannot be searched. There, every first value counts as stated and no new value as supported.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from truecast.core.errors import Issue, IssueCode
from truecast.core.json_value import JsonValue, Path, get_at_path
from truecast.core.validation_context import ValidationContext
from truecast.extraction.claim_index import ClaimIndex, is_judgement
from truecast.extraction.conversions import (
    convert_to_decimal,
    is_covered_by_parts,
    is_exact_conversion,
    is_part_of,
)
from truecast.extraction.paths import ABSENT
from truecast.extraction.request_schema import ResolvedNodes
from truecast.extraction.spellings import is_abbreviation, is_romanization_variant
from truecast.schema.graph import get_json_kind
from truecast.verification.claims import Claim
from truecast.verification.grounding import find_occurrences, parse_amount, parse_temporal

# A string that says that there is no value. Null is its exact conversion.
_is_placeholder = re.compile(
    r"(?i)\W*(?:n/?a|none|null|unknown|tb[acd]|not (?:stated|given|specified|provided|available)"
    r"|없음|미정|미상|모름|해당 ?없음)?\W*"
).fullmatch


@dataclass(frozen=True, slots=True)
class Change:
    """A subtree that a retry replaces, adds or removes. The two paths differ if a list item has moved."""

    old_path: Path | None
    new_path: Path
    old: JsonValue
    new: JsonValue
    # The code of the issue at this path, or None below a path that has an issue.
    code: IssueCode | None


class ChangeVerifier:
    """Applies the acceptance rule to `changes`, which turn the value of `before` into that of `after`."""

    def __init__(
        self,
        nodes: ResolvedNodes,
        before: ClaimIndex,
        after: ClaimIndex,
        changes: Sequence[Change],
        context: ValidationContext,
        issues: Sequence[Issue],
        has_media: bool,
    ) -> None:
        self._nodes, self._before, self._after = nodes, before, after
        self._context, self._has_media = context, has_media
        self._issue_text = " ".join(issue.message for issue in issues)
        # For each object, the scalars of its removed keys, which may have moved to other keys.
        self._removed: dict[Path, list[Claim]] = defaultdict(list)
        for change in changes:
            if change.new is ABSENT and change.old_path:
                self._removed[change.new_path[:-1]] += before.get_claims(change.old_path)

    def is_accepted(self, change: Change) -> bool:
        if change.code == "ungrounded":
            return True  # Verification raised this issue, and checks the new value again.
        old = [] if change.old_path is None else self._before.get_claims(change.old_path)
        new = [] if change.new is ABSENT else self._after.get_claims(change.new_path)
        if change.code == "sensitive":
            return all(self._is_supported(claim) or _is_redaction(old, claim) for claim in new)
        if len(old) == len(new) == 1 and not isinstance(change.new, list):
            return self._is_valid_replacement(old[0], new[0], change.code)
        origins = old + self._removed[change.new_path[:-1]]
        if not all(self._is_taken_from(origins, claim) or self._is_supported(claim) for claim in new):
            return False
        if change.old is ABSENT and change.new_path and isinstance(change.new_path[-1], int):
            return not self._is_duplicate_item(change.new_path, new)
        if change.new is ABSENT:
            new = self._after.get_claims(change.new_path[:-1]) if change.code == "unknown_key" else []
        return not any(self._is_lost(claim, new, change) for claim in old)

    def _is_valid_replacement(self, old: Claim, new: Claim, code: IssueCode | None) -> bool:
        if self._is_conversion(old, new, code):
            return True
        is_number = convert_to_decimal(old.value) is not None
        if not is_number and (is_judgement(new) or _is_enum_mapping(old, new)):
            return True
        # In a long table, each part of an impossible date is likely to occur as some other value.
        is_typed = parse_amount(new.value, new.node, self._context) is not None or (
            parse_temporal(new.value) and not self._after.borrows_digits(str(old.value), new)
        )
        if self._is_stated(old) or (is_typed and self._before.is_mostly_stated(old)):
            return self._is_misreading(old, new)
        return self._is_supported(new)

    def _is_conversion(self, old: Claim, new: Claim, code: IssueCode | None) -> bool:
        if old.value == new.value or is_exact_conversion(old.value, new, self._context, code == "ambiguous"):
            return True
        if isinstance(old.value, str) and isinstance(new.value, str):
            is_requested = new.node.choices is not None or new.value in self._issue_text
            return (
                is_abbreviation(old.value, new.value)
                or (is_requested and is_romanization_variant(old.value, new.value))
                or self._is_after_midnight(old, new)
            )
        old_number, new_number = convert_to_decimal(old.value), convert_to_decimal(new.value)
        is_fraction_field = new.node.json_schema.get("maximum") == 1 and is_judgement(new)
        return is_fraction_field and old_number is not None and new_number == old_number / 100

    def _is_after_midnight(self, old: Claim, new: Claim) -> bool:
        """Return whether `new` moves the end of a range such as `9 pm to 1 am` to the following day."""
        end, new_end = parse_temporal(old.value), parse_temporal(new.value)
        if not (isinstance(end, datetime) and new_end == end + timedelta(days=1)) or self._has_media:
            return False
        starts = [parse_temporal(claim.value) for claim in self._before.get_claims(old.path[:-1])]
        has_later_start = any(
            isinstance(start, datetime) and start.date() == end.date() and start.time() > end.time()
            for start in starts
        )
        return has_later_start and len(find_occurrences(end.date().isoformat(), self._context, None)) <= 1

    def _is_stated(self, old: Claim) -> bool:
        return self._has_media or bool(self._before.find_spans(old)) or self._before.is_derived(old)

    def _is_supported(self, new: Claim) -> bool:
        if self._after.is_located(new) or self._after.is_derived(new) or is_judgement(new):
            return True
        # Validation would fill in a default anyway, and the member of an enum is a classification.
        return new.policy == "inferred"

    def _is_misreading(self, old: Claim, new: Claim) -> bool:
        """Return whether the source shows that `new`, and not the stated `old`, belongs in this field."""
        before, after = self._before, self._after
        old_spans, new_span = before.find_spans(old), after.get_span(new)
        if new_span and any(new_span[0] <= start and end <= new_span[1] for start, end in old_spans):
            # Both were read from one passage. A number must not lose a unit that `old` has.
            return not isinstance(old.value, str) or isinstance(new.value, str)
        if self._has_media or any(before.is_labelled(old, span) for span in old_spans):
            return False
        owners = [claim for span in old_spans for claim in after.get_claims_at(span)]
        if new_span is None:
            return after.is_derived(new) and (bool(owners) or before.is_derived(old))
        has_sibling_owner = any(
            claim.path[:-1] == new.path[:-1] and claim.key != new.key and claim in before.claims.values()
            for claim in owners
        )
        is_other_passage = bool(old_spans) and not is_part_of(old.value, new, self._context)
        is_labelled = after.is_labelled(new, new_span) and not is_part_of(old.value, new, self._context)
        return is_labelled or (is_other_passage and has_sibling_owner and after.has_own_span(new))

    def _is_taken_from(self, origins: list[Claim], new: Claim) -> bool:
        return any(old.value == new.value or is_part_of(old.value, new, self._context) for old in origins)

    def _is_duplicate_item(self, item_path: Path, new: list[Claim]) -> bool:
        """Return whether an added item only repeats passages that other items of its list were taken from."""
        list_path, depth = item_path[:-1], len(item_path)
        owner_groups = [self._after.get_claims_at(self._after.get_span(claim)) for claim in new]
        is_shared = [
            any(owner.path[: depth - 1] == list_path and owner.path[:depth] != item_path for owner in owners)
            for owners in owner_groups
            if owners
        ]
        return bool(is_shared) and all(is_shared)

    def _is_lost(self, old: Claim, new: list[Claim], change: Change) -> bool:
        """Return whether `old` is data that none of `new` keeps."""
        if old.value is False or (isinstance(old.value, str) and _is_placeholder(old.value)):
            return False
        if any(self._is_conversion(old, claim, change.code) for claim in new):
            return False
        if is_covered_by_parts(old.value, new, self._context):
            return False
        if change.code == "unknown_key" and not self._has_absent_field_for(old, change):
            return False
        # A judgement is not in the source, but a retry that omits it does not revise it.
        is_omitted_judgement = change.code != "unknown_key" and old.policy == "inferred"
        return (
            old.value is True
            or is_omitted_judgement
            or self._is_stated(old)
            or self._before.is_mostly_stated(old)
        )

    def _has_absent_field_for(self, old: Claim, change: Change) -> bool:
        """Return whether the value of a removed key could be that of a field that is still empty."""
        node = self._nodes.get_node((change.old_path or ())[:-1])
        if node is None or not node.properties:
            return True
        members = get_at_path(self._after.data, change.new_path[:-1])
        kinds = {get_json_kind(change.old), get_json_kind(old.value)}
        kinds |= {"number"} if isinstance(old.value, str) and re.match(r"\W?\d", old.value) else set()
        return any(
            kinds & option.json_kinds
            for key in node.properties
            if members.get(key) in (None, "", [], {})
            for option in node.fields[key].options_and_item_options
        )


def _is_enum_mapping(old: Claim, new: Claim) -> bool:
    """Return whether `new` classifies `old`. One name, code or number is not a class of another."""
    if new.node.choices is None or not isinstance(old.value, str):
        return False
    forms = (r"[A-Z][a-z].*", r"[A-Z\d]+", r"[가-힣 ]+", r".*\d.*")
    return not any(re.fullmatch(form, old.value) and re.fullmatch(form, str(new.value)) for form in forms)


def _is_redaction(old: list[Claim], new: Claim) -> bool:
    """Return whether `new` adds no name, number or address to `old`. It may add `card` or `[CARD]`."""
    text = re.sub(r"\[[^\]]*\]|<[^>]*>|[xX]{3,}", " ", str(new.value))
    facts = re.findall(r"\S+@\S+|\d+|(?<=\w )[A-Z]\w+", text)
    return all(any(fact in str(claim.value) for claim in old) for fact in facts)
