"""The interactive prompt of `truecast review`: one command per line, from a terminal or a pipe."""

import re
import sys
from contextlib import suppress
from functools import partial

import click

from truecast.cli.output import (
    format_error,
    write_stderr,
)
from truecast.core.errors import ReplyError, sanitize_text
from truecast.core.json_value import JsonValue, dump_json, get_at_path
from truecast.extraction.paths import ABSENT, parse_path, set_at_path
from truecast.operations.review import OverridableError, ReviewQueue
from truecast.operations.review_drafts import is_partial_draft
from truecast.redaction import redact
from truecast.storage.records import Entry
from truecast.syntax import parse_json_value

_COMMAND_LIST = (
    "JSON | set PATH VALUE | unset PATH | edit | accept | override | reject | skip | undo | quit | help"
)
_HELP_TEXT = """\
  {"qty": 3, ...}       the whole value, as JSON
  set lines[2].qty 3    change one field of the draft (a PATH with spaces goes in quotes)
  unset lines[2]        remove a field or an item from the draft
  e, edit               change the draft in $EDITOR
  a, accept             save the draft unchanged
  override [NOTE]       save the draft although it fails a validator, a check or Grounded
  r, reject [NOTE]      record that the row has no valid value
  s, skip               leave the row in the queue
  u, undo               revert the last decision, and return to its row
  q, quit               stop; every decision is already saved
A change is saved as soon as it makes the value valid."""
_JSON_VALUE = r'[\[{"].*|true|false|null|-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?'
_MAX_SECTION_LENGTH = 20_000


class RowEditor:
    """A row and the draft that the reviewer is editing."""

    def __init__(self, queue: ReviewQueue, entry: Entry, queue_position: int) -> None:
        draft = queue.get_draft(entry)
        self.entry, self.queue_position = entry, queue_position
        self.text = self.initial_text = _format_json(draft.data) if draft else ""
        # A partial draft can be valid yet lack items, so a `set` alone must not save it.
        self.is_partial = is_partial_draft(entry, draft)

    def show_row(self, row_count: int) -> None:
        entry, row_id = self.entry, sanitize_text(str(self.entry.id))
        write_stderr(
            f"\n── {self.queue_position:,} of {row_count:,} · row {entry.position} · id {row_id} ──",
            bold=True,
        )
        _write_section("Source", entry.source)
        for attempt in entry.result.attempts:
            if attempt.reply is not None:
                _write_section(f"Reply ({attempt.purpose}, {attempt.stop})", attempt.reply)
        if self.text:
            _write_section("Draft (it may be incomplete)" if self.is_partial else "Draft", self.text)
        if entry.result.error:
            write_stderr(format_error(entry.result.error), fg="red")

    def set_field(self, key: str, value: JsonValue) -> None:
        data = parse_json_value(self.text) if self.text else {}
        path = parse_path(key, data)
        if path is None or (value is ABSENT and get_at_path(data, path, ABSENT) is ABSENT):
            raise click.ClickException(f"the draft has no path {key}")
        self.text = _format_json(set_at_path(data, path, value))

    def open_in_editor(self) -> None:
        initial_text = self.text or "".join(self.entry.replies[-1:]) or "{}"
        edited_text = click.edit(initial_text, extension=".json", require_save=False)
        if edited_text is None or edited_text.strip() in ("", initial_text.strip()):
            raise click.ClickException("nothing was changed")
        self.text = edited_text.removeprefix("\ufeff").strip()


