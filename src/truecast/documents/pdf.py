"""Reads the text layer of a PDF file with PDFium, and finds the pages that only a vision model can read."""

import math
import threading
import unicodedata
from collections.abc import Iterator
from contextlib import closing
from ctypes import c_double
from typing import Any

from truecast.core.extras import import_extra
from truecast.core.messages import Media
from truecast.documents.document import (
    IMAGE_PLACEHOLDER,
    MAX_PAGES,
    MAX_SOURCE_CHARACTERS,
    MIN_CONTENT_IMAGE_AREA,
    PAGE_SEPARATOR,
    Document,
    create_read_error,
    validate_size,
)
from truecast.documents.pdf_integrity import validate_blank_pages, validate_file
from truecast.documents.pdf_layout import Fragment, PageFormatter, create_fragments

pdfium = import_extra("pypdfium2", "documents")

# PDFium is not thread-safe, even for separate documents.
_PDFIUM_LOCK = threading.Lock()
# A scan may have a stamp or a fax header as text. With more text, the image is a background or has OCR text.
_MAX_STAMP_CHARACTERS = 200
# On a page without text, more path segments than this are letters that were converted to outlines.
_MAX_RULE_SEGMENTS = 100
# Above this share of characters without a Unicode mapping, the text layer is unusable.
_MAX_UNMAPPED_SHARE = 0.05


def read_pdf(content: bytes, name: str) -> Document:
    """A PDF with a scanned page becomes `Media` as a whole, with the text that it has."""
    validate_file(content, name)
    pages, scanned_page_numbers, character_count = [], [], 0
    with _PDFIUM_LOCK, closing(_open_pdf(content, name)) as pdf:
        validate_size(name, len(pdf), MAX_PAGES, "pages")
        formatter = PageFormatter()
        for index in range(len(pdf)):
            with closing(_load_page(pdf, index, name)) as page, closing(page.get_textpage()) as text_page:
                character_count += text_page.count_chars()
                validate_size(name, character_count, MAX_SOURCE_CHARACTERS, "characters or more")
                text = formatter.format_page(create_fragments(_iter_characters(page, text_page)))
                if (is_garbled := _is_garbled(text)) or _is_scanned(page, text_page, text):
                    scanned_page_numbers.append(index + 1)
                    text = IMAGE_PLACEHOLDER if is_garbled else f"{text}\n{IMAGE_PLACEHOLDER}".lstrip()
            pages.append(f"{text}\n")
    validate_blank_pages(content, name, [index for index, page in enumerate(pages) if page.isspace()])
    text = PAGE_SEPARATOR.join(pages)
    if not scanned_page_numbers:
        return Document(text)
    numbers = ", ".join(map(str, scanned_page_numbers[:10])) + ", ..." * (len(scanned_page_numbers) > 10)
    description = f"{name} (no text layer on page {numbers})"
    return Document.from_parts([Media(content, "application/pdf", text, description=description)])


def _open_pdf(content: bytes, name: str) -> Any:
    try:
        pdf = pdfium.PdfDocument(content)
    except pdfium.PdfiumError as error:
        is_encrypted = error.err_code in (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY)
        cause = "it is encrypted; remove its password" if is_encrypted else "it is a damaged PDF file"
        raise create_read_error(name, cause) from None
    if pdf.get_formtype() == pdfium.raw.FORMTYPE_XFA_FULL:
        pdf.close()
        raise create_read_error(name, "it is an XFA form, whose pages have no content; print it to a PDF")
    pdf.init_forms()
    return pdf


def _load_page(pdf: Any, index: int, name: str) -> Any:
    """Load a page with its form fields and annotations merged into its content."""
    try:
        page = pdf[index]
        if pdfium.raw.FPDFPage_GetAnnotCount(page):
            pdfium.raw.FPDFPage_Flatten(page, pdfium.raw.FLAT_NORMALDISPLAY)
            page.close()
            page = pdf[index]
    except pdfium.PdfiumError:
        raise create_read_error(name, f"page {index + 1} is damaged") from None
    return page


def _iter_characters(page: Any, text_page: Any) -> Iterator[Fragment | None]:
    """Yield the characters of the page in drawing order, and None for whitespace."""
    raw, handle = pdfium.raw, text_page.raw
    box, matrix, x, y = raw.FS_RECTF(), raw.FS_MATRIX(), c_double(), c_double()
    # Text that overflows the page is content. Text that is far outside it is hidden on purpose.
    bounds, margin = page.get_bbox(), min(page.get_size()) / 2
    page_left, page_bottom, page_right, page_top = (
        *(b - margin for b in bounds[:2]),
        *(b + margin for b in bounds[2:]),
    )
    for index in range(text_page.count_chars()):
        character = chr(raw.FPDFText_GetUnicode(handle, index))
        if character.isspace():
            yield None
            continue
        raw.FPDFText_GetLooseCharBox(handle, index, box)
        if box.right < page_left or box.left > page_right or box.top < page_bottom or box.bottom > page_top:
            continue
        if raw.FPDFText_IsHyphen(handle, index):
            character = "-"
        elif raw.FPDFText_HasUnicodeMapError(handle, index):
            character = "\ufffd"
        raw.FPDFText_GetMatrix(handle, index, matrix)
        raw.FPDFText_GetCharOrigin(handle, index, x, y)
        # Coordinates are rotated so that the text runs from left to right.
        angle = math.atan2(matrix.b, matrix.a)
        cosine, sine = math.cos(angle), math.sin(angle)
        box_width, box_height = box.right - box.left, box.top - box.bottom
        left = x.value * cosine + y.value * sine
        yield Fragment(
            character,
            left=left,
            right=left + abs(box_width * cosine) + abs(box_height * sine),
            baseline=y.value * cosine - x.value * sine,
            height=abs(box_width * sine) + abs(box_height * cosine),
            direction=round(math.degrees(angle) / 15) % 24,
            order=index,
        )


def _is_garbled(text: str) -> bool:
    visible = "".join(text.split())
    unmapped_count = sum(char == "\ufffd" or unicodedata.category(char) in ("Cc", "Co") for char in visible)
    return unmapped_count > _MAX_UNMAPPED_SHARE * len(visible)


def _is_scanned(page: Any, text_page: Any, text: str) -> bool:
    """Whether `page` has content that is not in its text layer."""
    raw = pdfium.raw
    boxes = [_get_page_box(image) for image in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE])]
    if not text:
        paths = page.get_objects([raw.FPDF_PAGEOBJ_PATH])
        return bool(boxes) or sum(map(raw.FPDFPath_CountSegments, paths)) > _MAX_RULE_SEGMENTS
    image_area = sum((right - left) * (top - bottom) for left, bottom, right, top in boxes)
    if image_area < MIN_CONTENT_IMAGE_AREA * math.prod(page.get_size()):
        return False
    return sum(len(text_page.get_text_bounded(*box)) for box in set(boxes)) <= _MAX_STAMP_CHARACTERS


def _get_page_box(page_object: Any) -> tuple[float, float, float, float]:
    """The bounds of `page_object` on the page. PDFium gives them relative to the enclosing form object."""
    box: tuple[float, float, float, float] = page_object.get_bounds()
    while page_object := page_object.container:
        box = page_object.get_matrix().on_rect(*box)
    return box
