"""Detects the format of a file from its first bytes and its name."""

import codecs
import re
from typing import Literal

type FormatName = Literal["pdf", "docx", "html", "email", "image", "text", "unsupported"]

# How many leading bytes `detect_format` needs.
HEAD_SIZE = 4096

_MEDIA_TYPES = {
    "pdf": "application/pdf",
    "png": "image/png",
    "jpg": "image/jpeg",
    "jpeg": "image/jpeg",
    "gif": "image/gif",
    "webp": "image/webp",
}
_IMAGE_SIGNATURES = {
    "image/png": rb"\x89PNG\r\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"(?s)RIFF....WEBP",
}
_SIGNATURES: dict[FormatName, bytes] = {
    "pdf": rb"(?:\xef\xbb\xbf)?\s*%PDF-\d",
    "docx": rb"PK\x03\x04",
    # Legacy or encrypted Office files, RTF, TIFF, HEIC and gzip.
    "unsupported": rb"(?s)\xd0\xcf\x11\xe0|\{\\rtf|II\*\x00|MM\x00\*|\x00...ftyp|\x1f\x8b",
}
_FORMATS_BY_SUFFIX: dict[str, FormatName] = {
    "pdf": "pdf",
    "docx": "docx",
    **dict.fromkeys(["html", "htm", "xhtml"], "html"),
    **dict.fromkeys(["eml", "mht", "mhtml"], "email"),
    **dict.fromkeys(["txt", "md", "markdown"], "text"),
}
_CHARSET_SUPERSETS = {"euc_kr": "cp949", "iso8859-1": "cp1252", "ascii": "utf-8"}
_HTML_START = rb"(?i)(?:\xef\xbb\xbf)?\s*(?:<\?xml[^>]*>\s*)?<(?:!doctype html|html)"
_EMAIL_START = rb"(?i)(?:[\w-]+:.*\n(?:[ \t].*\n)*)*?(?:mime-version|message-id|received):"


def detect_format(head: bytes, name: str) -> FormatName:
    """A binary signature overrides the suffix of `name`, which overrides the look of a text."""
    for format_name, signature in _SIGNATURES.items():
        if re.match(signature, head):
            return format_name
    if detect_image_type(head, name):
        return "image"
    if suffix_format := _FORMATS_BY_SUFFIX.get(_get_suffix(name)):
        return suffix_format
    return "html" if re.match(_HTML_START, head) else "email" if re.match(_EMAIL_START, head) else "text"


def detect_image_type(head: bytes, name: str = "") -> str | None:
    """The media type of an image in a format that providers accept."""
    for media_type, signature in _IMAGE_SIGNATURES.items():
        if re.match(signature, head):
            return media_type
    return None if _get_suffix(name) == "pdf" else get_media_type(name)


def get_media_type(name: str) -> str | None:
    """The media type of an image or a PDF, by the suffix of `name`."""
    return _MEDIA_TYPES.get(_get_suffix(name))


def decode_text(content: bytes, charset: str) -> str:
    """Decode strictly. Browsers and mail clients read some declared charsets as their supersets."""
    codec = codecs.lookup(charset).name
    return content.decode(_CHARSET_SUPERSETS.get(codec, codec))


def _get_suffix(name: str) -> str:
    return name.rpartition(".")[2].lower()
