"""Reads a Word file. python-docx opens the package; its text API omits text boxes and tracked insertions."""

import re
from io import BytesIO
from typing import Any
from zipfile import ZipFile

from truecast.core.extras import import_extra
from truecast.core.messages import Media
from truecast.documents.document import (
    IMAGE_PLACEHOLDER,
    MAX_FILE_BYTES,
    MAX_MARKUP_BYTES,
    MIN_CONTENT_IMAGE_AREA,
    OMITTED_IMAGE_PLACEHOLDER,
    PAGE_SEPARATOR,
    Document,
    create_read_error,
    validate_size,
)
from truecast.documents.formats import detect_image_type
from truecast.documents.tables import MAX_COLUMN_SPAN, format_row, normalize_lines

docx = import_extra("docx", "documents")

_WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_RELATIONSHIP = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}"
# An A4 page, in square English Metric Units.
_PAGE_AREA = 7_560_000 * 10_692_000
# Where Word last broke a page. It also writes one after each explicit break.
_RENDERED_BREAK = "\x0e"
_LITERALS = {"tab": "\t", "ptab": "\t", "cr": "\n", "noBreakHyphen": "-"}
# Deleted or moved text, properties, and the second copy of a text box for older readers.
_SKIPPED_TAGS = {"del", "moveFrom", "pPr", "rPr", "Fallback"}


def read_docx(content: bytes, name: str) -> Document:
    """Headers come before the body, and notes and footers after it."""
    _validate_archive(content, name)
    main_part = docx.Document(BytesIO(content)).part
    reader = _PartReader(name)
    texts = [
        *reader.read_related_parts(main_part, "header"),
        reader.read_part(main_part),
        *reader.read_related_parts(main_part, "footnotes", "endnotes", "footer"),
    ]
    return Document.from_parts([normalize_lines("\n".join(texts)), *reader.images])


def _validate_archive(content: bytes, name: str) -> None:
    # zipfile never decompresses more than a member's declared size.
    with ZipFile(BytesIO(content)) as archive:
        members = archive.infolist()
    if not any(member.filename.startswith("word/") for member in members):
        raise create_read_error(name, "it is a ZIP archive or a spreadsheet, not a DOCX file")
    markup_size = sum(member.file_size for member in members if "/media/" not in member.filename)
    validate_size(name, markup_size, MAX_MARKUP_BYTES, "decompressed bytes of XML")
    validate_size(name, sum(member.file_size for member in members), MAX_FILE_BYTES, "decompressed bytes")


class _PartReader:
    def __init__(self, name: str) -> None:
        self.images: list[Media] = []
        self._name = name
        self._part: Any = None

    def read_related_parts(self, main_part: Any, *kinds: str) -> list[str]:
        """The distinct texts of the parts with these relationship types."""
        parts = [
            relationship.target_part
            for kind in kinds
            for relationship in main_part.rels.values()
            if relationship.reltype.endswith(f"/{kind}")
        ]
        return list(dict.fromkeys(map(self.read_part, parts)))

    def read_part(self, part: Any) -> str:
        self._part = part
        root = part.element if hasattr(part, "element") else docx.oxml.parse_xml(part.blob)
        text = re.sub(rf"\f([\n\t ]*){_RENDERED_BREAK}", "\f\\1", self._read_element(root))
        return text.replace(_RENDERED_BREAK, PAGE_SEPARATOR)

    def _read_element(self, element: Any) -> str:
        tag = str(element.tag).rpartition("}")[2]
        match tag:
            case "t":
                return str(element.text or "")
            case "br":
                return PAGE_SEPARATOR if element.get(f"{_WORD}type") == "page" else "\n"
            case "lastRenderedPageBreak":
                return _RENDERED_BREAK
            case "p":
                return self._read_paragraph(element)
            case "r" if _is_enabled(element, "rPr", "vanish"):
                return ""
            case "r" if element.find(f"{_WORD}rPr/{_WORD}vertAlign[@{_WORD}val='superscript']") is not None:
                return f" {self._read_children(element)}"  # A footnote mark must not extend a number.
            case "r" if _is_enabled(element, "rPr", "strike"):
                return f" ~~{self._read_children(element)}~~ "
            case "tr":
                return self._read_row(element)
            case "altChunk" | "OLEObject":
                raise create_read_error(self._name, "it has an embedded file; save it as a PDF")
            case "inline" | "anchor":
                return self._read_drawing(element) + self._read_children(element)
        return "" if tag in _SKIPPED_TAGS else _LITERALS.get(tag) or self._read_children(element)

    def _read_children(self, element: Any) -> str:
        return "".join(map(self._read_element, element))

    def _read_paragraph(self, paragraph: Any) -> str:
        prefix = PAGE_SEPARATOR if _is_enabled(paragraph, "pPr", "pageBreakBefore") else ""
        suffix = ""
        if (section := paragraph.find(f"{_WORD}pPr/{_WORD}sectPr")) is not None:
            # The properties of a section are at its end, and say how it starts.
            following = section.xpath("following::w:sectPr[1]/w:type/@w:val")
            suffix = "" if following in (["continuous"], ["nextColumn"]) else PAGE_SEPARATOR
        return f"\n{prefix}{self._read_children(paragraph)}\n{suffix}"

    def _read_row(self, row: Any) -> str:
        if _is_enabled(row, "trPr", "del"):
            return ""
        cells = [""] * _get_count(row, "trPr", "gridBefore")
        # A cell may be inside a content control.
        for cell in row.xpath("*[local-name()='tc'] | *[local-name()!='tc']/*/*[local-name()='tc']"):
            cells += [self._read_children(cell), *[""] * (_get_count(cell, "tcPr", "gridSpan") - 1)]
        if row.find(f".//{_WORD}tbl") is not None:
            return "".join(cells)
        prefix = _RENDERED_BREAK if any(_RENDERED_BREAK in cell for cell in cells) else ""
        return prefix + format_row([cell.replace(_RENDERED_BREAK, "") for cell in cells])

    def _read_drawing(self, drawing: Any) -> str:
        """Collect a picture that is large enough to be a scan."""
        extent, picture = drawing.find("{*}extent"), drawing.find(".//{*}blip")
        if extent is None or picture is None:
            return ""
        if int(extent.get("cx")) * int(extent.get("cy")) >= MIN_CONTENT_IMAGE_AREA * _PAGE_AREA:
            image_part = self._part.related_parts.get(picture.get(f"{_RELATIONSHIP}embed"))
            description = f"{self._name} (image {len(self.images) + 1})"
            if not (media_type := image_part and detect_image_type(image_part.blob)):
                raise create_read_error(description, "it is linked, or is not PNG, JPEG, GIF or WebP")
            self.images.append(Media(image_part.blob, media_type, description=description))
            return f" {IMAGE_PLACEHOLDER} "
        return f" {OMITTED_IMAGE_PLACEHOLDER} "


def _is_enabled(element: Any, properties_tag: str, tag: str) -> bool:
    flag = element.find(f"{_WORD}{properties_tag}/{_WORD}{tag}")
    return flag is not None and flag.get(f"{_WORD}val") not in ("0", "false", "off")


def _get_count(element: Any, properties_tag: str, tag: str) -> int:
    setting = element.find(f"{_WORD}{properties_tag}/{_WORD}{tag}")
    return 0 if setting is None else min(int(setting.get(f"{_WORD}val")), MAX_COLUMN_SPAN)
