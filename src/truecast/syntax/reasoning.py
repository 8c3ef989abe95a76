"""The tags that models put around their reasoning."""

import re

_TAG_NAME = r"""(?:\w{1,10}:)?(?:(?:think(?:ing)?|thoughts?|reasoning)(?:[_-]process)?|reflection|scratch_?pad
    |inner_monologue|생각|추론)"""
START_TAG = rf"""(?i:<{_TAG_NAME}(?:[ ][^<>\n]{{0,80}})?(?<!/)>(?!`(?!`)|[ ](?:tags?|blocks?|step|태그)\b)
    | \[think\] | ◁think▷ | <\|(?:begin_of_thought|start_thinking)\|>
    | <\|channel\|?>(?:analysis(?![ ]to=functions)|thought)
    | \A(?-i:analysis(?=[A-Z][a-z]*[ ,:]))
    | ```(?:thinking|reasoning|thought)\n)"""
END_TAG = rf"""(?i:</{_TAG_NAME}> | \[/think\] | ◁/think▷ | <\|end_(?:of_thought|thinking)\|> | <channel\|>
    | <\|channel\|>(?:final|commentary) | (?-i:assistant(?:final|commentary)))"""
_END_TAG_AT_LINE_END = re.compile(rf"{END_TAG}[ \t\r]*+\n", re.X)
_ANY_END_TAG = re.compile(END_TAG, re.X)
_search_fence_end = re.compile(r"\n```[ \t\r]*+\n").search


def find_end_tag(text: str, pos: int, start_tag: str) -> re.Match[str] | None:
    """Find the end of the reasoning block that `start_tag` opened."""
    if start_tag.startswith("`"):
        return _search_fence_end(text, pos)
    name = re.sub(r"\W.*", "", start_tag[1:].lower()) if start_tag.startswith("<") else ""
    while (end_tag := _ANY_END_TAG.search(text, pos)) and name not in end_tag[0].lower():
        pos = end_tag.end()
    return end_tag


def find_enclosed_end_tag(text: str, start: int, end: int, *, is_malformed: bool) -> int | None:
    """Return the offset of the last end tag inside an unfinished draft value, which extends past the tag.

    A truncated value may quote such a tag in a string, but not with a raw line break after it.
    """
    tags = (_ANY_END_TAG if is_malformed else _END_TAG_AT_LINE_END).finditer(text, start, end)
    return max((tag.start() for tag in tags), default=None)
