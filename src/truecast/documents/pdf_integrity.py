"""Detects the damage that PDFium hides: it reads a corrupt page as a shorter or a blank one."""

import re
import zlib
from base64 import a85decode
from io import BytesIO
from typing import Any

from truecast.core.extras import import_extra
from truecast.documents.document import MAX_MARKUP_BYTES, create_read_error, validate_size

_STREAM_START = re.compile(rb">>\s*stream\r?\n")
_FLATE_FILTER = re.compile(rb"/Filter\s*\[?\s*(/ASCII85Decode\s*)?/FlateDecode")
_OPERATOR = re.compile(rb"[A-Za-z01*'\"]{1,3}")


def validate_file(content: bytes, name: str) -> None:
    if b"%%EOF" not in content.rstrip(b"\0\r\n ")[-4096:]:
        raise create_read_error(name, "it is damaged or truncated: the PDF end marker is missing")
    if not _is_encrypted(content):
        _validate_streams(content, name)


def validate_blank_pages(content: bytes, name: str, indexes: list[int]) -> None:
    """Raise ReplyError unless a second parser finds that each of these pages is intact."""
    if not indexes or _is_encrypted(content):
        return
    reader = import_extra("pypdf", "documents").PdfReader(BytesIO(content))
    # Set after opening, because many valid files have harmless faults in their cross-reference table.
    reader.strict = True
    for index in indexes:
        if not _is_intact(reader.pages, index):
            raise create_read_error(name, f"page {index + 1} is damaged")


def _is_intact(pages: Any, index: int) -> bool:
    try:
        page = pages[index]
        if (contents := page.get_contents()) is None:
            # The parser stops at, or skips, a damaged key.
            has_valid_keys = "/Parent" in page and all(key.isascii() and key.isprintable() for key in page)
            return has_valid_keys and "/Contents" not in page
        return all(_OPERATOR.fullmatch(operator) for _, operator in contents.operations)
    except Exception:  # pypdf raises built-in exceptions too for malformed objects.
        return False


def _is_encrypted(content: bytes) -> bool:
    return b"/Encrypt" in content


def _validate_streams(content: bytes, name: str) -> None:
    """PDFium would decompress up to 1 GB for each stream."""
    total_size, position = 0, 0
    while match := _STREAM_START.search(content, position):
        dictionary = content[max(position, content.rfind(b"obj", position, match.start())) : match.start()]
        position = max(content.find(b"endstream", match.end()), match.end())
        if (filters := _FLATE_FILTER.search(dictionary)) and not re.search(rb"/Subtype\s*/Image", dictionary):
            data = content[match.end() : position]
            try:
                data = a85decode(data.strip(), adobe=True) if filters[1] else data
                if data.strip():
                    total_size += len(zlib.decompressobj().decompress(data, MAX_MARKUP_BYTES + 1))
            except ValueError, zlib.error:
                raise create_read_error(name, "a compressed stream is damaged") from None
            validate_size(name, total_size, MAX_MARKUP_BYTES, "decompressed bytes or more")
