"""Alternative spellings of one name: its standard code, its initials and its romanizations."""

import re
from functools import cache

from truecast.localization.text import build_lookup

_US_STATES = """AL=alabama AK=alaska AZ=arizona AR=arkansas CA=california CO=colorado CT=connecticut
    DE=delaware DC=district_of_columbia FL=florida GA=georgia HI=hawaii ID=idaho IL=illinois IN=indiana
    IA=iowa KS=kansas KY=kentucky LA=louisiana ME=maine MD=maryland MA=massachusetts MI=michigan
    MN=minnesota MS=mississippi MO=missouri MT=montana NE=nebraska NV=nevada NH=new_hampshire NJ=new_jersey
    NM=new_mexico NY=new_york NC=north_carolina ND=north_dakota OH=ohio OK=oklahoma OR=oregon
    PA=pennsylvania RI=rhode_island SC=south_carolina SD=south_dakota TN=tennessee TX=texas UT=utah
    VT=vermont VA=virginia WA=washington WV=west_virginia WI=wisconsin WY=wyoming"""
# The Revised Romanization of each jamo, in the order of the Unicode Hangul syllable block.
_INITIALS = "g,kk,n,d,tt,r,m,b,pp,s,ss,,j,jj,ch,k,t,p,h".split(",")  # noqa: SIM905
_VOWELS = "a,ae,ya,yae,eo,e,yeo,ye,o,wa,wae,oe,yo,u,wo,we,wi,yu,eu,ui,i".split(",")  # noqa: SIM905
_FINALS = ",k,k,k,n,n,n,t,l,k,m,l,l,l,p,l,m,p,p,t,t,ng,t,t,k,t,p,t".split(",")  # noqa: SIM905
# The letters in which McCune-Reischauer and the Revised Romanization differ.
_ROMANIZATION_VARIANTS = build_lookup(
    {"d": "t", "g": "k", "b": "p", "j": "ch", "l": "r", "o": "eo ŏ", "u": "eu ŭ"}
)
_MAX_CODE_LENGTH = 4


def is_abbreviation(name: str, code: str) -> bool:
    """Return whether `code` stands for `name`. A state, country, language or currency has a standard code."""
    if not (code.isalpha() and len(code) <= _MAX_CODE_LENGTH):
        return False
    name = name.strip().casefold()
    if code.upper() in (standard_codes := _get_standard_codes().get(name, ())):
        return True
    words = [word for word in re.findall(r"\w+", name) if word not in ("of", "and", "the")]
    is_initials = len(words) > 1 and code == "".join(word[0] for word in words).upper()
    return is_initials and not (standard_codes and len(code) == 2)


def is_romanization_variant(first: str, second: str) -> bool:
    """Return whether both spell the same Korean word, as `대구`, `Taegu` and `Daegu` do."""
    return _normalize_romanization(first) == _normalize_romanization(second)


@cache
def _get_standard_codes() -> dict[str, set[str]]:
    from babel import Locale

    pairs = [entry.replace("_", " ").split("=") for entry in _US_STATES.split()]
    for locale in Locale("en"), Locale("ko"):
        for names in locale.territories, locale.languages, locale.currencies:
            pairs += [[code, name] for code, name in names.items()]
    codes: dict[str, set[str]] = {}
    for code, name in pairs:
        codes.setdefault(name.casefold(), set()).add(code.upper())
    return codes


def _normalize_romanization(text: str) -> str:
    latin = re.sub("[가-힣]", _romanize_syllable, re.sub(r"[\s'’-]", "", text.casefold()))
    return re.sub("|".join(_ROMANIZATION_VARIANTS), lambda match: _ROMANIZATION_VARIANTS[match[0]], latin)


def _romanize_syllable(match: re.Match[str]) -> str:
    initial, remainder = divmod(ord(match[0]) - ord("가"), len(_VOWELS) * len(_FINALS))
    vowel, final = divmod(remainder, len(_FINALS))
    return _INITIALS[initial] + _VOWELS[vowel] + _FINALS[final]
