r"""Decodes the backslashes in a string.

`"\frac"` and `"C:\new"` are valid JSON that loses data. Each backslash is therefore classified by its
context. Without evidence of LaTeX, a path or a regex, it has its JSON meaning.

Invariant: on valid JSON, `unescape_string` differs from a JSON parser only if `may_lose_backslash` is true.
"""

import re
from json.decoder import scanstring  # type: ignore[attr-defined]

# Each of these patterns matches just after a backslash.
# LaTeX that no control character followed by ordinary text would spell, and a regex's word boundary.
_LATEX_COMMAND = r"""
    b(?:\w\w|[(\[]) | (?<=[\w)\]+*?}]\\)(?<!\\[bfnrt]\\)b(?!\w) | [bfr][a-z]++\{ | text\{
    | (?: f(?:rac|orall|lat|rown) | r(?:ight[a-z]*|ho|angle|ceil|floor|[vV]ert|brace|m)
        | t(?:imes|heta|frac|binom|ilde|riangle[a-z]*|herefore|anh|hinspace|iny
             |ext(?:bf|it|rm|tt|sf|style|color|width|degree|normal|su[a-z]+script))
        | n(?:abla|otin|leq|geq|ewcommand|onumber|oindent|subseteq|[ew]arrow)
      )(?![a-z])
    | (?<![^\W\d_]{2}\\)(?<![.:;!?]\\)(?<!\\[nrt]\\)(?:tau|n(?:eq|mid|exists|parallel))(?![a-z]|\\[nt])
    | (?<![^ =("]\\)(?:t(?:o|op|an)|n(?:e|eg|u))(?=[(^_"]|[ ](?![a-z]{2})|\Z)
"""
# These can also be a control character and a short word, so they apply only in mathematical text.
_SHORT_LATEX_COMMAND = r"""(?:t(?:o|an|au|op|ext|ag)|n(?:e|u|i|eg|eq|ot|ewline|mid|exists|parallel)
    |[bfr][a-z]+)(?![A-Za-z]|\.[a-z])"""
_PATH_WORD = r"""(?:new|notes?|node|net|nas|nginx|npm|te?mp|templates?|tests?|tools?|tables?|tasks?|tax|team
    |todo|trash|files?|final|fonts|reports?|readme|results?|release|resources|raw|run)(?![a-z])"""
_EXTENSION = r"[a-z0-9_\\-]{0,200}+\.[A-Za-z]\w{1,4}(?![\w(])"
_FILE_NAME = rf"(?<=[\w.]\\){_PATH_WORD}{_EXTENSION}"
_DIRECTORY_NAME = rf"[bfr][a-z] | {_PATH_WORD} | [nt]{_EXTENSION}"
# A whole string that is equally plausible as `DOMAIN\user` or a relative path, and as two separated words.
_AMBIGUOUS_STRING = rf"""(?: [A-Z][A-Z0-9-]{{1,14}}+(?<=[A-Z0-9]{{2}})\\[nrt]
    | [\w.-]++\\(?:f|(?={_PATH_WORD})r) )[a-z][\w.-]*+"""

_search_possible_literal = re.compile(
    rf"""\\(?=b|[fnrt][a-z])(?<![^\\]\\\\)
    (?: {_LATEX_COMMAND} | {_SHORT_LATEX_COMMAND} | {_FILE_NAME} | {_PATH_WORD}
        | (?<=\b[A-Za-z]:\\)(?:{_DIRECTORY_NAME}) | (?<="[A-Z]:\\)
        | (?<=[A-Z0-9]{{2}}\\)[nt][a-z][\w.-]*+" )""",
    re.X,
).search
_match_ambiguous_string = re.compile(_AMBIGUOUS_STRING, re.X).fullmatch
_match_literal = re.compile(f"{_LATEX_COMMAND} | {_FILE_NAME}", re.X).match
_match_short_command = re.compile(_SHORT_LATEX_COMMAND, re.X).match

_ESCAPE = re.compile(
    r"""\\(?: u(?P<high>[dD][89abAB][0-9a-fA-F]{2})\\u(?P<low>[dD][c-fC-F][0-9a-fA-F]{2})
        | (?P<code>u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|U000[0-9a-fA-F]{5}|u\{[0-9a-fA-F]{1,5}\})
        | (?P<char>.) )""",
    re.X | re.S,
)
_JSON_ESCAPES = {'"': '"', "\\": "\\", "/": "/", "b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t"}
_NON_JSON_ESCAPES = {"'": "'", "`": "`", "\n": "", "0": "\0", "v": "\v", "a": "\a"}
_MARKDOWN_ESCAPES = frozenset("_*$#&!~@<>-“”‘’")

