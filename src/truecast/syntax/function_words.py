"""The words by which `sentence_rules` recognizes a construction."""


def split_word_set(words: str) -> frozenset[str]:
    return frozenset(word.replace("_", " ") for word in words.split())


SOURCE_PREPOSITIONS = split_word_set("from in on of for about at per to by into")
# Unlike "of" and "for", these cannot say whose value a field holds.
LOCATION_PREPOSITIONS = split_word_set("from in on at")
DEFINITE_DETERMINERS = split_word_set("the your this that")
ENGLISH_MARKERS = split_word_set("the is are was and of to for with that this it from has wants says")
COPULAS = split_word_set("is are")
AUXILIARIES = split_word_set("have had will am also then just did was")
POSSESSIVES = split_word_set("his her their")
RELATIVE_PRONOUNS = split_word_set("that which who when")

# The words before and after the head of a noun phrase.
HEAD_DETERMINERS = DEFINITE_DETERMINERS | split_word_set("these following all")
WORDS_AFTER_HEAD = SOURCE_PREPOSITIONS | COPULAS | split_word_set(": , you i that and as found were")
KOREAN_HEAD_NOUNS = ("목록", "리스트", "정보", "내역", "명단")
KOREAN_MODIFIER_ENDINGS = ("한", "된", "운", "은", "는", "인", "린", "낸", "적", "용", "의")

# Objects of a creation verb that refer to the values, as opposed to their format.
DATA_WORDS = split_word_set("value values data numbers details myself 값을 값은 데이터를")
# In a sentence that is not harmless, these indicate that a list is partial.
QUANTITY_WORDS = split_word_set("""only more some first few several many most others additional long longer
    next half top main biggest largest 여러 몇 더 첫 처음 주요 우선""")
COUNT_PREFIXES = split_word_set("has have contains lists are were of all found mentions 총")
# Units that rescale a number even if the schema expects no unit.
FRACTIONAL_UNITS = split_word_set("% percent percentage percentages cent cents pence 퍼센트 센트")
# A reason with one of these says that the schema required a value, unless it names a type.
SCHEMA_DEMANDS = split_word_set("schema required mandatory")
TYPE_NAMES = split_word_set("integer string number boolean float array format")
# The object of one of these is the source.
READING_VERBS = split_word_set("after_reading after_reviewing after_analyzing reviewed analyzed examined")
# Attributes that are also kinds of source.
SOURCE_ATTRIBUTES = ("email", "mail", "link", "website", "url", "이메일", "링크")
PRICE_COMPONENTS = split_word_set("discount discounts tax taxes vat fee fees 할인은 할인을 부가세는 부가세를")
# Omitting one of these omits no data.
COMMENTARY_WORDS = split_word_set("step steps reasoning explanation explanations commentary 설명은 설명을")
# With a totality word, these say that the complete data is elsewhere.
REFERRAL_STEMS = ("see", "refer to", "consult", "avail", "참고", "참조")
# With a negation, these say that the source lacks something.
ABSENCE_STEMS = split_word_set("""find found see there mention provid give specif state contain includ list
    missing unable cannot avail nothing paste attach has have 없 못 명시 언급 적혀 나와 기재""")
# These describe the format in a sentence such as "if there were none, I would return []".
EMPTY_CASE_WORDS = split_word_set("if would none no empty")
# Contrast words that an explained absence accounts for: "there is no price, but the order would be".
CONSEQUENCE_WORDS = split_word_set("but would could or other such_as 지만")
