"""The words by which `remarks` recognizes a kind of sentence. Each is harmless only in that kind."""

import re

from truecast.syntax.function_words import split_word_set

ANSWER_NOUNS = split_word_set("""
    my value values figure figures answer json output result label labels data above these
    값은 값을 결과는 위
""")
PERSON_NOUNS = split_word_set("""
    customer client user patient writer author reviewer sender buyer caller speaker guest candidate
    applicant employee tenant student poster
    고객 사용자 환자 작성자 지원자 구매자
""")
DESCRIBED_SUBJECTS = PERSON_NOUNS | split_word_set(
    "tone wording language word phrase message review 리뷰 후기 어조 표현 말투"
)
# An opinion about one of these, such as "poor quality", is a hedge.
SOURCE_MEDIA = split_word_set("""
    scan image photo pdf file attachment recording
    스캔 이미지 사진 파일 첨부
""")
# Opinions and everyday topics. None says that the source is unreadable or void, or that a value is wrong.
DESCRIPTIVE_WORDS = split_word_set("""
    love hate dislike recommend praise compliment criticize satisfied satisfaction dissatisfied
    dissatisfaction disappoint frustrate annoy angry upset unhappy excited enthusiastic enthusiasm upbeat
    calm polite friendly rude hostile appreciative grateful impressed favorable unfavorable factual formal
    casual emotion emotional terrible awful horrible poor bad worst amazing outstanding strong mild solid
    high low fast slow late quiet noisy cheap expensive comfortable reliable durable defective waste money
    quality performance battery life design fabric taste staff speed phrase language signal suggest convey
    point fall would such_as use using charge twice duplicate refund billing subscription login password
    crash outage access urgency urgent pressure immediate suspicious phishing scam lottery prize promotion
    promotional unsolicited unfamiliar common promise bank advertisement marketing travel travelling plan
    weekend getaway vacation holiday conference room stay arrive leave depart visit background
    infrastructure engineering career senior junior technology start treat diagnosed diabetes hypertension
    infection pain fever
    만족 만족감 불만족 실망 칭찬 추천 호평 혹평 친절 불친절 품질 내구성 속도 가성비 디자인 성능 어조
    말투 표현 높이 많아 많고 좋아 빠르 빠른 느리 느린 지연 파손 환불 교환 중복 청구 긴급 광고 홍보
    당첨 피싱 개인정보 주를 이루어
""")
# The absence of one of these is the reason for a false flag.
SIGNALS = split_word_set("sign indication deadline urgency threat hurry rush")
DEFINITION_WORDS = split_word_set("name full generic 이름")
SURCHARGES = split_word_set("tax vat gst tip shipping")

REVISED = split_word_set("""
    corrected updated revised fixed amended
    수정 정정 보완
""")
APOLOGIES = split_word_set("sorry apologies apologize apologise 죄송")
APOLOGY_OBJECTS = split_word_set("""
    mistake error confusion oversight inconvenience delay earlier previous right
    혼란 불편 실수 이전
""")

EXPLANATION_HEADINGS = split_word_set("""
    reasoning explanation rationale justification why
    근거 이유 설명
""")

RESULT_WORDS = split_word_set("so make give giving totaling totalling equals = hence therefore")
ELIGIBILITY_VERBS = split_word_set("count counted qualify eligible")
SOURCE_PARTS = split_word_set("page pages section sections attachment appendix sheet file")

OUTSIDE_SCHEMA_PHRASES = split_word_set("""
    not_part_of_the_schema not_in_the_schema not_in_your_schema not_part_of_your_schema outside_the_schema
    schema_has_no_field not_required_by_the_schema schema_does_not_ask schema_does_not_have_a_field
    스키마에_없 스키마에는_없 스키마에_정의되지
""")
REMOVAL_VERBS = split_word_set("""
    remove removed strip stripped dropped trimmed omitted left without
    제거 제외 생략 뺐
""")
EXCLUSION_WORDS = REMOVAL_VERBS | split_word_set("but part_of left_out 정보만 지만")
NOTATION_NOUNS = split_word_set("""
    duplicate comma separator symbol whitespace space hyphen dash punctuation formatting unit dollar euro
    중복 쉼표 콤마 기호 공백 하이픈
""")
FORMATTING_WORDS = split_word_set("""
    sign currency capitalization extra leading trailing
    통화 숫자만 넣 나열했으며
""")

VERIFICATION_VERBS = split_word_set("verified checked confirmed validated")
AGREEMENT_WORDS = split_word_set("double add adds up agree agrees correct")

DISCLAIMER_HEADS = split_word_set("advice informational consult 조언 상의")
DISCLAIMER_WORDS = split_word_set("""
    not medical legal financial tax professional investment substitute constitute only qualified licensed
    before change making decision or pharmacist physician lawyer attorney
    의학 법률 의료 아닙 아니 전문가
""")

search_ordinal_location = re.compile(
    r"\b(?:in|on|from|at) the (?:first|second|third|last|top|next) (?:page|paragraph|sentence|line)\b"
    r"|(?:(?:첫|두|세|네) 번째|첫|마지막) (?:문장|문단|페이지|줄)(?:에|에서)?(?= |\Z)"
).search
match_wish = re.compile(
    r"(?:have an? (?:great|nice|good|wonderful|lovely|safe)"
    r"|enjoy (?:the|your)|good luck with (?:the|your))(?: \w+){1,3}"
).fullmatch

DEFECT_WORDS = split_word_set("correction error mistake typo wrong incorrect inaccurate")
EXTRACTION_VERBS = split_word_set("extracted parsed converted 추출 변환")
search_defect_denial = re.compile(
    r"\bno (?:mistake|error|typo|omission)s?\b"
    r"|\b(?:nothing|no (?:item|row|record|entrie)s) (?:was|were|is|are|has been|have been)"
    r" (?:omitted|skipped|truncated|left out|missing)$"
    r"|\b(?:(?:누락|생략)된|빠진) (?:항목|내용|값|정보)[은는이가] 없\w*$"
    r"|\b(?:누락|오류|오타)[은는이가]? 없\w*$"
).search
_WHOLE_SOURCE = r"in (?:the|your) (?:text|document|email|message|article|passage|source)"
match_exhaustive_claim = re.compile(
    rf"(?:only (?:these )?\w+ \w+ (?:appear|occur|are mentioned|are named) {_WHOLE_SOURCE}"
    rf"|there are only \w+ \w+ {_WHOLE_SOURCE})(?: :)?"
).fullmatch
match_absent_attribute = re.compile(
    rf"the \w+ (?:is|was) not (?:{_WHOLE_SOURCE}|(?:given|stated|mentioned)(?: {_WHOLE_SOURCE})?)"
    r" (?:, )?so i (?:omitted it|left it out)"
    r"|\w+[은는] (?:본문|원문|문서|텍스트)에 없어서? 생략\w+"
).fullmatch
search_example_format = re.compile(
    r"\b(?:in|into|to|using|following) the (?:example|sample) (?:format|structure|layout)\b"
    r"|\b예[시제] (?:형식|양식|포맷)(?:에 (?:맞춰|맞게|따라)|대로)"
).search
