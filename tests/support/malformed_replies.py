"""Texts with no answer, which a naive parser takes superlinear time to reject."""

_REPEATED_UNITS = [
    *"[{]}(\"'`\\ \n,:#<…“9",
    *(
        "/*",
        "//",
        "[]",
        "{}",
        "{{",
        "[1]",
        "[1, ",
        "[a",
        "{a",
        '{"a":',
        '{"a',
        '["',
        '{\\"',
        "```\n",
        "``` [",
    ),
    *("<think>", "</think>", "<a>", "1e999999999", "[1e999999999]", '{"a": 1}', "{a b} ", "[a](b) ", "word "),
]
_UNITS_BY_PREFIX = {
    '{"a": "': ['"', "\\", '\\"', '" "', '", ', "$", "C:\\", "\\t", "\\b", '{"', "'", '"a'],
    '{"a": ': ["9", "a ", "(", "/*", "#\n", "1,", ".", " "],
    "{": ["a", "'", ",", "// ", "a:1,", "\\n"],
    "[": ["1e999999999,", "...,", ",", "'a' ", "(", "a,", "[],", "/**/"],
    '"': ["\\", "a"],
}


def generate_malformed_replies(size: int) -> dict[str, str]:
    """Return texts of about `size` characters, keyed by a short sample of each."""
    pairs = [("", unit) for unit in _REPEATED_UNITS]
    pairs += [(prefix, unit) for prefix, units in _UNITS_BY_PREFIX.items() for unit in units]
    return {prefix + unit * 3: prefix + unit * (size // len(unit)) for prefix, unit in pairs}
