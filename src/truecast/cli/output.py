"""Writes JSON to stdout and diagnostics to stderr. Untrusted text never reaches a terminal unescaped."""

import json
import re
import sys
import unicodedata
from contextlib import suppress
from typing import Any

import click

from truecast.core.errors import Location, ProviderError, ReplyError, TruecastError, sanitize_text
from truecast.core.results import Result
from truecast.redaction import redact

# Characters that move the cursor or reorder text, and surrogates. Tab and newline are allowed.
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_MAX_REPAIRS_SHOWN = 20
_MAX_ISSUES_SHOWN = 50


def escape_control_characters(text: str) -> str:
    """Replace each character that a terminal would interpret with its Python escape sequence."""
    return _CONTROL_CHARACTER.sub(lambda match: ascii(match[0])[1:-1], text)


def write_stderr(text: str = "", **style: Any) -> None:
    """Write `text` to stderr with its control characters escaped."""
    with suppress(BrokenPipeError):  # A closed stderr must not change the exit status.
        click.secho(escape_control_characters(text.replace("\r\n", "\n")), err=True, **style)


def write_json(data: Any) -> None:
    """Write `data` to stdout as UTF-8 JSON, regardless of the terminal's encoding."""
    text = json.dumps(data, ensure_ascii=False, indent=2)
    click.echo(_CONTROL_CHARACTER.sub(lambda match: f"\\u{ord(match[0]):04x}", text).encode())


def write_json_if_redirected(data: Any) -> None:
    """Write `data` unless stdout is a terminal, where the summary on stderr has the same content."""
    if not sys.stdout.isatty():
        write_json(data)


def write_result(result: Result[Any]) -> None:
    """Write the value to stdout and its repairs to stderr, or raise the result's error."""
    result.unwrap()
    for repair in result.repairs[:_MAX_REPAIRS_SHOWN]:
        write_stderr(_to_single_line(f"repaired: {repair}"))
    if len(result.repairs) > _MAX_REPAIRS_SHOWN:
        write_stderr(f"and {len(result.repairs) - _MAX_REPAIRS_SHOWN} more repairs")
    write_json(result.data)


def report_error(error: Exception) -> int:
    """Write the error that ended a command to stderr, and return the exit status."""
    if isinstance(error, TruecastError):
        write_stderr(format_error(error))
    else:
        from traceback import format_exception

        # Usually a bug in the user's validator, whose message may quote the value.
        write_stderr(redact("".join(format_exception(error))).rstrip("\n"))
    return 1 if isinstance(error, ReplyError) else 3 if isinstance(error, ProviderError) else 2


def format_error(error: TruecastError) -> str:
    """Format `error` and its issues, with an excerpt and a caret for each location in the reply."""
    if not isinstance(error, ReplyError):
        return f"error: {sanitize_text(str(error), 2000)}"
    lines = [f"error: {error.kind}: {error.message}"]
    if not any(issue.place for issue in error.issues):
        lines += _format_location(error.place)
    for issue in error.issues[:_MAX_ISSUES_SHOWN]:
        lines += [f"  {issue}", *_format_location(issue.place)]
    if len(error.issues) > _MAX_ISSUES_SHOWN:
        lines.append(f"  and {len(error.issues) - _MAX_ISSUES_SHOWN} more")
    return "\n".join(map(_to_single_line, lines))


def format_count(count: int, noun: str) -> str:
    """Return text such as `1 row` or `1,200 rows`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def format_counts(counts: dict[str, int], max_count: int = 8) -> str:
    """Return text such as `qty 12, city 3, and 2 more`."""
    parts = [f"{name} {count:,}" for name, count in list(counts.items())[:max_count]]
    if len(counts) > max_count:
        parts.append(f"and {len(counts) - max_count} more")
    return ", ".join(parts) or "none"


def _format_location(location: Location | None) -> list[str]:
    if location is None:
        return []
    label = f"    line {location.line}, column {location.column}: "
    prefix = escape_control_characters(_to_single_line(location.excerpt[: location.caret]))
    width = sum(1 + (unicodedata.east_asian_width(character) in "WF") for character in prefix)
    return [label + location.excerpt, " " * (len(label) + width) + "^"]


def _to_single_line(text: str) -> str:
    return re.sub(r"[\t\n\r]", " ", text)
