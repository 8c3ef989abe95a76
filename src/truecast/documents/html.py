"""Reads the visible text of HTML with the Lexbor parser. Nothing is fetched and no script runs."""

import re
from base64 import b64decode
from codecs import BOM_UTF8
from collections import defaultdict
from contextlib import suppress
from typing import Any

from truecast.core.extras import import_extra
from truecast.core.messages import Media
from truecast.documents.document import (
    IMAGE_PLACEHOLDER,
    MAX_MARKUP_BYTES,
    MAX_SOURCE_CHARACTERS,
    MIN_CONTENT_IMAGE_BYTES,
    OMITTED_IMAGE_PLACEHOLDER,
    PAGE_SEPARATOR,
    Document,
    create_read_error,
    validate_size,
)
from truecast.documents.formats import HEAD_SIZE, decode_text, detect_image_type
from truecast.documents.tables import MAX_COLUMN_SPAN, format_row, normalize_lines

lexbor = import_extra("selectolax.lexbor", "documents")

_HIDDEN_SELECTOR = """head, title, script, style, template, noscript, iframe, datalist, dialog:not([open]),
    [hidden], input[type=hidden], input[type=password]"""
_BLOCK_TAGS = {
    "address", "article", "aside", "blockquote", "br", "caption", "center", "dd", "details", "div", "dl",
    "dt", "fieldset", "figcaption", "figure", "footer", "form", "h1", "h2", "h3", "h4", "h5", "h6", "header",
    "hr", "legend", "li", "main", "nav", "ol", "p", "pre", "section", "summary", "table", "ul",
}  # fmt: skip
_DISPLAY = re.compile(r"(?<![\w-])display\s*:\s*([\w-]+)", re.I)
_HIDING_STYLE = re.compile(
    r"(?<![\w-])(?:visibility\s*:\s*(?:hidden|collapse)|opacity\s*:\s*0(?![.\d]*[1-9])"
    r"|(?:left|top|text-indent)\s*:\s*-\d{4})",
    re.I,
)
# A container may set this to remove the gaps between children that have their own font size.
_ZERO_FONT_SIZE = re.compile(r"font-size\s*:\s*0(?![.\d]*[1-9])", re.I)
_PAGE_BREAK = re.compile(r"break-(before|after)\s*:\s*(?:always|page)", re.I)
_NESTING_TAG = re.compile(
    rf"<(/?)(?:{'|'.join(_BLOCK_TAGS - {'br', 'dd', 'dt', 'hr', 'li', 'p'})})[\s>]", re.I
)
_MAX_DEPTH = 5000
_MAX_STYLE_MATCHES = 1_000_000
_CHARSET = re.compile(rb"<meta[^>]+charset\s*=\s*[\"']?([\w-]+)", re.I)


def read_html_file(content: bytes, name: str, encoding: str) -> Document:
    validate_size(name, len(content), MAX_MARKUP_BYTES, "bytes")
    if not content.startswith(BOM_UTF8) and (declaration := _CHARSET.search(content[:HEAD_SIZE])):
        encoding = declaration[1].decode()
    return read_html(decode_text(content, encoding), name)


def read_html(markup: str, name: str) -> Document:
    _validate_depth(markup, name)
    tree = lexbor.LexborHTMLParser(markup)
    reader = _TreeReader(tree, name)
    text = normalize_lines(reader.read_node(tree.root)).strip(PAGE_SEPARATOR)
    return Document.from_parts([text, *reader.images])


def _validate_depth(markup: str, name: str) -> None:
    """Parsing takes quadratic time in the nesting depth, which is estimated here from the block tags."""
    depth = 0
    for match in _NESTING_TAG.finditer(markup):
        depth = max(0, depth - 1) if match[1] else depth + 1
        if depth > _MAX_DEPTH:
            raise create_read_error(name, "it is nested too deeply")


