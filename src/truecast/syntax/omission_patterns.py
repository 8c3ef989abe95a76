"""Patterns that locate omitted data, so that the items before it can be continued."""

import re

from truecast.syntax.grammar import ELLIPSIS

# A comment or an unquoted list item that replaces data. `discarded_prose` judges all other comments.
search_omission_phrase = re.compile(
    rf"""^[\s/*#(<\[!-]*+(?:{ELLIPSIS} | 생략 | (?:add|insert|put)[ ][\w ]{{1,40}}[ ]here\W*+$
        | (?:(?:기타[ ])?(?:등등?|계속) | (?:그[ ]?외|기타|외)[ ]다수 | etc | et[ ]al | more | snip
            | (?:and|plus)[ ](?:\w++[ ])?(?:more|others|rest|forth) | continued | truncated | omitted)\W*+$)
    | (?:rest|remain\w+|others?|more|additional|further|items|entries|rows|records)\b[^\n,;]{{0,40}}?
        (?:omitted|truncated|skipped|elided|not[ ]shown|left[ ]out|similarly|{ELLIPSIS}
        | here\W*+$ | follow\w*+\W*+$)
    | ^\W*+(?:and[ ]|plus[ ])?\d++[ ](?:more|others?|further)(?:[ ]\w+s)?\W*+$
    | more[ ](?:items|entries|rows|records|results)
    | for[ ]brevity | and[ ]so[ ]on | (?:continue|repeat)s?[ ](?:for|with)
    | (?:이하|나머지|이후|중간|항목)[^\n]{{0,20}}?(?:생략|동일\w*+\W*+$|계속)
    | 중략 | 후략 | 외[ ]\d+[ ]?[건개명곳]""",
    re.X | re.I,
).search

# Matches the text after a JSON Lines item that shows that the sequence continues.
match_sequence_continuation = re.compile(
    rf"[,\s]*+(?:```\s*+)?{ELLIPSIS}|\s*+(?:[,*•-]|\d++[.)])\s*+(?:```\s*+)?\Z"
).match
