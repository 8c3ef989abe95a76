"""Finds a string under another standard name: a country, a region, a postal or a clinical abbreviation."""

import re
from collections import defaultdict
from functools import cache
from itertools import islice, product

from truecast.localization.text import Span
from truecast.verification.source_index import SourceIndex

# Groups are separated by `|` or a line break, and the names of one group by `,`.
_ALIASES = """Alabama,AL|Alaska,AK|Arizona,AZ|Arkansas,AR|California,CA|Colorado,CO|Connecticut,CT|Delaware,DE
Florida,FL|Georgia,GA|Hawaii,HI|Idaho,ID|Illinois,IL|Indiana,IN|Iowa,IA|Kansas,KS|Kentucky,KY|Louisiana,LA
Maine,ME|Maryland,MD|Massachusetts,MA|Michigan,MI|Minnesota,MN|Mississippi,MS|Missouri,MO|Montana,MT
Nebraska,NE|Nevada,NV|New Hampshire,NH|New Jersey,NJ|New Mexico,NM|New York,NY|North Carolina,NC
North Dakota,ND|Ohio,OH|Oklahoma,OK|Oregon,OR|Pennsylvania,PA|Rhode Island,RI|South Carolina,SC
South Dakota,SD|Tennessee,TN|Texas,TX|Utah,UT|Vermont,VT|Virginia,VA|Washington,WA|West Virginia,WV
Wisconsin,WI|Wyoming,WY
United States,US,USA,United States of America,미국|United Kingdom,GB,UK,영국
South Korea,KR,Korea,Republic of Korea,대한민국,한국|United Arab Emirates,AE,UAE
서울특별시,서울시,서울,Seoul|부산광역시,부산시,부산,Busan|대구광역시,대구시,대구,Daegu
인천광역시,인천시,인천,Incheon|광주광역시,광주,Gwangju|대전광역시,대전시,대전,Daejeon
울산광역시,울산시,울산,Ulsan|세종특별자치시,세종시,Sejong|제주특별자치도,제주도,제주,Jeju|경기도,경기
강원특별자치도,강원도,강원|충청북도,충북|충청남도,충남|전북특별자치도,전라북도,전북|전라남도,전남
경상북도,경북|경상남도,경남
Street,St|Road,Rd|Avenue,Ave|Boulevard,Blvd|Drive,Dr|Lane,Ln|Apartment,Apt|Suite,Ste
Incorporated,Inc|Corporation,Corp|Limited,Ltd|주식회사,(주)|Senior,Sr|Junior,Jr
Bachelor of Science,BS,BSc|Bachelor of Arts,BA|Master of Science,MS,MSc|Master of Arts,MA
Doctor of Philosophy,PhD|Master of Business Administration,MBA
male,M,man,남성,남자|female,F,woman,여성,여자
once daily,once a day,daily,QD|twice daily,twice a day,BID|three times daily,three times a day,TID
four times daily,four times a day,QID|as needed,PRN|oral,orally,by mouth,PO|intravenous,IV"""
_MAX_VARIANTS = 64
_MAX_VALUE_LENGTH = 120


def find_aliases(index: SourceIndex, value: str, hint: str) -> list[Span]:
    """The spans that state `value` with other names for some of its words."""
    if len(value) > _MAX_VALUE_LENGTH:
        return []
    groups = _load_countries() if re.search(r"(?i)countr|nation|국가|국적|나라", hint) else _load_aliases()
    if names := groups.get(value.lower()):
        return sorted({span for name in names for span in _find_name(index, name)})
    choices = [_load_aliases().get(part.lower(), [part]) for part in _compile_splitter().split(value)]
    variants = map("".join, islice(product(*choices), _MAX_VARIANTS if len(choices) > 1 else 0))
    return next(filter(None, map(index.strings.find, variants)), [])


def _find_name(index: SourceIndex, name: str) -> list[Span]:
    """A code matches only in upper case, and not in a contraction: `or` is not Oregon, nor `I'M` male."""
    return [
        (start, end)
        for start, end in index.strings.find(name)
        if not name.isupper() or (index.text[start:end].isupper() and index.lowercase[start - 1] != "'")
    ]


@cache
def _load_aliases() -> dict[str, list[str]]:
    aliases: dict[str, list[str]] = defaultdict(list)
    for group in re.split(r"[|\n]", _ALIASES):
        for name in (names := group.split(",")):
            aliases[name.lower()] += names
    return dict(aliases)


@cache
def _load_countries() -> dict[str, list[str]]:
    from babel import Locale

    countries: dict[str, list[str]] = {}
    korean_names = Locale("ko").territories
    for code, english_name in Locale("en").territories.items():
        names = [code, english_name, korean_names.get(code, code)]
        names += extra if code in (extra := _load_aliases().get(english_name.lower(), [])) else []
        countries |= {name.lower(): names for name in names}
    return countries


@cache
def _compile_splitter() -> re.Pattern[str]:
    names = sorted(_load_aliases(), key=len, reverse=True)
    return re.compile(rf"(?<!\w)({'|'.join(map(re.escape, names))})(?!\w)", re.IGNORECASE)
