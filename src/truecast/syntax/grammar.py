"""Regex fragments of the tolerant JSON grammar, and the parsing of unquoted tokens."""

import re
from dataclasses import dataclass

from truecast.core.errors import ErrorKind
from truecast.core.json_value import JsonValue, NumberLiteral, Path, UnquotedString
from truecast.core.results import RepairKind

SPACE = r"[\s\ufeff\u200b-\u200d\u2060]"
OPENERS = ("{", "[", "｛", "［")
COMMAS = ",，、;"
# The characters that may close a string, keyed by its opening quote.
QUOTES = {
    '"': '"',
    "'": "'",
    "`": "`",
    "“": '”“"',
    "”": '”“"',
    "‘": "’‘'",
    "’": "’‘'",
    "＂": '＂"',
    "「": "」",
    "„": '“”"',
    "«": "»",
}
QUOTE = f"[{''.join(QUOTES)}]"
QUOTED_KEY = r"""(?:"(?:[^"\\\n]++|\\.)*+"|u?'(?:[^'\\\n]|\\.|'(?=\w))*+'
    |[“”„＂](?:[^“”＂"\\\n]|\\.){0,200}+[“”＂"]|[‘’][^‘’\n]{0,200}+[‘’]
    |"[^“”"\n]{0,200}+[“”](?=[:：])|`[^`\n]{0,200}+`|[「«][^」»\n]{0,200}+[」»])"""
BARE_KEY = r"(?:[\w$@](?:[\w$@.%\-]|\\_|[ ](?=\w)|/(?=\w)|[ ]?\(\w+\)){0,80}+)"
COLON = rf"{SPACE}*+[:：]"
ELLIPSIS = r"(?:\.\.\.|…|⋯|⋮|\.[ ]\.[ ]\.|···|。。。|\.\.(?=\s*+[,\]}]))"

# Repairs that determine the data are recorded at each path, up to this count. Other kinds repeat on every
# line of a reply, and are recorded only at their first occurrence.
MAX_REPAIR_RECORDS = {"inner_quote": 10, "backslash": 10, "duplicate_key": 10}

_LITERALS = {"true": True, "false": False, "null": None}
_NON_JSON_LITERALS = {"True": True, "TRUE": True, "False": False, "FALSE": False}
_NON_JSON_LITERALS |= dict.fromkeys(("None", "NULL", "Null", "undefined"))  # type: ignore[arg-type]
JSON_NUMBER = r"-?+(?:0|[1-9][0-9]*+)(?:\.[0-9]++)?+(?:[eE][+-]?+[0-9]++)?+"
_NUMBER = r"[-+−]?+(?:NaN|Infinity|(?:[0-9][0-9_]*+(?:\.[0-9]*+)?+|\.[0-9]++)(?:[eE][-+]?+[0-9]++)?+)"
ATOM = f"(?:{'|'.join(_LITERALS | _NON_JSON_LITERALS)}|{_NUMBER})"
_match_json_number = re.compile(JSON_NUMBER).fullmatch
_match_number = re.compile(rf"{_NUMBER}|[-+]?[0-9]++(?:,[0-9]++)++(?:\.[0-9]++)?").fullmatch
_match_radix_number = re.compile(r"0x[0-9a-fA-F]{1,16}|0o[0-7]{1,22}|0b[01]{1,64}").fullmatch


@dataclass
class JsonSyntaxError(Exception):
    """The reason why scanning stopped, and the offset in the text."""

    kind: ErrorKind
    message: str
    offset: int
    # The path of the affected value, if any.
    path: Path | None = None


def parse_token(token: str) -> tuple[JsonValue, RepairKind | None]:
    """Return the value of an unquoted `token`, and the kind of repair that it needs, if any."""
    if _match_json_number(token):
        return parse_json_number(token), None
    if token in _LITERALS:
        return _LITERALS[token], None
    if token in _NON_JSON_LITERALS:
        return _NON_JSON_LITERALS[token], "literal"
    if _match_number(token) or _match_radix_number(token):
        return NumberLiteral(token), "literal"
    return UnquotedString(token), "bare_value"


def parse_json_number(token: str) -> int | float | NumberLiteral:
    """Return an int or a float if it serializes back to `token`, or else a `NumberLiteral`."""
    if token.lstrip("-").isdigit():
        return int(token) if len(token) < 4000 else NumberLiteral(token)
    number = float(token)
    return number if repr(number) == token else NumberLiteral(token)