_find_path_roots = re.compile(
    rf"""(?<![A-Za-z0-9])(?:[C-PR-Zc-e]:|%[A-Z]+%)(?=\\(?:[^\\bfnrt"/u]|u(?![0-9a-f]{{4}})|{_DIRECTORY_NAME}))
    | \A[C-PR-Z]:(?=\\[nt][a-z][^\s:]*+\Z) | \A\.\.?(?=\\{_PATH_WORD})""",
    re.X,
).finditer
# A path ends at a file name, at punctuation, or at a `\n` that no lower-case name follows.
_match_path_segments = re.compile(
    r"(?:\\(?!\"|[nrt](?![a-z0-9_]))[^\\:*?\"<>|,;.\n]*+(?:\.[^\\\s]*+(?=\\[^n]))?)++"
).match
_match_unc_path = re.compile(rf"\\\\[\w.$-]+\\(?:[^\\bfnrt\"/u]|{_PATH_WORD})", re.X).match
_find_formulas = re.compile(r"(?<!\\)\$(?!\d[\d,.]*+(?:\s|\\n))[^$]{1,200}\$(?!\d)").finditer
_search_regex_syntax = re.compile(r"(?<!\\)[\^\[{$|+]").search
_search_word_separator = re.compile(r"\s|\\[A-Za-z]{3,}+\{|\\n(?![a-z\\\]])").search
_search_latex_environment = re.compile(r"(?<!\\)\\begin\{").search


def may_lose_backslash(text: str) -> bool:
    """Whether a JSON parser might decode a backslash of LaTeX, a path or a regex in `text` as an escape."""
    return "\\" in text and _search_possible_literal(text) is not None


def has_ambiguous_escape(raw: str) -> bool:
    """Whether the only backslash of `raw`, the text between a string's quotes, has two plausible meanings."""
    return _match_ambiguous_string(raw) is not None


def unescape_string(raw: str) -> tuple[str, bool]:
    """Decode `raw`, the text between a string's quotes. Also return whether JSON decodes it differently."""
    json_value = _decode_json_string(raw)
    if json_value is not None and not _search_possible_literal(f' "{raw}"'):
        return json_value, False
    text = raw if _match_unc_path(raw) else _decode_with_literal_backslashes(raw)
    return text, text != json_value


def _decode_json_string(raw: str) -> str | None:
    try:
        text, end = scanstring(raw + '"', 0, False)
    except ValueError:
        return None
    return text if end > len(raw) else None


def _decode_with_literal_backslashes(raw: str) -> str:
    literal_offsets = _find_path_backslashes(raw) | _find_formula_backslashes(raw)
    literal_offsets.update(
        escape.start() for escape in _ESCAPE.finditer(raw) if _is_literal_backslash(raw, escape)
    )
    # One literal backslash shows that the model did not escape them, so ambiguous ones are literal too.
    is_one_token = bool(literal_offsets) and not _search_word_separator(raw)
    keeps_markdown_escapes = bool(literal_offsets or _search_regex_syntax(raw))
    has_latex_environment = bool(literal_offsets and _search_latex_environment(raw))

    def decode_escape(escape: re.Match[str]) -> str:
        char, char_offset = escape["char"], escape.start() + 1
        if escape["high"]:
            return chr(0x10000 + (int(escape["high"], 16) - 0xD800 << 10) + int(escape["low"], 16) - 0xDC00)
        if char == "\\":
            return (
                escape[0]
                if has_latex_environment and not raw[char_offset + 1 : char_offset + 2].isalpha()
                else char
            )
        if escape.start() in literal_offsets or (literal_offsets and raw[char_offset] == "x"):
            return escape[0]
        if char is None:
            return chr(int(escape["code"].strip("uUx{}"), 16))
        if char in "bfnrt" and (is_one_token or (literal_offsets and _match_short_command(raw, char_offset))):
            return escape[0]
        if char in _MARKDOWN_ESCAPES or char in "0va":
            return escape[0] if keeps_markdown_escapes else _NON_JSON_ESCAPES.get(char, char)
        return _JSON_ESCAPES.get(char) or _NON_JSON_ESCAPES[char]

    return _ESCAPE.sub(decode_escape, raw)


def _is_literal_backslash(raw: str, escape: re.Match[str]) -> bool:
    char, char_offset = escape["char"], escape.start() + 1
    if char is None:
        return escape["code"] == "x64"  # A directory name, not an escaped `d`.
    if char in _MARKDOWN_ESCAPES:
        return False
    if char in "0va":
        return raw[char_offset + 1 : char_offset + 2].isalnum()
    if char in "bfnrt":
        return _match_literal(raw, char_offset) is not None
    return char not in _JSON_ESCAPES and char not in _NON_JSON_ESCAPES


def _find_path_backslashes(raw: str) -> set[int]:
    """Return the offsets of the backslashes in Windows paths."""
    paths = (_match_path_segments(raw, root.end()) for root in _find_path_roots(raw))
    return {offset for path in paths if path for offset in range(*path.span()) if raw[offset] == "\\"}


def _find_formula_backslashes(raw: str) -> set[int]:
    """Return the offsets of the LaTeX commands between dollar signs."""
    escapes = (escape for formula in _find_formulas(raw) for escape in _ESCAPE.finditer(raw, *formula.span()))
    return {escape.start() for escape in escapes if _match_short_command(raw, escape.start() + 1)}
