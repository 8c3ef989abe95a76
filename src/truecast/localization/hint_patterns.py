"""The grammar of field descriptions that `field_hints.py` applies. Use the patterns with re.IGNORECASE."""

NUMBER = r"\d+(?:[.,]\d+)*"
TOKEN = r"[a-z]{1,3}\$|%p?|°?[a-zμΩ]+(?:[23²³](?!\d))?(?:/[a-z]+[23²³]?)*|[가-힣]+|\d+|\S"
CLAUSE_SEPARATOR = r"[,;:\n]|[.!?](?: |$)| - "
PARENTHETICAL = r"[(\[]([^()\[\]]*)[)\]]"
NEUTRAL_PUNCTUATION = frozenset("-'\"`/&#+.!?=>→·")

EXAMPLE = (
    r"(?:\be\.?g\b\.?|\bfor (?:example|instance)\b|\bexamples?:|\bsuch as\b|\blike(?= \W?\d)"
    r"|예시? ?[:)]|예를 들어)((?:[^;().]|\.(?! |$))*)"
)
# The multiplier of a single example, as in `e.g. $5M`, is not the scale of the field.
EXAMPLE_MULTIPLIER = r"(?<=\d) ?(?:[십백천만억조]+|(?:[mb]illion|thousand|[kmb]|bn)\b)"
RANGE = (
    rf"(?:\bon a )?(?:\bscale (?:of )?)?(?:between |from )?-?{NUMBER}%? ?(?:-|~|to|and|에서|부터) ?"
    rf"(?P<maximum>{NUMBER})(?: scale)?"
    rf"|(?:[<>]=?|[≤≥]|\b(?:at (?:least|most)|(?:greater|less|more) than|up to|out of|m(?:in|ax)(?:imum)?)) ?"
    rf"(?P<limit>{NUMBER})"
    rf"|(?P<korean_limit>{NUMBER}) ?(?:이상|이하|미만|초과|점 만점|or (?:more|less|greater))"
)
_PERIOD = r"(?:day|week|month|quarter|year)s?"
CALENDAR_PERIOD = rf"{_PERIOD}|일|주|월|년"
# The `kg` of a price per kg is not the unit of the field.
DENOMINATOR = (
    r"(?:(?<!miles )(?<!meters )(?<!km )\bper (?!cent\b|mille|hundred|thousand|million)"
    r"|(?:(?<=[$€£¥₩원])|(?-i:(?<=[A-Z]{3})))/)(?:\d+ ?)?(?P<noun>[a-z]+|[가-힣]+)"
    r"|(?<!\S)\d*(?P<korean_noun>[^\W\d]+)당\b"
)
# `not cents` in `dollars, not cents`, and the source unit of a conversion.
EXCLUDED_UNIT = (
    r"\b(?:not|rather than|converted from|convert from) (?:in |as )?(?:an? )?(?P<word>[^\s,;.()]+)"
)

