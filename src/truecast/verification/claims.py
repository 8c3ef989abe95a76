"""The scalars of a value, each with the kind of support that it needs from the source.

A marker decides. Without one, the field's name and description are a guess that saves a model call: a field
that is wrongly taken for a copy still passes when the model quotes the passage that its value follows from.
"""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from truecast.coercion.result import CoercionResult
from truecast.core.json_value import JsonValue, Path, get_last_key
from truecast.schema import extensions
from truecast.schema.graph import SchemaNode

type Policy = Literal[
    "grounded",  # marked `Grounded`: the source must state it
    "verbatim",  # described as copied: the source must state it
    "stated",  # the source must state it, or contain a passage that it follows from
    "inferred",  # a judgement or a composition, which needs no support
]

_is_described_as_copy = re.compile(
    r"verbatim|as (?:written|printed|stated|it appears|in the (?:source|text))|\bcop(?:y|ied)\b|그대로"
).search
_is_described_as_judgement = re.compile(
    r"\b(?:summar\w+|translat\w+|classif\w+|categori[sz]\w+|paraphras\w+|infer\w*|estimate|explain|suggest\w*"
    r"|recommend\w*|generate|compose|assess|likely|your|own words|in (?:english|korean))\b"
    r"|요약|번역|분류|추정|추론|판단|제안|영어로|한국어로"
).search
# Matches the last word of a field's name, which says what the field is: `ticket_category`, not `category_id`.
_is_judgement_noun = re.compile(
    r"summar(?:y|ies)|tldr|abstract|overview|gist|synopsis|headline|translations?|translated|english|korean|en|ko"
    r"|categor(?:y|ies)|class(?:es|ification)?|labels?|tags?|keywords?|topics?|themes?|genres?|intents?|types?|kinds?|status"
    r"|sentiment|emotions?|tone|mood|lang(?:uage)?|priority|severity|urgency|risks?|level|verdict|decision|team"
    r"|diagnos[ie]s|differentials?|conditions?|impressions?|assessments?|prognosis|icd\d*|specialty|department"
    r"|reason(?:s|ing)?|rationale|explanation|justification|analysis|thoughts?|conclusions?|causes?|answer|reply"
    r"|response|recommendations?|suggestions?|advice|actions?|steps?|plan|confidence|probability|likelihood|score"
    r"|.*(?:키워드|태그|요약|번역|분류|유형|카테고리|감정|의도|주제|진단명?|소견|사유|이유|우선순위|긴급도|신뢰도|점수|답변)"
).fullmatch
# These name nothing by themselves, so the enclosing field or class says what they hold.
_GENERIC_NOUNS = frozenset(
    {"name", "text", "value", "title", "description", "code", "id", "이름", "내용", "코드"}
)
_MAX_RATING = 100
_is_person_field = re.compile(
    r"(?:\w+_)?(?:person|customer|patient|doctor|sender|recipient|author|owner|assignee|attendee|applicant"
    r"|candidate|contact|tenant|landlord|manager|buyer|full)s?(?:_name)?|이름|성명|고객명?|환자명?|\w*(?:담당|작성|신청)자"
).fullmatch
_is_contact_detail = re.compile(r"\S+@\S+\.\w+|(?:https?://|www\.)\S+|\+?\d[\d ()-]{7,}\d").fullmatch


@dataclass(frozen=True, slots=True)
class Claim:
    """One scalar of a value. An amount of `Money` is one claim, also in its object form."""

    path: Path
    node: SchemaNode
    value: JsonValue
    policy: Policy

    @property
    def key(self) -> str:
        return get_last_key(self.path)


def get_item_path(path: Path) -> Path:
    """The path of the innermost list item that contains `path`, or else the root."""
    length = len(path)
    while length and not isinstance(path[length - 1], int):
        length -= 1
    return path[:length]


@lru_cache(maxsize=4096)
def split_words(name: str) -> tuple[str, ...]:
    """The lower-case words of a name in snake case, camel case or plain text."""
    return tuple(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))


def names_person(hint: str) -> bool:
    """Whether the field name at the start of `hint` denotes a person."""
    return _is_person_field("_".join(split_words(hint.partition(" ")[0]))) is not None


def collect_claims(coerced: CoercionResult) -> list[Claim]:
    """The claims of a coerced value in document order. A marker applies to everything below its node."""
    claims: list[Claim] = []
    # For each container: its marker, and the names that say what it is.
    containers: dict[Path, tuple[Policy | None, str]] = {}
    for path, node, value in coerced.iter_nodes():
        if path and path[:-1] not in containers:
            continue
        marker, owner = containers[path[:-1]] if path else (None, "")
        schema = node.json_schema
        marker = "inferred" if schema.get(extensions.INFERRED) else marker
        marker = "grounded" if schema.get(extensions.GROUNDED) else marker
        if isinstance(value, (dict, list)) and extensions.MONEY not in schema:
            containers[path] = marker, f"{get_last_key(path)}/{schema.get('title', '')}"
            claims += _collect_defaults(path, node, value) if isinstance(value, dict) else ()
        elif value is None or isinstance(value, bool) or value == "" or node.choices is not None:
            claims.append(Claim(path, node, value, "inferred"))
        else:
            claims.append(Claim(path, node, value, marker or _guess_policy(path, node, value, owner)))
    return claims


def collect_grounded_keys(coerced: CoercionResult) -> list[Claim]:
    """The keys of each map whose key type is marked `Grounded`."""
    return [
        Claim((*path, key), node.key, key, "grounded")
        for path, node, value in coerced.iter_nodes()
        if isinstance(value, dict) and node.key.json_schema.get(extensions.GROUNDED)
        for key in value
    ]


def _collect_defaults(path: Path, node: SchemaNode, members: dict[str, JsonValue]) -> list[Claim]:
    """The scalar fields that the reply omits, and that validation fills in."""
    absent = node.find_absent_keys(node.properties, members) if node.graph.is_typed else ()
    return [
        Claim((*path, key), node.fields[key], None, "inferred")
        for key in absent
        if not isinstance(node.properties[key].get("default", []), (dict, list))
    ]


def _guess_policy(path: Path, node: SchemaNode, value: JsonValue, owner: str) -> Policy:
    if value == node.json_schema.get("default"):
        return "inferred"
    policy = guess_field_policy(get_last_key(path), node.hint, owner)
    is_contact_detail = policy == "inferred" and isinstance(value, str) and _is_contact_detail(value)
    # A score beyond any rating scale, such as a credit score, is a fact.
    is_measured = (
        policy == "inferred" and type(value) is int and value > node.json_schema.get("maximum", _MAX_RATING)
    )
    return "stated" if is_contact_detail or is_measured else policy


@lru_cache(maxsize=4096)
def guess_field_policy(key: str, hint: str, owner: str) -> Policy:
    description = hint.lower()
    if _is_described_as_copy(description):
        return "verbatim"
    words = split_words(key)
    specific = [word for word in words if word not in _GENERIC_NOUNS]
    nouns = specific[-1:] or [word for name in owner.split("/") for word in split_words(name)[-1:]]
    # An identifier, or the name of a person or company, is copied whatever it belongs to.
    if specific and words[-1] == "id":
        return "stated"
    is_judgement = any(map(_is_judgement_noun, nouns)) or _is_described_as_judgement(
        f"{' '.join(words)} {description}"
    )
    return "inferred" if is_judgement else "stated"
