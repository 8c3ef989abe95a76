"""Finds the YAML in a reply: a fence that declares it, or a run of lines whose keys name fields."""

import re
from collections.abc import Iterator
from functools import partial

from truecast.core.limits import Limits
from truecast.syntax.candidates import Candidate
from truecast.syntax.formats import FieldPredicate
from truecast.syntax.grammar import JsonSyntaxError
from truecast.syntax.scalars import search_sentence_signal

_MAX_BLOCKS = 1000
_KEY = r"[^\W\d][\w.\-]{0,60}+(?:[ ][\w\-]{1,30}+){0,2}+"
_COLON = r":(?=\s|\Z)"
_CONTINUATION = r"(?:[ \t]++\S|-(?:--)?(?!\S)|\#|\.\.\.|…)"
_find_blocks = re.compile(
    rf"""^[ ]{{0,3}}(?P<fence>`{{3,}}+|~{{3,}}+)(?i:ya?ml)[ \t\r]*+\n(?!\s*+[{{\[])
        (?P<fenced>(?:(?![ ]?(?P=fence))[^\n]*+\n?)*+)(?P<closer>[ ]?(?P=fence))?
    | ^[ ]?(?P<bare>(?:-[ ]|{_KEY}{_COLON})[^\n]*+
        (?: \n(?:{_KEY}|"[^"\n]*+"|'[^'\n]*+'){_COLON}[^\n]*+
          | (?:\n[ \t\r]*+(?=\n))*+\n(?:{_CONTINUATION}|[\w.\-]++{_COLON}(?<![A-Z]:))[^\n]*+ )*+)""",
    re.X | re.M,
).finditer
_find_keys = re.compile(rf"^[ \-]*+({_KEY}){_COLON}", re.M).findall
_match_heading = re.compile(rf"({_KEY}):\s*\n(?=[^\s#])").match
_replace_bold_labels = re.compile(rf"^([-*] )?\*\*({_KEY})(?::\*\*|\*\*:)(?=\s)", re.M).sub
_match_blank = re.compile(r"(?:\s|```|---)*+").fullmatch


def find_yaml_blocks(
    text: str, limits: Limits, is_field: FieldPredicate, *, expects_list: bool
) -> Iterator[list[Candidate]]:
    """Yield the documents of each block."""
    text = _replace_bold_labels(partial(_format_plain_label, keeps_bullet=expects_list), text)
    blocks: list[tuple[re.Match[str], int]] = []
    has_answer = False
    for block in _find_blocks(text):
        start = block.start("fenced" if block["fence"] else "bare")
        if not block["fence"] and (heading := _match_heading(text, start)) and not is_field(heading[1]):
            start = heading.end()
        body = text[start : block.end()]
        field_keys = [key for key in _find_keys(body) if is_field(key)]
        # Testing only the first block keeps the cost linear.
        is_whole = block.start() < 10_000 and all(
            _match_blank(text, *span) for span in ((0, block.start()), (block.end(), len(text)))
        )
        is_list = expects_list and is_whole and block["bare"] and block["bare"].startswith("- ")
        if block["fence"] or field_keys or (is_list and _is_scalar_list(body)):
            blocks.append((block, start))
            has_answer |= bool(block["fence"]) or _is_data(body.strip(), len(field_keys), is_whole=is_whole)
        if len(blocks) > _MAX_BLOCKS:
            raise JsonSyntaxError("too_large", f"the reply has over {_MAX_BLOCKS:,} YAML blocks", start)
    # Once one block is data, a single `key: value` line elsewhere may be part of it, and is not discarded.
    for block, start in blocks if has_answer else ():
        yield _read_block(text, block, start, limits)


def _format_plain_label(label: re.Match[str], *, keeps_bullet: bool) -> str:
    """The Markdown label `**key:**` as a YAML key of the same length."""
    return f"{'- ' if label[1] and keeps_bullet else ''}{label[2]}:".ljust(len(label[0]))


def _is_scalar_list(body: str) -> bool:
    """Whether bullets are short items, as opposed to sentences."""
    lines = body.strip().splitlines()
    return len(lines) > 1 and not any(map(search_sentence_signal, (line[2:] for line in lines)))


def _is_data(body: str, field_count: int, *, is_whole: bool) -> bool:
    """Whether unfenced lines are YAML, as opposed to a label and a sentence."""
    label, _, value = body.partition(":")
    if field_count > 1 or not field_count or value.lstrip(" \r").startswith("\n"):
        return True
    is_sentence = not value.lstrip().startswith(("[", "{", '"', "|", ">")) and search_sentence_signal(value)
    return is_whole and not label[0].isupper() and not is_sentence


def _read_block(text: str, block: re.Match[str], start: int, limits: Limits) -> list[Candidate]:
    from truecast.syntax.formats.yaml_documents import parse_documents

    body = text[start : block.end("fenced" if block["fence"] else "bare")]
    end = start + len(body.rstrip())
    if not block["fence"]:
        body = body.rstrip().removesuffix("\n---") + "\n"
    documents = parse_documents(body, start, limits.depth)
    if block["fence"] and not block["closer"]:
        documents[-1].error = JsonSyntaxError("truncated", "the fence never closes", len(text))
    for document in documents:
        document.start, document.end = start, end
    return documents
