"""Classifies a failed call as a `ProviderError`, or as a reply that the server sent in an error body."""

import json
import re
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from truecast.core.errors import ProviderError, ProviderErrorKind
from truecast.core.messages import Mode, Reply
from truecast.core.stop_reasons import classify_stop_reason
from truecast.models.credentials import mask_secrets
from truecast.models.translation import decode_response

# The base classes of network errors in the SDKs and their HTTP libraries.
_NETWORK_ERRORS = {"APIConnectionError", "RequestError", "TransportError", "ClientError", "OSError"}
# An error inside a stream or an HTTP 200 body has no status, so its type or code implies one.
_STATUS_BY_ERROR_NAME = {
    "rate_limit|throttl|too_many_requests": 429,
    "authentication|permission": 401,
    "not_found": 404,
    "invalid|image|data_residency": 400,
}
_CONTENT_FILTER = (
    r"content_policy_violation|content filtering policy|violating our usage policy|data_inspection_failed"
    r"|content exists risk|\"error_type\": \"refusal\"|\"flagged_input\""
)
# An HTTP 403 that mentions one of these rejects this input, not the API key.
_INPUT_BLOCKED = (
    r"moderat|guardrail|prompt.injection|\"patterns\"|refus(al|ed to)|safety|\bpii\b|usage guidelines"
    r"|content.(policy|filter)|(input|prompt|content|message)\b[^.\"]{,30}(flagged|blocked|violat)"
)
_QUOTA_EXCEEDED = (
    r"insufficient_quota|billing_error|hard_limit|credit balance|api usage limits|quotaid.{,80}perday"
    r"|key limit exceeded"
)
_INPUT_TOO_LONG = (
    r"context.(length|size|window|limit)|(prompt|input) (is )?too long|maximum (model|prompt) length"
    r"|input token count|request.too.large|reduce the length|string_above_max_length"
)
# The last alternative is Gemini's entire message for some unsupported schemas.
_SCHEMA_TERMS = r"schema|grammar|\bstrict\b|request contains an invalid argument"
_FORMAT_TERMS = r"response.?(format|mime)|text\.format|output.(config|format)(?!\.effort)|json.(mode|object)"
_TOOL_TERMS = r"\btools\b|tool.(choice|config)|tool use|(tool|function).(calling|declaration)"
_SUPPORT_TERMS = r"(support|enabled|disabled|available|allowed|permitted|unknown|unrecognized)"
# C0 and C1 controls, and the bidirectional overrides.
_CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
# `ProviderError` keeps far less. The limit only bounds the time spent on a huge error body.
_MAX_EVIDENCE_LENGTH = 100_000


def _build_unsupported_pattern(feature: str) -> str:
    """`feature` also occurs in unrelated errors, so it matches only next to one of `_SUPPORT_TERMS`."""
    subject = rf"\b({feature}|mode\b)"
    return rf"{subject}[^.\"]{{,30}}{_SUPPORT_TERMS}|{_SUPPORT_TERMS}[^.\"]{{,20}}{subject}"


_UNSUPPORTED_BY_MODE = {
    "native": rf"{_SCHEMA_TERMS}|{_FORMAT_TERMS}|structured.output|guided|"
    + _build_unsupported_pattern("text'|constrained"),
    "json": rf"{_FORMAT_TERMS}|" + _build_unsupported_pattern("text'|json"),
    "tool": rf"{_SCHEMA_TERMS}|{_TOOL_TERMS}|" + _build_unsupported_pattern("tool|function"),
}


