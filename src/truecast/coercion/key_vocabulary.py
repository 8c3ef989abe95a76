"""The allow-lists of key words. A key with a word that is in none of them is never discarded by default."""

import re
import unicodedata
from functools import lru_cache

from truecast.core.json_value import JsonValue


def _parse_words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Words that say nothing about the content of a value.
NEUTRAL_WORDS = _parse_words("""
    value item result data list array object json answer response output record entry row element content
    payload body root extracted extraction parsed structured final info information detail model is has the
    값 목록 리스트 결과 데이터 응답 답 답변 정답 항목 정보 출력 추출 추출결과 내용
""")
# Kinds of record. As a wrapper's key, one cannot contradict a schema that has no name.
RECORD_NOUNS = _parse_words("""
    person people user customer contact employee patient student author member profile account company
    organization vendor supplier merchant store product order invoice receipt transaction payment line
    shipment booking reservation ticket task event meeting appointment job document article book movie song
    recipe ingredient menu review email address location city country entity name tag keyword label topic
    category question step number date classification analysis report room
    사람 인물 사용자 고객 연락처 직원 환자 학생 회원 회사 업체 상품 제품 품목 주문 영수증 거래 결제 예약
    일정 문서 기사 도서 메뉴 재료 리뷰 주소 도시 이름 태그 키워드 분류
""")
# After the name of a field, these name the record that has the field.
RECORD_SUFFIXES = RECORD_NOUNS | _parse_words("status summary overview")
# Attributes that are independent facts: none rescales, negates, replaces or continues another field.
ATTRIBUTE_WORDS = RECORD_NOUNS | _parse_words("""
    id uuid sku isbn index idx phone mobile telephone fax url website link street zip zipcode postal postcode
    region nationality language locale age gender sex birth birthday birthdate dob occupation profession role
    title department team employer industry brand manufacturer publisher genre director color colour material
    nickname username first last middle full hobby skill interest sentiment tone priority severity year
    created updated generated processed at timestamp version schema format source file filename rating venue
    description summary stock in affiliation institution school university education degree major bio
    biography position seniority specialty experience hometown residence home work office headquarter state
    province county district continent capital population latitude longitude lat lng lon founded founder ceo
    owner seller buyer sender recipient assignee organizer host speaker artist album actor cast editor
    subject headline slug image photo logo avatar handle twitter linkedin github platform channel serial
    barcode reference origin style shape flavor cuisine species breed pet favorite fragile organic vegan
    marital married spouse height weight size emotion mood theme subcategory group floor building
    serving calorie difficulty course diet dietary vegetarian gluten allergen nutrition protein prep cook
    cooking preparation instruction equipment bedroom bathroom amenity neighborhood parking furnished
    airline airport terminal gate seat cabin carrier tracking destination hotel restaurant warranty
    manufacture edition series season episode runtime release publication published journal doi abstract
    citation translator narrator composer producer studio award certification license qualification
    education remote benefit responsibility sector ticker exchange attendee participant agenda doctor
    physician hospital clinic pharmacy prescriber insurance insurer blood cashier branch aisle shelf
    warehouse browser device os hostname ip repository component reporter method feature hashtag audience
    weather humidity wind landmark mascot coach league sport instrument
    인분 난이도 칼로리 조리 조리법 항공사 좌석 택배사 배송지 송장번호 병원 진료과 담당의 혈액형 지점 매장
    소재 재질 모델명 출판일 발행일 자격증 업종 직무 참석자 장소 결제수단 연령 별명 고향
    소속 학교 학과 전공 학력 경력 취미 거주지 지역 국가 담당자 작성자 작성일 판매자 출판사 장르 감독 원산지
    우편번호 홈페이지 소개 감정 키 몸무게
    번호 아이디 전화 전화번호 이메일 나이 성별 직업 직급 직책 부서 국적 언어 생년월일 브랜드 제조사 색상
    카테고리 제목 출처 저자 설명 요약
""")
# Words of a key that rates the answer, and so cannot be the value of an empty field.
CONFIDENCE_WORDS = _parse_words("confidence certainty probability score level 신뢰도 확신도")
# Words of a key whose value is prose about the answer.
REASONING_WORDS = _parse_words(
    "reasoning reason rationale explanation justification thought evidence 근거 이유"
)
COMMENTARY_WORDS = REASONING_WORDS | _parse_words("note comment remark message 비고 참고 메모")
UNIT_WORDS = _parse_words("unit uom currency scale 단위 통화 화폐")
COUNT_WORDS = _parse_words("count total num number n length of 개수 건수 총개수")
TOTAL_WORDS = _parse_words("total amount subtotal line price 합계 금액 총액")
# The keys whose value may name a class.
TAG_KEYS = _parse_words("type kind class typename @type $type action tool function intent 유형 종류 타입")

_RESPONSE_KEYS = _parse_words("meta metadata next next_page next_cursor cursor refusal")
_SUCCESS_WORDS = (True, "ok", "success", "succeeded", "complete", "completed", "done", "성공", "완료")
# By status key, the values that report a complete answer.
_SUCCESS_VALUES: dict[str, tuple[JsonValue, ...]] = {
    **dict.fromkeys(("success", "ok", "status", "complete", "found", "valid", "상태"), _SUCCESS_WORDS),
    **dict.fromkeys(("truncated", "partial", "incomplete", "more", "error", "warning", "오류"), (False,)),
}
_find_words = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\W\da-zA-Z_]+|[^\s_.\-]").findall
_KNOWN_WORDS = NEUTRAL_WORDS | ATTRIBUTE_WORDS


@lru_cache(maxsize=4096)
def get_content_words(key: str) -> tuple[str, ...]:
    """Return the words of `key` that are not neutral, in lower case and in the singular."""
    words = (_to_singular(word.casefold()) for word in _find_words(unicodedata.normalize("NFKC", key)))
    return tuple(word for word in words if word not in NEUTRAL_WORDS)


def _to_singular(word: str) -> str:
    if word in _KNOWN_WORDS or len(word) < 3:
        return word
    return re.sub(r"(?<=ss|ch|sh)es$|(?<=x)es$|(?<![sui])s$|들$", "", re.sub("ies$", "y", word))


def is_generic_key(key: str) -> bool:
    """Whether `key` is neutral, a status or commentary, and so names no data."""
    words = get_content_words(key)
    return COMMENTARY_WORDS.issuperset(words) or " ".join(words) in _SUCCESS_VALUES or key in _RESPONSE_KEYS


def is_success_status(key: str, value: JsonValue) -> bool | None:
    """Whether the member reports a complete answer. None if `key` is not a status key."""
    if (expected := _SUCCESS_VALUES.get(" ".join(get_content_words(key)))) is None:
        return None
    return (
        value.casefold() in expected if isinstance(value, str) else type(value) is bool and value in expected
    )
