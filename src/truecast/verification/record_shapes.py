"""The shape of the lines that a list's items were taken from, learned without keywords.

A line is reduced to a signature with one character per token: `w` for a word, `c` for a code such as
`A-100`, `n` for an integer or a date, `d` for a decimal number, and punctuation as itself.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

from truecast.localization.text import Span

# A line, and the spans of one item's values in it.
type Sample = tuple[str, list[Span]]

_NUMBER = r"[-+−(]?[$€£¥₩]?-?\d+(?:[-/.:{comma}]\d+)*(?:%|[^\W\d_]{{1,3}}(?![^\W_]))?\)?"
_TOKEN = rf"({_NUMBER})|([^\W\d]\w*(?:[-'./]\w+)*)|[^\s\"$€£¥₩]|\t"
# By whether a comma separates columns, rather than the digits of one number.
_TOKEN_PATTERNS = {is_csv: re.compile(_TOKEN.format(comma="" if is_csv else ",")) for is_csv in (True, False)}
_has_column_comma = re.compile(r"[^\W\d],\S|\S,[^\W\d]").search
_is_decimal = re.compile(r"\D*\d[\d,.]*[.,]\d\d?\D*").fullmatch
_has_digit = re.compile(r"\d").search
_find_words = re.compile(r"[^\W\d_]+").findall
_TO_COARSE = str.maketrans("dc", "nw")
_MAX_LINE_LENGTH = 2000
_MAX_SHAPES = 4
# The share of the samples that one shape needs, and that all shapes need together.
_MIN_SHAPE_SHARE, _MIN_TOTAL_SHARE = 0.1, 0.6
# A line with more words that are neither values nor labels is prose, however many numbers it has.
_MAX_OTHER_WORDS = 8


@dataclass(frozen=True, slots=True)
class _Shape:
    # The tokens before the first word and after the last, and the longest sequence of numbers.
    head: str
    tail: str
    core: str
    # The least number of times that each token occurs.
    min_counts: dict[str, int]
    # The words that every line has beside its values.
    labels: frozenset[str]
    # Whether a total or a heading is unlikely to have this shape.
    is_distinctive: bool

    def matches(self, line: str, coarse: str) -> bool:
        return (
            coarse.startswith(self.head)
            and coarse.endswith(self.tail)
            and self.core in coarse
            and all(coarse.count(token) >= count for token, count in self.min_counts.items())
            and (not self.labels or self.labels.issubset(_find_words(line)))
        )


class RecordMatcher:
    """Recognizes the lines that resemble `samples`. It has no shapes if the samples are prose."""

    def __init__(self, samples: Sequence[Sample], *, allows_variants: bool) -> None:
        samples = [sample for sample in samples if len(sample[0]) <= _MAX_LINE_LENGTH]
        lines = [line for line, _ in samples]
        is_csv = 2 * sum(bool(_has_column_comma(line)) for line in lines) > len(lines)
        self._pattern = _TOKEN_PATTERNS[is_csv]
        self._delimiters = "|\t;," if is_csv else "|\t;"
        self._signatures = set(map(self._compute_signature, lines))
        self._max_length = max(map(len, lines), default=0)
        self._has_decimals = all("d" in signature for signature in self._signatures)
        self._is_capitalized = all(map(_is_capitalized, lines)) and not any(map(_has_digit, lines))
        self.has_digits = all(map(_has_digit, lines))
        self.shapes = self._learn_shapes(samples, _MAX_SHAPES if allows_variants else 1)
        # Without numbers or labels, a table's header has the shape of its rows.
        self.matches_headers = not (self.has_digits or any(shape.labels for shape in self.shapes))

    def match_line(self, line: str) -> bool | None:
        """Return None if `line` has none of the shapes, or else whether the match is distinctive."""
        if len(line) > 3 * self._max_length + 60:
            return None
        signature = self._compute_signature(line)
        coarse = signature.translate(_TO_COARSE)
        if not (shapes := [shape for shape in self.shapes if shape.matches(line, coarse)]):
            return None
        if any(shape.is_distinctive for shape in shapes):
            return True
        if signature in self._signatures and ("c" in signature or coarse.count("n") > 1):
            return True
        is_similar = len(line) <= 2 * self._max_length + 10 and ("d" in signature or not self._has_decimals)
        return False if is_similar and (_is_capitalized(line) or not self._is_capitalized) else None

    def has_known_signature(self, line: str) -> bool:
        return self._compute_signature(line) in self._signatures

    def find_numbers(self, line: str) -> list[str]:
        return [number for number, _ in self._pattern.findall(line) if number]

    def _compute_signature(self, line: str) -> str:
        tokens = [""]
        for match in self._pattern.finditer(line):
            if match[1]:
                tokens.append("d" if _is_decimal(match[1]) else "n")
            elif not match[2]:
                tokens.append(match[0])
            elif _has_digit(match[2]):
                tokens.append("c")
            elif tokens[-1] != "w":
                tokens.append("w")
        return "".join(tokens)

    def _learn_shapes(self, samples: Sequence[Sample], max_count: int) -> list[_Shape]:
        groups: dict[tuple[str, str, str], list[tuple[Sample, str]]] = defaultdict(list)
        for line, spans in samples:
            # The numbers inside a text value say nothing about the next record.
            texts = [span for span in spans if self._is_text(line[slice(*span)])]
            coarse = self._compute_signature(_replace_spans(line, texts, " w ")).translate(_TO_COARSE)
            outline = "", "", ""
            if not self._is_delimited(coarse):
                head, *_, tail = coarse.split("w") if "w" in coarse else (coarse, "")
                outline = head, tail, max(re.findall("n{2,}", coarse), key=len, default="")
            groups[outline].append(((line, spans), coarse))
        shapes, sample_count = [], 0
        for outline, group in sorted(groups.items(), key=lambda entry: -len(entry[1]))[:max_count]:
            if len(group) >= _MIN_SHAPE_SHARE * len(samples) and (shape := self._build_shape(outline, group)):
                shapes.append(shape)
                sample_count += len(group)
        return shapes if sample_count >= _MIN_TOTAL_SHARE * len(samples) else []

    def _build_shape(self, outline: tuple[str, str, str], group: list[tuple[Sample, str]]) -> _Shape | None:
        head, tail, core = outline
        counts = {token: min(coarse.count(token) for _, coarse in group) for token in "n" + self._delimiters}
        counts["w"] = int(all("w" in coarse for _, coarse in group))
        counts = {token: count for token, count in counts.items() if count}
        other_words = [_find_words(_replace_spans(line, spans, " ")) for (line, spans), _ in group]
        labels = frozenset(other_words[0]).intersection(*other_words) if len(group) > 1 else frozenset()
        other_count = median(sum(word not in labels for word in words) for words in other_words)
        has_columns = bool(core) or (head + tail).count("n") > 1
        if all(self._is_delimited(coarse) for _, coarse in group) or (
            has_columns and other_count <= _MAX_OTHER_WORDS
        ):
            return _Shape(head, tail, core, counts, frozenset(), is_distinctive=True)
        word_count = median(len(line.split()) for (line, _), _ in group)
        if len(group) < 2 or 3 * other_count > word_count:
            return None
        return _Shape(head, tail, core, counts, labels, bool(labels) or counts.get("n", 0) > 1)

    def _is_delimited(self, coarse: str) -> bool:
        return any(coarse.count(delimiter) > 1 for delimiter in self._delimiters)

    def _is_text(self, value: str) -> bool:
        return any(word for _, word in self._pattern.findall(value))


def _is_capitalized(line: str) -> bool:
    """Whether most words start with a capital letter, as in a name and unlike in a sentence."""
    words = _find_words(line)
    return 2 * sum(word[0].isupper() for word in words) >= len(words)


def _replace_spans(line: str, spans: list[Span], replacement: str) -> str:
    pieces, position = [], 0
    for start, end in sorted(spans):
        pieces.append(line[position:start])
        position = max(position, end)
    return replacement.join([*pieces, line[position:]])
