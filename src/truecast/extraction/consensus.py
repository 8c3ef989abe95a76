"""Merges two readings of one source by the probabilities of their values. No model is called.

A small model puts a value into the first field that is plausible for it. A second reading with the fields
in reverse order makes other mistakes, so a value that only one reading has is doubtful.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from statistics import fmean

from truecast.core.json_value import JsonValue, Path
from truecast.core.results import Repair
from truecast.extraction.confidence import Fact, Reading
from truecast.extraction.paths import ABSENT, get_or_absent, set_at_path
from truecast.extraction.request_schema import ResolvedNodes
from truecast.verification.claims import Claim

# A value with a lower score is left out. A field needs both readings, and a list item one that is certain.
_MIN_FIELD_SCORE, _MIN_ITEM_SCORE = 0.5, 0.4
_UNKNOWN_PROBABILITY = 0.5


@dataclass(slots=True)
class Consensus:
    data: JsonValue
    changes: list[Repair] = field(default_factory=list)
    # For each field that lost a value, the confidence in that omission. As for a null, the doubt counts half.
    omissions: dict[Path, float] = field(default_factory=dict)


def compute_scores(readings: list[Reading]) -> dict[Fact, float]:
    """The mean probability of each fact, which is 0 in a reading that lacks it.

    The doubt in a null counts half: it is spread over all the values that the model might have invented.
    """
    scores = {}
    for fact in (fact for reading in readings for fact in reading):
        probabilities = [reading[fact].probability if fact in reading else 0.0 for reading in readings]
        known = [probability for probability in probabilities if probability is not None]
        score = fmean(known) if known else _UNKNOWN_PROBABILITY
        scores[fact] = (1 + score) / 2 if fact.value is None else score
    return scores


def merge_readings(data: JsonValue, nodes: ResolvedNodes, first: Reading, second: Reading) -> Consensus:
    """`data`, the value of `first`, with the best value of each field and the likely items of each list.

    A value that is left out becomes null. The items of a list of objects stay as they are in `first`.
    """
    scores = compute_scores([first, second])
    claims = {fact: scored.claim for fact, scored in (second | first).items()}
    best_scores: dict[object, float] = defaultdict(float)
    fields: dict[Path, list[Fact]] = defaultdict(list)
    for fact in sorted(scores, key=scores.__getitem__, reverse=True):
        if fact.value is not None and fact.field and claims[fact].path[: len(fact.field)] == fact.field:
            best_scores[fact.value] = max(best_scores[fact.value], scores[fact])
            fields[fact.field].append(fact)

    def is_kept(fact: Fact) -> bool:
        is_moved = claims[fact].policy != "inferred" and scores[fact] < best_scores[fact.value]
        min_score = _MIN_FIELD_SCORE if claims[fact].path == fact.field else _MIN_ITEM_SCORE
        return scores[fact] >= min_score and (not is_moved or (fact in first and fact in second))

    consensus = Consensus(data)
    for path, facts in fields.items():
        kept, current = list(filter(is_kept, facts)), get_or_absent(data, path)
        depths = {len(claims[fact].path) - len(path) for fact in facts}
        if depths == {1} and isinstance(current, list):
            removed = [claims[fact] for fact in facts if fact in first and fact not in kept]
            added = [claims[fact] for fact in second if fact in kept and fact not in first]
            value = _edit_list(current, removed, added)
        elif depths == {0} and _is_scalar_field(data, path):
            kept = (facts if _is_required(nodes, path) else kept)[:1]
            value = claims[kept[0]].value if kept else None
        else:
            continue
        if omitted := [scores[fact] for fact in facts if fact not in kept]:
            consensus.omissions[path] = 1 - max(omitted) / 2
        if value != current and (value is not None or current is not ABSENT):
            consensus.data = set_at_path(consensus.data, path, value)
            consensus.changes.append(Repair("changed", path, "a second reading differs"))
    return consensus


def _is_scalar_field(data: JsonValue, path: Path) -> bool:
    has_parent = isinstance(get_or_absent(data, path[:-1]), dict)
    return has_parent and not isinstance(get_or_absent(data, path), dict | list)


def _is_required(nodes: ResolvedNodes, path: Path) -> bool:
    parent, declared = nodes.get_node(path[:-1]), nodes.get_declared_node(path)
    is_nullable = declared is not None and "null" in declared.json_kinds
    return parent is not None and path[-1] in parent.required and not is_nullable


def _edit_list(items: list[JsonValue], removed: list[Claim], added: list[Claim]) -> JsonValue:
    removed_indexes = {claim.path[-1] for claim in removed}
    remaining = [item for index, item in enumerate(items) if index not in removed_indexes]
    return remaining + [claim.value for claim in added]
