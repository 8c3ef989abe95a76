"""Detects a list such as `[1,200, 3,400]`, which is valid JSON but may hold two numbers instead of four.

A list has both readings if some of its commas are followed by whitespace, and each of the others could be a
thousands separator.
"""

import re

from pydantic_core import SchemaValidator, core_schema

_SPACE = r"[ \n\r\t]"
_GROUPED = r"-?[1-9][0-9]{0,2}(?:,[0-9]{3})+(?:\.[0-9]+)?"
_NUMBER = rf"(?:{_GROUPED}|-?[0-9.]+)"
_PREVIOUS, _NEXT = rf"(?:{_NUMBER},{_SPACE}+)", rf"(?:,{_SPACE}+{_NUMBER})"
_replace_strings = re.compile(r""""(?:[^"\\]++|\\.)*+"|'(?:[^'\\\n]++|\\.)*+'""").sub

# It also matches inside a string. Pydantic's regex engine is linear, and many times faster than `re`.
may_split_number = SchemaValidator(
    core_schema.str_schema(
        pattern=rf"\[{_SPACE}*(?:{_PREVIOUS}+{_GROUPED}{_NEXT}*|{_GROUPED}{_NEXT}+),?{_SPACE}*\]"
    )
).isinstance_python


def has_split_number(json_text: str) -> bool:
    return may_split_number(json_text) and may_split_number(_replace_strings('""', json_text))
