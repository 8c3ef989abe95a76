"""The one boundary that keeps card and resident-registration numbers out of all output and storage.

One scan finds the numbers with the layout of either. `redact` masks any that might be one, since a
masked barcode costs little. `find_sensitive` reports only those that probably are, since it rejects a value.
Both are linear, and text with no run of 13 digits is cleared at the speed of `bytes.translate`.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

_MIN_DIGITS = 13
# White space, dashes, dots and invisible marks, and the Korean and Japanese letters typed for them.
_SEPARATOR = r"[-\s._/+~\u00ad\u00b7\u200b-\u2015\u2060\u2212\u30fc\u3161\u318d\ufe63\ufeff\uff0d\uff0e]"
# Pads a decoded escape to its written length.
_PAD = "\x01"
_WIDE_DIGITS = "０１２３４５６７８９"
_TO_ASCII_DIGITS = str.maketrans(_WIDE_DIGITS, "0123456789", _PAD)
_DIGITS_AS_ZEROS = bytes.maketrans(b"123456789", b"0" * 9)
_SEPARATOR_BYTES = b" \t\r\n\f\v-._/+~\\nrt" + bytes(range(128, 256))

_ESCAPE = r"\\{1,8}(?:u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|[nrt/])"
_DIGIT_RUN = rf"[0-9０-９]{_PAD}*+(?:(?:{_SEPARATOR}{_PAD}*+){{0,4}}+[0-9０-９]{_PAD}*+){{12,}}+"
# The sizes of the digit groups, as issuers print them.
_CARD_LAYOUTS = [(4, 4, 4, 4), (4, 4, 4, 4, 3), (4, 6, 5), (4, 6, 4), (4, 4, 4, 3), (4, 4, 4, 2), (8, 8)]
_RESIDENT_LAYOUTS = [(6, 7), (6, 1, 6)]
_LAYOUTS_BY_FIRST_GROUP = {
    size: [sizes for sizes in _CARD_LAYOUTS + _RESIDENT_LAYOUTS if sizes[0] == size] for size in (4, 6, 8)
}
_ISSUER_PREFIX_AND_LENGTH = (
    r"4\d{12}(?:\d{3}){0,2}|3[47]\d{13}|3(?:0[0-5]|[689]\d)\d{11}|62\d{14,17}"
    r"|(?:5\d\d|6\d\d|9\d\d|35[2-8]|3[689]\d|2[2-6]\d|27[0-2])\d{13}"
)
_DATE = r"\d\d(?:(?:0[13578]|1[02])31|(?:0[13-9]|1[0-2])30|(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d))"
# The seventh digit gives the century of birth: 1, 2, 5 and 6 the 1900s, and 3, 4, 7 and 8 the 2000s.
_RESIDENT = rf"(?:{_DATE}[1256]|(?=[0-3]){_DATE}[3478])\d{{6}}"
_SENSITIVE_LABEL = r"card|카드|주민|외국인|resident|rrn|jumin|ssn"
_OTHER_LABEL = (
    r"(?:(?<![a-z])(?:order|ord|invoice|inv|tracking|barcode|ean|gtin|isbn|sku|serial|imei|timestamp|time|ts"
    r"|account|acct)"
    r"(?:[ _]?(?:id|no|number|code|ms))?s?|(?:_|ed)at"
    r"|(?:주문|송장|접수|예약|거래|계좌|법인(?:등록)?) ?번호|바코드|계좌)[은는이가]?(?: is)?\W{0,4}$"
)
_IDENTIFIER = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|(?=\d*[a-f]\d*[a-f])[0-9a-f]{24,}"


class _Candidate(NamedTuple):
    start: int
    end: int
    digits: str
    layout: tuple[int, ...]


def redact(text: str) -> str:
    """`text` with each sensitive number masked. The length stays the same, so offsets stay valid."""
    if len(text) < _MIN_DIGITS or not _has_long_run(text):
        return text
    parts, position = [], 0
    for number in _find_candidates(text):
        if number.end > position and _might_be_sensitive(number, text):
            start = max(position, number.start)
            parts += [text[position:start], "*" * (number.end - start)]
            position = number.end
    return "".join(parts) + text[position:]


def find_sensitive(text: str, key: str = "") -> str | None:
    """What kind of sensitive number `text` contains, if any. `key` is the name that it is stored under."""
    if len(text) < _MIN_DIGITS or not _has_long_run(text):
        return None
    for number in _find_candidates(text):
        is_card, is_resident = _is_card(number), _is_resident(number)
        if (is_card or is_resident) and not _is_inside_other_token(number, text):
            label = f"{key[-40:]} {text[max(0, number.start - 32) : number.start]}".lower()
            if re.search(_SENSITIVE_LABEL, label) or not _is_likely_other_identifier(number, is_card, label):
                return "card number" if is_card else "resident-registration number"
    return None


def _has_long_run(text: str) -> bool:
    """A fast prefilter with no false negatives."""
    raw = text.encode("utf-8", "surrogatepass")
    if b"0" * _MIN_DIGITS in raw.translate(_DIGITS_AS_ZEROS, _SEPARATOR_BYTES):
        return True
    # In UTF-8, each wide digit begins with the byte EF.
    return (b"\xef" in raw and any(digit in text for digit in _WIDE_DIGITS)) or (
        "\\" in text and re.search(r"\\(?:u(?:[fF][eEfF]|[023][012])|x)", text) is not None
    )


def _decode_escape(escape: re.Match[str]) -> str:
    return chr(int(escape[1] or escape[2] or "20", 16)).ljust(len(escape[0]), _PAD)


def _find_candidates(text: str) -> Iterator[_Candidate]:
    """Each run of digit groups, and each subsequence of one in a known layout, in order of start."""
    for run in re.finditer(_DIGIT_RUN, re.sub(_ESCAPE, _decode_escape, text)):
        groups = list(re.finditer(rf"[0-9０-９][0-9０-９{_PAD}]*", run[0]))
        digits = [group[0].translate(_TO_ASCII_DIGITS) for group in groups]
        sizes = tuple(map(len, digits))
        for first, size in enumerate(sizes):
            counts = {
                len(layout)
                for layout in _LAYOUTS_BY_FIRST_GROUP.get(size, ())
                if sizes[first : first + len(layout)] == layout
            }
            if size >= _MIN_DIGITS:
                counts.add(1)
            if first == 0 and sum(sizes) <= 19:
                counts.add(len(sizes))
            for count in counts:
                group_slice = slice(first, first + count)
                start, end = groups[first].start(), groups[first + count - 1].end()
                yield _Candidate(
                    run.start() + start, run.start() + end, "".join(digits[group_slice]), sizes[group_slice]
                )


def _might_be_sensitive(number: _Candidate, text: str) -> bool:
    if _is_card(number) or _is_resident(number):
        return True
    digits = number.digits
    if len(number.layout) == 1:
        # A mistyped card number, or one concatenated with another number, such as its expiry date.
        is_mistyped = len(digits) > 14 and re.fullmatch(_ISSUER_PREFIX_AND_LENGTH, digits) is not None
        is_joined = len(digits) > 16 and any(
            map(_is_valid_card_number, (digits[:15], digits[:16], digits[-16:]))
        )
        return (is_mistyped or is_joined) and not _is_inside_other_token(number, text)
    if len(digits) == 16 and _is_valid_card_number(digits):
        return True
    is_decimal = number.layout == (6, 7) and "." in text[number.start : number.end]
    return number.layout in _CARD_LAYOUTS[:4] + _RESIDENT_LAYOUTS and not is_decimal


def _is_card(number: _Candidate) -> bool:
    # A card number is printed in even groups, unlike a phone number, an account number or a decimal.
    leading = set(number.layout[:-1])
    is_even = number.layout in _CARD_LAYOUTS or leading in (set(), {1}, {2}, {4})
    return is_even and _is_valid_card_number(number.digits)


def _is_valid_card_number(digits: str) -> bool:
    from stdnum import luhn

    return re.fullmatch(_ISSUER_PREFIX_AND_LENGTH, digits) is not None and bool(luhn.is_valid(digits))


def _is_resident(number: _Candidate) -> bool:
    has_layout = number.layout in (*_RESIDENT_LAYOUTS, (13,), (2, 2, 2, 7), (1,) * 13)
    return has_layout and re.fullmatch(_RESIDENT, number.digits) is not None


def _is_inside_other_token(number: _Candidate, text: str) -> bool:
    """Whether these are the decimals of a number, or digits within a UUID or a hash."""
    offset = max(0, number.start - 40)
    window = text[offset : number.end + 40] if len(number.digits) < 64 else ""
    if re.search(r"(?<![\d.])\d{1,4}\.$", window[: number.start - offset]) and len(number.layout) == 1:
        return True
    spans = (found.span() for found in re.finditer(_IDENTIFIER, window, re.I))
    return any(start <= number.start - offset and number.end - offset <= end for start, end in spans)


def _is_likely_other_identifier(number: _Candidate, is_card: bool, label: str) -> bool:
    """Whether a barcode, a timestamp or an order number is the likelier reading."""
    from stdnum import ean
    from stdnum.kr import rrn

    digits, is_unbroken = number.digits, len(number.layout) == 1
    is_barcode = is_unbroken and bool(ean.is_valid(digits))
    is_labelled = re.search(_OTHER_LABEL, label) is not None
    # Order numbers often start with the day of the order, and a time in milliseconds looks as if it did.
    is_dated = "15" <= digits[:2] <= "35" and re.match(_DATE, digits) is not None
    if is_card and not _is_resident(number):
        is_rare = len(digits) not in (15, 16) or re.match(r"4|5[1-5]|3[47]", digits) is None
        return is_barcode or (is_unbroken and (is_dated or (is_labelled and is_rare)))
    # A number issued since October 2020 has no check digit, so a failed check alone proves nothing.
    has_valid_check_digit = rrn.calc_check_digit(digits[:12]) == digits[12]
    is_issued_since_2020 = digits[6] in "34" and digits >= "2009"
    if is_labelled and (
        is_dated or is_barcode or (is_unbroken and not has_valid_check_digit) or "법인" in label
    ):
        return True
    if is_barcode and (digits.startswith("880") or not (has_valid_check_digit or is_issued_since_2020)):
        return True
    return is_unbroken and is_dated and not (has_valid_check_digit or is_issued_since_2020)
