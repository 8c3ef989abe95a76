"""Patterns that scan a regular object member or list item in one match.

The groups of a match, in order: the preceding comma, a comment line, the key, the start of the value, a
double-quoted string, a single-quoted string, an integer, another token, an opener, and a closer.
"""

import re

from truecast.syntax.grammar import JSON_NUMBER


def _compile_pattern(key: str, after_string: str, after_token: str) -> re.Pattern[str]:
    return re.compile(
        rf"""[ \n\r\t]*+(,)?+[ \n\r\t]*+(?:(//[^\n]*+)\n[ \n\r\t]*+)?+
        (?: {key} ()
            (?: "([^"\\\x00-\x1f]*+(?:\\.[^"\\\x00-\x1f]*+)*+)"(?=[ \n\r\t]*+{after_string})
              | '([^'\\\x00-\x1f]*+(?:\\.[^'\\\x00-\x1f]*+)*+)'(?=[ \n\r\t]*+{after_string})
              | (?:(-?[1-9][0-9]{{0,17}}+|0)|({JSON_NUMBER}|[A-Za-z]++))(?=[ \n\r\t]*+{after_token})
              | (\[|\{{(?=\s*+[^{{])) )
          | ([}}\]]) )""",
        re.VERBOSE,
    )


_KEY = r"""("[^"\\\x00-\x1f]*+"|'[^'\\\x00-\x1f]*+'|\w++)[ ]*+:[ \n\r\t]*+"""
match_member = _compile_pattern(_KEY, r"""(?:\}|,[ \n\r\t]*+(?:["'}]|//|\w++:))""", r"(?:\}|,\D)").match
match_item = _compile_pattern("()", r"[,\]]", r"[,\]]").match
