"""What a journal or a cache must not contain: secrets, and sensitive numbers that validators removed.

`Result.accepted` is the JSON before validators ran, and revalidation needs all of it. Each part that must not
be stored is replaced by a reference to its offsets in the source, which a resume supplies again.
A part that is not in the source gets an empty reference, and that result cannot be restored.
"""

import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import is_dataclass, replace
from decimal import Decimal
from typing import Any, TypeAliasType, get_args, get_origin, get_type_hints, is_typeddict

from pydantic import Secret, SecretBytes, SecretStr

from truecast.core.errors import Issue, ProviderError, ReplyError, sanitize_path
from truecast.core.evidence import get_eager_evidence
from truecast.core.results import Result
from truecast.redaction import redact

# Stored in place of a source that may contain a secret. It matches `records.REDACTION_MASK`.
WITHHELD_SOURCE = "*" * 16

# U+001A cannot occur in valid JSON. `d` selects only the digits between the offsets.
_REFERENCE = re.compile(r"\x1a(?:(\d+):(\d+)(d?))?\x1a")
_UNRESOLVED_REFERENCE = "\x1a\x1a"
_JSON_TOKEN = re.compile(r'"((?:[^"\\]++|\\.)*+)"(\s*:)?|(-?\d[\d.eE+-]*)')
_SERIALIZED_SECRET = str(SecretStr("secret"))


def has_secret_fields(schema: Any) -> bool:
    """Whether the type `schema` contains `SecretStr`, `SecretBytes` or `Secret[T]` at any depth."""
    pending, visited = [schema], {}
    while pending:
        if id(annotation := pending.pop()) in visited:
            continue
        visited[id(annotation)] = annotation
        if isinstance(annotation, TypeAliasType):
            pending.append(annotation.__value__)
        elif origin := get_origin(annotation):
            pending += [origin, *get_args(annotation)]
        elif not isinstance(annotation, type):
            pending.append(getattr(annotation, "__supertype__", None))
        elif issubclass(annotation, SecretStr | SecretBytes | Secret):
            return True
        elif model_fields := getattr(annotation, "__pydantic_fields__", None):
            pending += [field.annotation for field in model_fields.values()]
        elif is_dataclass(annotation) or is_typeddict(annotation) or issubclass(annotation, tuple | dict):
            with suppress(NameError):
                pending += get_type_hints(annotation, localns={annotation.__name__: annotation}).values()
    return False


def mask_result(result: Result[Any], source: str, *, has_secrets: bool) -> Result[Any]:
    """`result` as it may be stored.

    Where a failed reply put a secret is unknown, so with `has_secrets` no text of any reply is kept.
    """
    accepted = result.accepted and mask_accepted(
        result.accepted, result.data, source, has_secrets=has_secrets
    )
    if accepted != result.accepted:
        evidence = {sanitize_path(path): own for path, own in get_eager_evidence(result.evidence).items()}
        result = replace(result, accepted=accepted, evidence=evidence)
    if not has_secrets:
        return result
    private_text = "\n".join([source, *(attempt.reply or "" for attempt in result.attempts)])
    return replace(
        result,
        error=_mask_error(result.error, private_text),
        repairs=tuple(replace(repair, detail="") for repair in result.repairs),
        attempts=tuple(
            replace(attempt, reply=None, error=_mask_error(attempt.error, private_text))
            for attempt in result.attempts
        ),
    )


def mask_accepted(accepted: str, data: Any, source: str, *, has_secrets: bool) -> str:
    """The JSON `accepted`, with a reference for each sensitive part that the output `data` does not show."""
    if _REFERENCE.search(accepted) or (not has_secrets and redact(accepted) == accepted):
        return accepted
    output = json.dumps(data, ensure_ascii=False)
    if has_secrets:
        accepted = _mask_private_scalars(accepted, output, source)
    output_numbers = {_get_digits(output[span]) for span in _find_sensitive_spans(output)}
    for span in reversed(list(_find_sensitive_spans(accepted))):
        if _get_digits(accepted[span]) not in output_numbers:
            accepted = (
                accepted[: span.start] + _create_reference(accepted[span], source) + accepted[span.stop :]
            )
    return accepted


def is_restorable(accepted: str | None) -> bool:
    return all(match[1] for match in _REFERENCE.finditer(accepted or ""))


def load_masked_json(accepted: str) -> Any:
    """Parse `accepted`, with floats as text. Each reference becomes `1`, valid in a string and a number."""
    return json.loads(_REFERENCE.sub("1", accepted), parse_float=str)


def restore_accepted(accepted: str, source: str) -> str | None:
    """Resolve the references in `accepted`. None if one has no offsets."""

    def resolve_reference(match: re.Match[str]) -> str:
        text = source[int(match[1]) : int(match[2])]
        return _get_digits(text) if match[3] else json.dumps(text, ensure_ascii=False)[1:-1]

    return _REFERENCE.sub(resolve_reference, accepted) if is_restorable(accepted) else None


def _mask_private_scalars(accepted: str, output: str, source: str) -> str:
    """Replace each string and number that `output` has fewer of, whichever field or validator hid it."""

    def count_scalars(text: str) -> Counter[str | Decimal]:
        return Counter(_parse_scalar(token) for token in _JSON_TOKEN.finditer(text) if not token[2])

    private_scalars = count_scalars(accepted) - count_scalars(output)
    # A fallback function's instance is serialized with its secrets masked already.
    private_scalars[_SERIALIZED_SECRET] = 1

    def mask_token(token: re.Match[str]) -> str:
        if token[2] or (scalar := _parse_scalar(token)) == "" or scalar not in private_scalars:
            return token[0]
        if token[3]:
            return _create_reference(token[3], source)
        return f'"{_create_reference(json.loads(token[0], strict=False), source)}"'

    return _JSON_TOKEN.sub(mask_token, accepted)


def _parse_scalar(token: re.Match[str]) -> str | Decimal:
    """Numbers compare by value, quoted or not, because a `Decimal` is serialized as a string."""
    text: str = token[3] or json.loads(token[0], strict=False)
    return Decimal(text) if re.fullmatch(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?", text) else text


def _create_reference(text: str, source: str) -> str:
    if text != _SERIALIZED_SECRET and (start := source.find(text)) >= 0:
        return f"\x1a{start}:{start + len(text)}\x1a"
    for span in _find_sensitive_spans(source):
        if _get_digits(source[span]) == text:
            return f"\x1a{span.start}:{span.stop}d\x1a"
    return _UNRESOLVED_REFERENCE


def _find_sensitive_spans(text: str) -> Iterator[slice]:
    for mask in re.finditer(r"\*{13,}", redact(text)):
        if (number := text[mask.start() : mask.end()]).strip("*"):
            start = mask.end() - len(number.lstrip("*"))
            yield slice(start, start + len(number.strip("*")))


def _get_digits(text: str) -> str:
    return re.sub(r"\D", "", text)


def _mask_error(
    error: ReplyError | ProviderError | None, private_text: str
) -> ReplyError | ProviderError | None:
    """`error` without excerpts, partial items, or the words that its messages share with `private_text`."""

    def mask_words(message: str) -> str:
        return re.sub(r"\w{3,}", lambda word: "***" if word[0] in private_text else word[0], message)

    if isinstance(error, ProviderError):
        return ProviderError(mask_words(str(error)), error.kind, status=error.status)
    if error is None:
        return None
    issues = [Issue(issue.path, mask_words(issue.message), issue.code) for issue in error.issues]
    return ReplyError(error.kind, mask_words(error.message), issues)