@dataclass(frozen=True, slots=True)
class CallFailure:
    """An SDK-independent description of a failed call. `body` is unredacted, so it stays in the adapter."""

    body: Any = field(repr=False)
    status: int | None = None
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    # Set where there is no error body to classify.
    kind: ProviderErrorKind | None = None

    @classmethod
    def from_exception(cls, error: Exception) -> CallFailure:
        if isinstance(error, ProviderError):
            return cls(str(error), error.status, kind=error.kind)
        status = getattr(error, "status_code", None) or getattr(error, "code", None)
        body = getattr(error, "body", None) or getattr(error, "details", None)
        if body or isinstance(status, int):
            headers = getattr(getattr(error, "response", None), "headers", None) or {}
            return cls(body or str(error), status if isinstance(status, int) else None, headers)
        summary = f"{type(error).__name__}: {error}"
        if _NETWORK_ERRORS & {base.__name__ for base in type(error).__mro__}:
            return cls(f"{summary} {error.__cause__ or ''}", kind="outage")
        if "JSON" in summary or isinstance(error, UnicodeDecodeError):
            return cls(f"the response is not JSON ({type(error).__name__})", kind="outage")
        # A lone surrogate is an error of this input. `setup` would abort a whole batch.
        is_input_error = isinstance(error, UnicodeEncodeError) and error.encoding == "utf-8"
        return cls(summary, kind="bad_request" if is_input_error else "setup")

    def to_outcome(self, mode: Mode, model_name: str, secrets: Iterable[str]) -> Reply | ProviderError:
        error = _unwrap_error_body(self.body)
        evidence = json.dumps(error, default=str, ensure_ascii=False)[:_MAX_EVIDENCE_LENGTH].lower()
        code, status = str(error.get("code")), _get_stated_status(self.status, error)
        has_refusal_code = classify_stop_reason(code) == "refused"
        if (not self.kind and (has_refusal_code or re.search(_CONTENT_FILTER, evidence))) or (
            (status in (403, 451) or self.kind == "auth") and re.search(_INPUT_BLOCKED, evidence)
        ):
            return Reply("", "refused", reason=code if has_refusal_code else "content_filter")
        if isinstance(generation := error.get("failed_generation"), str):
            # Groq validates the model's output itself, and returns the rejected text.
            return Reply(_extract_arguments(generation), "complete", reason=code)
        message = mask_secrets(str(error.get("message") or error.get("detail") or error), secrets)
        message = _CONTROL_CHARACTER.sub(_escape_character, " ".join(message[:_MAX_EVIDENCE_LENGTH].split()))
        return ProviderError(
            f"{model_name}: " + (f"HTTP {status}: " if status else "") + message,
            self.kind or _classify_error(status or _infer_status(error), evidence, mode),
            status=status,
            retry_after=_parse_retry_after(self.headers, evidence),
        )


class ResponseError(Exception):
    """Raised for a response that reports a failure. The adapter catches it and classifies `failure`."""

    def __init__(self, body: Any) -> None:
        super().__init__()
        # A string is the adapter's own description of a server failure, not an error body to classify.
        self.failure = CallFailure(body, kind="outage" if isinstance(body, str) else None)


def _escape_character(match: re.Match[str]) -> str:
    return match[0].encode("unicode_escape").decode()


def _unwrap_error_body(body: Any) -> dict[str, Any]:
    if isinstance(body, list) and body:
        return _unwrap_error_body(body[0])
    if not isinstance(body, dict):
        return {"message": body}
    return _unwrap_error_body(body["error"]) if body.get("error") else body


def _extract_arguments(generation: str) -> str:
    with suppress(ValueError, RecursionError):
        call = decode_response(generation, "arguments")
        if isinstance(call, dict) and call.keys() == {"name", "arguments"}:
            return str(call["arguments"])
    return generation


def _get_stated_status(http_status: int | None, error: dict[str, Any]) -> int | None:
    statuses = (http_status, error.get("status_code"), error.get("code"))
    return next((status for status in statuses if isinstance(status, int) and 300 <= status < 600), None)


def _infer_status(error: dict[str, Any]) -> int:
    name = f"{error.get('type')} {error.get('code')}".lower()
    return next((code for pattern, code in _STATUS_BY_ERROR_NAME.items() if re.search(pattern, name)), 500)


def _classify_error(status: int, evidence: str, mode: Mode) -> ProviderErrorKind:
    if status == 402 or re.search(_QUOTA_EXCEEDED, evidence):
        return "quota"
    if status in (401, 403) or "api_key_invalid" in evidence:
        return "auth"
    if status == 413 or re.search(_INPUT_TOO_LONG, evidence):
        return "too_long"
    if status == 429:
        return "rate_limit"
    # Some servers report an unsupported feature as HTTP 404 or 500.
    pattern = _UNSUPPORTED_BY_MODE.get(mode)
    if status in (400, 404, 422, 500, 501) and pattern and re.search(pattern, evidence):
        return "unsupported"
    if status >= 500 or status in (408, 409, 424, 498, 499):
        return "outage"
    return "setup" if status < 400 or status in (404, 405) else "bad_request"


def _parse_retry_after(headers: Mapping[str, str], evidence: str) -> float | None:
    from email.utils import parsedate_to_datetime

    retry_after = headers.get("retry-after", "")
    if re.fullmatch(r"\d+(\.\d+)?", milliseconds := headers.get("retry-after-ms", "")):
        return float(milliseconds) / 1000
    if re.fullmatch(r"\d+(\.\d+)?", retry_after):
        return float(retry_after)
    with suppress(ValueError):
        return max(0.0, parsedate_to_datetime(retry_after).timestamp() - time.time())
    delay = re.search(r'"retrydelay": "(\d+(\.\d+)?)s"', evidence)
    return float(delay[1]) if delay else None
