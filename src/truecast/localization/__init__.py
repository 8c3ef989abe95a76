"""Parsers for localized numbers, monetary amounts, dates and times, in English and Korean.

Every parser is a pure function that consumes its entire input or raises `ConversionError`. Ambiguous input is
rejected. Patterns are compiled, and locale data is loaded, on first use.
"""

from truecast.localization.text import ConversionError

__all__ = ["ConversionError"]