class _TreeReader:
    def __init__(self, tree: Any, name: str) -> None:
        self.images: list[Media] = []
        self._name = name
        self._cell_count = 0
        self._styles = _match_styles(tree, name)

    def read_node(self, node: Any, *, is_preformatted: bool = False) -> str:
        if node.is_text_node:
            text = re.sub("[\u00ad\u200b\u200c\ufeff]", "", node.text_content)
            return text if is_preformatted else re.sub(r"\s+", " ", text)
        if not node.is_element_node or _is_hidden(node, style := self._get_style(node)):
            return ""
        text = self._read_element(node, is_preformatted or node.tag in ("pre", "textarea"))
        if node.tag in _BLOCK_TAGS or re.search(r"display\s*:\s*(?:block|flex|grid|table-row)", style):
            text = f"\n{text}\n"
        elif _DISPLAY.search(self._get_style(node.parent)) or _DISPLAY.search(style):
            text = f" {text} "
        return _add_page_breaks(text, style)

    def _get_style(self, node: Any) -> str:
        return f"{self._styles.get(node.mem_id, '')};{node.attributes.get('style') or ''}"

    def _read_element(self, node: Any, is_preformatted: bool) -> str:
        attributes = node.attributes
        match node.tag:
            case "tbody" | "thead" | "tfoot":
                return self._read_rows(node)
            case "img":
                return self._read_image(attributes.get("src") or "", attributes.get("alt") or "")
            case "input" if attributes.get("type") in ("checkbox", "radio"):
                return " [x] " if "checked" in attributes else " [ ] "
            case "input":
                return f" {attributes.get('value') or ''} "
            case "select":
                option = node.css_first("option[selected]") or node.css_first("option")
                return f" {option.text()} " if option else ""
        pieces, previous_is_element = [""], False
        for child in node.iter(include_text=True):
            child_text = self.read_node(child, is_preformatted=is_preformatted)
            # CSS may separate adjacent elements, so their digits must not become one number.
            is_boundary = child.tag in ("sup", "sub") or (previous_is_element and child.is_element_node)
            if is_boundary and pieces[-1][-1:].isdigit() and child_text[:1].isdigit():
                pieces.append(" ")
            if child_text:
                pieces.append(child_text)
                previous_is_element = child.is_element_node
        text = "".join(pieces)
        # Struck-out text, such as a former price, is marked as in Markdown.
        return f" ~~{text}~~ " if node.tag in ("del", "s", "strike") and text.strip() else text

    def _read_rows(self, section: Any) -> str:
        """A cell that spans rows or columns is followed by empty cells, so that each column stays aligned."""
        lines, last_spanned_rows = [], dict[int, int]()
        for row_index, row in enumerate(self._get_visible_children(section)):
            cells: list[str] = []
            for cell in self._get_visible_children(row):
                start = len(cells)
                while last_spanned_rows.get(len(cells), -1) >= row_index:
                    cells.append("")
                for text in [self.read_node(cell), *[""] * (_get_span(cell, "colspan") - 1)]:
                    last_spanned_rows[len(cells)] = row_index + _get_span(cell, "rowspan") - 1
                    cells.append(text)
                self._cell_count += len(cells) - start
                validate_size(self._name, self._cell_count, MAX_SOURCE_CHARACTERS // 3, "cells or more")
            # A table that has other tables, or one column, is a page layout.
            is_layout = len(cells) == 1 or row.css_first("table")
            text = "\n".join(["", *cells, ""]) if is_layout else format_row(cells)
            lines.append(_add_page_breaks(text, self._get_style(row)))
        return "".join(lines)

    def _get_visible_children(self, node: Any) -> list[Any]:
        children = (child for child in node.iter() if child.is_element_node)
        return [child for child in children if not _is_hidden(child, self._get_style(child))]

    def _read_image(self, source: str, alternative_text: str) -> str:
        header, _, encoded = source.partition(",")
        content = b64decode(encoded + "==") if re.fullmatch("data:.*;base64", header) else b""
        if len(content) >= MIN_CONTENT_IMAGE_BYTES and (media_type := detect_image_type(content)):
            description = f"{self._name} (image {len(self.images) + 1})"
            self.images.append(Media(content, media_type, description=description))
            return f" {IMAGE_PLACEHOLDER} "
        return f" {OMITTED_IMAGE_PLACEHOLDER} {alternative_text} "


def _add_page_breaks(text: str, style: str) -> str:
    sides = {side.lower() for side in _PAGE_BREAK.findall(style)}
    return PAGE_SEPARATOR * ("before" in sides) + text + PAGE_SEPARATOR * ("after" in sides)


def _is_hidden(node: Any, style: str) -> bool:
    displays = _DISPLAY.findall(style)
    if (displays and displays[-1].lower() == "none") or _HIDING_STYLE.search(style):
        return True
    return bool(_ZERO_FONT_SIZE.search(style)) and "font-size" not in (node.inner_html or "")


def _get_span(cell: Any, attribute: str) -> int:
    digits = re.match(r"\s*([0-9]{1,9})", cell.attributes.get(attribute) or "")
    return min(max(int(digits[1]), 1), MAX_COLUMN_SPAN) if digits else 1


def _match_styles(tree: Any, name: str) -> dict[int, str]:
    """The declarations that apply to each node, in source order, by the node's `mem_id`."""
    declarations_by_node, match_count = defaultdict(list), 0
    sheets = tree.css("style:not([media]), style[media*=all], style[media*=screen]")
    rules = [rule for sheet in sheets for rule in _parse_rules(sheet.text())]
    for selector, declarations in [*rules, (_HIDDEN_SELECTOR, "visibility:hidden")]:
        with suppress(lexbor.SelectolaxError):
            match_count += len(nodes := tree.css(selector))
            validate_size(name, match_count, _MAX_STYLE_MATCHES, "matches of CSS rules")
            for node in nodes:
                declarations_by_node[node.mem_id].append(declarations)
    return {node_id: ";".join(declarations) for node_id, declarations in declarations_by_node.items()}


def _parse_rules(sheet: str) -> list[tuple[str, str]]:
    """The selector and declarations of each top-level rule that affects visibility or page breaks."""
    rules, depth, selector = [], 0, ""
    tokens = re.split(r"([{}])", re.sub(r"(?s)/\*.*?(?:\*/|\Z)|<!--|-->", "", sheet))
    for text, brace in zip(tokens[::2], tokens[1::2], strict=False):
        if brace == "{" and depth == 0:
            selector = text.rpartition(";")[2].strip()
        elif brace == "}" and depth == 1 and not selector.startswith("@"):
            patterns = (_DISPLAY, _HIDING_STYLE, _ZERO_FONT_SIZE, _PAGE_BREAK)
            if any(pattern.search(text) for pattern in patterns):
                rules.append((selector, text))
        depth = max(0, depth + (1 if brace == "{" else -1))
    return rules
