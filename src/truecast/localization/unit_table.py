"""Units of measurement and counter words."""

from typing import NamedTuple

from truecast.localization.text import build_lookup


class Unit(NamedTuple):
    dimension: str
    name: str


# By dimension, the spellings of each unit, starting with its name. Lowercase spellings match in any case.
_SPELLINGS_BY_DIMENSION = {
    "mass": """mg milligram 밀리그램 | mcg μg microgram | g gram 그램 | kg kilogram 킬로그램 | t ton tonne 톤
        | lb pound 파운드 | oz ounce 온스 | 근""",
    "length": """mm millimeter millimetre 밀리미터 | cm centimeter centimetre 센티미터 센티
        | m meter metre 미터 | km kilometer kilometre 킬로미터 | inch in inches 인치 | ft foot feet 피트
        | yd yard | mile mi 마일""",
    "area": """m² m2 sqm square_meter square_metre 제곱미터 | km² km2 square_kilometer square_kilometre
        | sqft ft² sq_ft square_feet square_foot | 평 pyeong | acre | ha hectare""",
    "volume": """ml mL cc milliliter millilitre 밀리리터 | l liter litre 리터 | gal gallon | cup 컵
        | tsp teaspoon | tbsp tablespoon | m³ m3 cubic_meter cubic_metre | fl_oz fluid_ounce""",
    "time": """ms millisecond 밀리초 | μs microsecond | ns nanosecond | s sec second 초 | min minute 분
        | h hr hour 시간 | day 일 일간 일수 | business_day working_day 영업일 | week wk 주 주일
        | month mo 개월 달 월 | year yr years_old year_old 년 년도 연도 세 살""",
    "speed": "km/h kmh kph kilometers_per_hour km_per_hour | mph miles_per_hour | m/s meters_per_second",
    "temperature": """°c c celsius degrees_celsius 섭씨 도 | °f f fahrenheit degrees_fahrenheit 화씨
        | kelvin""",
    "data": """B byte | kB kb kilobyte | MB mb megabyte | GB gb gigabyte | TB tb terabyte
        | Mb megabit | Gb gigabit""",
    "data rate": "kbps | Mbps mbps | Gbps gbps",
    "energy": "kcal calorie 칼로리 | kJ kj | Wh wh | kWh kwh | GWh gwh",
    "power": "mW milliwatt | W w watt | kW kw kilowatt | MW megawatt | GW gw gigawatt | hp",
    "voltage": "mV millivolt | V volt | kV kv kilovolt",
    "charge": "mAh mah",
    "frequency": "Hz hz hertz | kHz khz | MHz mhz megahertz | GHz ghz gigahertz",
    "share": """% percent percentage pct per_cent 퍼센트 프로 백분율 | %p percentage_point 퍼센트포인트
        | bp basis_point | ‰ permille per_mille | fraction decimal 소수""",
    "screen": "px pixel",
    "pressure": "mmhg | psi | kPa kpa | hpa",
    "pulse": "bpm",
    # A field in one of these holds a multiple or a fraction of the amount.
    "scale": """cent 센트 pence minor | thousand k 천 천원 천명 | million mn mil 백만 백만원
        | billion bn 십억 십억원 | 만 만원 manwon 만명 | 억 억원""",
    "packing": "box boxes 박스 상자 | pack 팩 | set 세트 | pair 켤레 | carton | pallet | bag 봉지 | case",
}
_UNITS = build_lookup(
    {
        Unit(dimension, spellings.split()[0]): spellings
        for dimension, units in _SPELLINGS_BY_DIMENSION.items()
        for spellings in units.split("|")
    }
)
# By dimension, SI symbols and the prefixes in use with them. These match only in this case: MW is not mW.
_PREFIXED_SYMBOLS = {
    "mass": ("mM", "g"),
    "length": ("mM", "m"),
    "volume": ("mM", "L"),
    "data": ("kMGT", "B b"),
    "data rate": ("kMG", "Bps bps"),
    "energy": ("mkMG", "Wh J eV"),
    "power": ("mkMG", "W VA"),
    "voltage": ("mkM", "V"),
    "current": ("mkM", "A"),
    "resistance": ("mkM", "Ω"),
    "force": ("mkM", "N"),
    "frequency": ("mkMG", "Hz"),
    "pressure": ("mkMG", "Pa"),
    "radiation": ("mkM", "Sv Gy Bq"),
    "concentration": ("mμn", "M"),
    "conductance": ("mμ", "S"),
}
_SI_UNITS = {
    prefix + symbol: Unit(dimension, prefix + symbol)
    for dimension, (prefixes, symbols) in _PREFIXED_SYMBOLS.items()
    for prefix in prefixes
    for symbol in symbols.split()
} | {"Kb": Unit("data", "kb")}

_COUNTER_WORDS = """개 명 건 권 대 마리 장 병 잔 벌 회 번 층 점 곳 매 부 채 통 인 인분 석 가지 그루 송이
    자루 캔 박 위 호 편 표 쪽 사람 페이지 조각 ea pc piece item unit person people guest copy copies bottle
    page point pt star time night st nd rd th x"""
_COUNTERS = frozenset(_COUNTER_WORDS.split())
KOREAN_UNITS = [word for word in (*_UNITS, *_COUNTERS) if "가" <= word[0] <= "힣"]


def get_unit(word: str) -> Unit | None:
    """Return the unit that `word` denotes, or None if it is unknown or, like `mw`, depends on a lost case."""
    if unit := _UNITS.get(word) or _SI_UNITS.get(word):
        return unit
    word = word.lower()
    return _UNITS.get(word) or (_UNITS.get(word.removesuffix("s")) if len(word) > 2 else None)


def is_counter_word(word: str) -> bool:
    """Return whether `word` only says that things are counted, as `pcs` and `개` do."""
    return word.lower() in _COUNTERS or word.lower().removesuffix("s") in _COUNTERS


def is_case_significant(text: str, choice: str, choices: list[str]) -> bool:
    """Return whether `text`, which equals `choice` except for case, may denote a different unit."""
    has_unit_choices = sum(get_unit(other.partition("/")[0]) is not None for other in choices) > 1
    for symbol, expected_symbol in zip(text.strip().split("/"), choice.split("/"), strict=False):
        unit, expected_unit = get_unit(symbol), get_unit(expected_symbol)
        if expected_unit and unit != expected_unit and len(symbol) > 1 and (unit or has_unit_choices):
            return True
    return False