class ReviewPrompt:
    def __init__(self, queue: ReviewQueue, *, include_successful: bool = False) -> None:
        self._queue = queue
        self._iter_entries = partial(queue.iter_undecided, include_successful=include_successful)
        self._decided_rows: list[RowEditor] = []

    def run_loop(self) -> None:
        """Prompt until the queue or the input ends, or the reviewer quits."""
        if sys.stdin.isatty():
            with suppress(ImportError):
                import readline  # noqa: F401  Gives `input` line editing, and lines of any length.
        row_count = sum(1 for _ in self._iter_entries())
        with suppress(EOFError):
            for queue_position, entry in enumerate(self._iter_entries(), 1):
                editor_stack = [RowEditor(self._queue, entry, queue_position)]
                while editor_stack:
                    editor_stack[-1].show_row(row_count)
                    if previous_editor := self._read_decision(editor_stack[-1]):
                        editor_stack.append(previous_editor)
                    else:
                        editor_stack.pop()

    def _read_decision(self, editor: RowEditor) -> RowEditor | None:
        """Run commands until the row is decided or skipped. After `undo`, return the reopened row."""
        write_stderr(_COMMAND_LIST, dim=True)
        while True:
            line = _read_line()
            command_name, _, argument = line.partition(" ")
            try:
                match command_name.lower(), argument.strip():
                    case "q" | "quit", "":
                        raise EOFError
                    case "s" | "skip", "":
                        return None
                    case "u" | "undo", "" if self._decided_rows:
                        self._queue.reopen_entry(self._decided_rows[-1].entry)
                        return self._decided_rows.pop()
                    case "r" | "reject", note:
                        self._queue.reject(editor.entry, note)
                        write_stderr("Rejected.", fg="yellow")
                    case "override", note:
                        self._save_correction(editor, note, override=True)
                    case _:
                        if not _apply_draft_command(editor, line):
                            continue
                        self._save_correction(editor)
            except click.ClickException as error:
                write_stderr(f"error: {error.message}", fg="red")
            except ReplyError as error:
                write_stderr(f"{format_error(error)}\nNot saved.", fg="red")
                if isinstance(error, OverridableError):
                    write_stderr("If the value is right, `override [NOTE]` saves it and records this.")
            else:
                self._decided_rows.append(editor)
                return None

    def _save_correction(self, editor: RowEditor, note: str = "", *, override: bool = False) -> None:
        if editor.text == editor.initial_text:
            result = self._queue.accept(editor.entry, note, override=override)
        else:
            result = self._queue.correct_text(editor.entry, editor.text, note, override=override)
        for repair in result.repairs:
            write_stderr(f"repaired: {repair}", fg="yellow")
        write_stderr(f"Saved: {sanitize_text(dump_json(result.data), 500)}", fg="green")


def _apply_draft_command(editor: RowEditor, line: str) -> bool:
    """Apply the command in `line` to the draft, and return whether to save it."""
    if set_match := re.fullmatch(
        r'set\s+(?:"(.+?)"|([^\s=]+))(?:\s*=\s*|\s+)(.+)|unset\s+"?(.+?)"?', line, re.I
    ):
        quoted_key, key, text, unset_key = set_match.groups()
        value = ABSENT if unset_key else parse_json_value(text) if re.fullmatch(_JSON_VALUE, text) else text
        editor.set_field(quoted_key or key or unset_key, value)
        if editor.is_partial:
            write_stderr("The draft may be incomplete. When nothing is missing from it, `accept` it.")
        return not editor.is_partial
    if line.lower() in ("e", "edit"):
        editor.open_in_editor()
    elif re.fullmatch(_JSON_VALUE, line):
        while _has_unclosed_brackets(line) and (next_line := _read_line("... ")):
            line += f"\n{next_line}"
        parse_json_value(line)  # Malformed JSON must not replace the draft.
        editor.text = line
    elif line.lower() not in ("a", "accept"):
        write_stderr(_HELP_TEXT if line else _COMMAND_LIST)
        return False
    editor.is_partial = False
    return True


def _has_unclosed_brackets(text: str) -> bool:
    """Return whether the pasted JSON in `text` continues on the next line."""
    unquoted_text = re.sub(r'"(?:[^"\\\n]|\\.)*"', "", text)
    return unquoted_text.count("{") + unquoted_text.count("[") > unquoted_text.count(
        "}"
    ) + unquoted_text.count("]")


def _read_line(prompt: str = "> ") -> str:
    # `input` writes its prompt to stdout, which is for JSON unless it is the terminal.
    if sys.stdin.isatty() and sys.stdout.isatty():
        return input(prompt).strip()
    click.echo(prompt, nl=False, err=True)
    line = sys.stdin.buffer.readline()
    if not sys.stdin.isatty() or not line:
        write_stderr()
    if not line:
        raise EOFError
    try:
        return line.decode("utf-8-sig").strip()
    except UnicodeError:
        raise click.UsageError("the piped input is not UTF-8 text") from None


def _write_section(title: str, text: str) -> None:
    write_stderr(title, fg="cyan")
    write_stderr("  │ " + redact(text)[:_MAX_SECTION_LENGTH].replace("\n", "\n  │ ") if text else "  (empty)")
    if len(text) > _MAX_SECTION_LENGTH:
        write_stderr(f"  and {len(text) - _MAX_SECTION_LENGTH:,} more characters; see --list", dim=True)


def _format_json(data: JsonValue, indent: str = "") -> str:
    """Indent `data` as JSON, preserving number literals. Short containers stay on one line."""
    if not isinstance(data, dict | list):
        return dump_json(data)
    child_indent = indent + "  "
    if isinstance(data, dict):
        brackets, parts = (
            "{}",
            [f"{dump_json(key)}: {_format_json(value, child_indent)}" for key, value in data.items()],
        )
    else:
        brackets, parts = "[]", [_format_json(item, child_indent) for item in data]
    body = ", ".join(parts)
    if len(body) > 80:
        body = f"\n{child_indent}" + f",\n{child_indent}".join(parts) + f"\n{indent}"
    return brackets[0] + body + brackets[1]
