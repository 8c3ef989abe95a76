"""A complete reply: its candidates, and the text around them."""

import re

from truecast.core.errors import Issue, ReplyError
from truecast.core.limits import Limits
from truecast.core.results import RepairKind
from truecast.syntax.candidates import Candidate, find_candidates
from truecast.syntax.grammar import JsonSyntaxError
from truecast.syntax.locations import add_locations, get_location

_match_fence_only = re.compile(r"\s*+(?:[`~]{3,}+\w*+\s*+)?\0\s*+(?:[`~]{3,}+\s*+)?").fullmatch


class ReplyText:
    def __init__(self, text: str, limits: Limits) -> None:
        self.text = text
        self.limits = limits
        self.containers: list[Candidate] = []
        self._reasoning_spans: list[tuple[int, int]] = []

    def find_containers(self) -> list[Candidate]:
        """Return every object and list outside reasoning blocks. Raises `JsonSyntaxError`."""
        search = find_candidates(self.text, self.limits)
        self._reasoning_spans = search.reasoning_spans
        self.containers = search.candidates
        return search.candidates

    def mask_reasoning(self) -> str:
        return mask_spans(self.text, self._reasoning_spans) if self._reasoning_spans else self.text

    def get_surrounding_repairs(self, candidate: Candidate) -> list[RepairKind]:
        """Return the kinds of repair that discard all text except `candidate`."""
        if candidate.end - candidate.start == len(self.text) and not self._reasoning_spans:
            return []
        visible_text = self.mask_reasoning()
        outside = f"{visible_text[: candidate.start]}\0{visible_text[candidate.end :]}"
        kinds: dict[RepairKind, object] = {
            "reasoning": self._reasoning_spans,
            "fence": "```" in outside or "~~~" in outside,
            "prose": not _match_fence_only(outside),
        }
        return [kind for kind, applies in kinds.items() if applies]

    def create_error(self, error: JsonSyntaxError) -> ReplyError:
        if error.kind == "no_value":
            return ReplyError(error.kind, error.message)
        if error.path is None:
            location = get_location(self.text, error.offset)
            message = f"{error.message} (line {location.line}, column {location.column})"
            return ReplyError(error.kind, message, place=location)
        issues = add_locations(
            [Issue(error.path, error.message, "ambiguous")], self.text, error.offset, self.limits.depth
        )
        return ReplyError(error.kind, "a key has two values", issues, place=issues[0].place)


def mask_spans(text: str, spans: list[tuple[int, int]]) -> str:
    """Replace `spans` of `text` with spaces, which preserves offsets."""
    segments, pos = [], 0
    for start, end in spans:
        segments += [text[pos:start], " " * (end - start)]
        pos = end
    return "".join([*segments, text[pos:]])