# Phrases that contain a number, a unit or a reserved word, but do not affect how the value is represented.
NEUTRAL_PHRASES = (
    r"(?<=[a-z])\(s\)|'s\b|\bi\.e\.|\biso[- ]?\d+|\bn/a\b|\band/or\b|만 나이",
    r"\b(?:\d|one|two|three|four) decimals?(?: places?| digits?)?|\bdecimal (?:places?|point|separator)",
    r"소수점(?: ?\S+ ?(?:째 ?)?자리\S*)?",
    r"\b(?:thousands?|currency|unit) (?:separator|symbol|sign)s?\b",
    r"\b(?:no|without)(?: the)? (?:currency|units?)\b",
    r"\bunit (?:price|cost|weight|count)|\b(?:one|single|each|the|of|many|total) units?\b(?! of| as)",
    r"\bunits (?:[a-z]+ed|sold|in stock)\b|\bin units$|\b1(?:개|인|명|건|박|회)\w*",
    r"(?:통화|단위|화폐)(?: 기호| 표시)? ?(?:없이|제외)",
    r"\bin (?:the )?(?:local|original|invoice|order|document|receipt|transaction|stated) currency",
    r"\b(?:in )?(?:the )?(?:last|past|next|first|previous) \d+ (?:hours|" + _PERIOD + ")",
    rf"\b(?:this|that|last|next|each|every|an?|one|the|fiscal|current|previous) {_PERIOD}\b",
    r"(?:이번|지난|다음|한) ?[달주]\b|\b(?:19|20)\d\d년?(?![\d.,]\d)|\b[1-4]분기|\b\d\d?(?:st|nd|rd|th)\b",
    r"\b(?![xe]\d)[a-z]+\d+(?<!000)[a-z]?\b|(?<![\d.,'$€£₩])\b0\b(?![.,]\d)",
)
# What may follow `in` or `as a` without being a unit.
NON_UNIT_OBJECT = (
    r"the|this|that|these|each|every|an?|its|their|his|her|our|your|which|one|all|any"
    r"|stock|total|cash|advance|full|digits|figures|numbers|numerals|cart|order|inventory|use|attendance"
    r"|progress|transit|queue|store|party|household|case|question|text|source|document|invoice"
    r"|number|numeric|integer|float|plain|bare|positive|negative|signed|single|value|json"
)
# Short parenthetical remarks that are not a unit.
NON_UNIT_REMARK = (
    r"^(?:in|ex)cl|^(?:before|after|with|without|if|no|not|as|pre|post|optional|required|net|gross|total)\b"
    r"|\b(?:only|included|excluded|integer|int|float|number|numeric|positive|non-negative|rounded)$"
    r"|(?:포함|제외|별도|기준|없이|[전후]|숫자만?|정수|선택|필수|합계)$"
)
# Words that may stand between `in` and the unit.
UNIT_MODIFIERS = frozenset({"whole", "full", "metric", "degrees", "us", "a", "an"})
# In prose these are usually other words, so they are units only where the syntax requires a unit.
HOMOGRAPHS = r"[a-z]|in|min|second|won|mo|mi|ha|set|case|decimal|minor|bucks|시간|[도만세천주달불]|프로"
KOREAN_UNIT_PARTICLE = r"(?:으?로|입니다|이다|단위\w*)$"

# Multiples and subdivisions of a unit. They apply to the field wherever they occur.
SCALE_WORD = (
    r"(?:ten|hundred|thousand|[mb]illion|trillion)(?:th)?s|hundred|thousand|[mb]illion|trillion|dozens?"
    r"|lakhs?|lacs?|crores?|cr|k|mn|mln|mil|mio|bn|bln|bil|mrd|tn|tsd|thous|eok"
    r"|cents?|pence|penn(?:y|ies)|paise|paisa|centavos?|centimes?|kopecks?|satoshis?|sats|g?wei"
    r"|micros?|millis?|nanos?|mills|subunits?|manwon"
    r"|[kmbt](?:usd|eur|krw|gbp|jpy|chf|sek|nok|dkk|cny)|(?:usd|eur|krw|gbp|jpy|chf)(?:[kmb]|mm|mn|bn)"
    r"|[십백천만억조]+(?:으?로)?|.*(?:[십백천만억조](?:원|달러|엔|유로|명|개|건|톤|주|대|단위)|(?<!퍼)센트).*"
)
# Words that describe an encoding or a calculation, which the parser cannot evaluate.
REPRESENTATION_WORD = (
    r"scal(?:e|ed|ing)|multipl\w+|divided?|log|logarithm\w*|normali[sz]\w+|convert\w*|denomination"
    r"|encoded|implied|exponent|shifted|omitted|dropped|zeros|zeroes|smallest|minor|currency|units?|same|x"
    r"|(?:환산|변환|곱하|곱한|나눈|나누|배수|절사|생략|정규화|통화|화폐)\w*|로그|\w*단위\w*"
)
# A unit in a clause with one of these is not asserted.
QUALIFIER_WORD = (
    r"not|never|no|without|except|unless|instead|either|or|if|when|usually|often|typically|sometimes|may|might"
    r"|아닌|아니\w*|말고|또는|혹은|보통|주로|경우\w*"
)

KIND_WORDS = {
    "measure": r"\b(?:weight|height|length|width|distance|duration|age|temperature|resolution)\b"
    r"|무게|중량|길이|거리|나이|온도|해상도",
    "count": r"\b(?:qty|quantity|count|num|number of|population|views|likes|followers|users|downloads)\b"
    r"|수량|개수|건수|인원",
    "money": r"price|cost|\bfees?\b|salary|revenue|budget|balance|paid|payment"
    r"|금액|가격|단가|요금|비용|매출|급여|연봉|예산|잔액",
}
