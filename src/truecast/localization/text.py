"""The error type, text normalization and lookup-table builders that the localized parsers share."""

import re
import unicodedata

type Span = tuple[int, int]

MAX_TEXT_LENGTH = 200
_PUNCTUATION_TO_ASCII = str.maketrans(
    "−‐‑‒–—‘’ʼ“”〜∼", "------'''\"\"~~", "\u00ad\u200b\u200e\u200f\u2060\ufeff"
)
_INEXACT_PATTERN = (
    r"[~≈<>≤≥±]|\d\s*\+$|^(?:약|대략|최소|최대|거의|수[십백천만억]|몇)|이상|이하|미만|초과|이내|내외|안팎|정도|가량|남짓|쯤|무렵|즈음"
    r"|[\d십백천만억]여|\b(?:about|around|approx|approximately|roughly|nearly|almost|circa|over|under|least"
    r"|most|more|less|up to|between|within|few|several|some|sometime|or)\b"
)


class ConversionError(ValueError):
    """Raised for text with no valid interpretation or, if `ambiguous`, several. Never quotes the text."""

    def __init__(self, message: str, *, ambiguous: bool = False) -> None:
        super().__init__(message)
        self.ambiguous = ambiguous


def normalize_unicode(text: str) -> str:
    """Return `text` in NFKC, except for `²`, `½` and similar: NFKC would convert `5²` to `52`."""
    if text.isascii():
        return text
    characters = (
        char if unicodedata.category(char) == "No" else unicodedata.normalize("NFKC", char) for char in text
    )
    return unicodedata.normalize("NFC", "".join(characters)).translate(_PUNCTUATION_TO_ASCII)


def normalize_phrase(text: str, expected_type: str) -> str:
    """Normalize Unicode and whitespace. Raise ConversionError if `text` exceeds MAX_TEXT_LENGTH."""
    if len(text) > MAX_TEXT_LENGTH:
        raise ConversionError(f"expected {expected_type}, found more than {MAX_TEXT_LENGTH} characters")
    return " ".join(normalize_unicode(text).split())


def is_inexact(text: str) -> bool:
    """Return whether `text` contains a marker of a range, a bound or an estimate."""
    return re.search(_INEXACT_PATTERN, text.lower()) is not None


def build_lookup[T](spellings: dict[T, str]) -> dict[str, T]:
    """Map each space-separated spelling to its key. `_` represents a space within a spelling."""
    return {word.replace("_", " "): key for key, words in spellings.items() for word in words.split()}


def build_numbered_lookup(spellings: str, start: int) -> dict[str, int]:
    """Map `|`-separated groups of spellings to consecutive integers from `start`."""
    return build_lookup(dict(enumerate(spellings.split("|"), start)))


def apply_rewrites(text: str, rewrites: dict[str, str]) -> str:
    for pattern, replacement in rewrites.items():
        text = re.sub(pattern, replacement, text, flags=re.I)
    return text


def build_alternation[T](*groups: dict[str, T] | list[str]) -> str:
    """Return a regular expression that matches any word in `groups`, longest first."""
    words = sorted((word for group in groups for word in group), key=len, reverse=True)
    return "(?:" + "|".join(map(re.escape, words)) + ")"
