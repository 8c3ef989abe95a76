"""Reads an email. The headers and the body are the first page, and each attachment starts a new one."""

from collections.abc import Iterator
from email import message_from_bytes, policy
from email.errors import HeaderDefect
from email.message import MIMEPart
from mimetypes import guess_extension
from typing import Protocol

from truecast.core.messages import Media
from truecast.documents.document import (
    MAX_SOURCE_CHARACTERS,
    MIN_CONTENT_IMAGE_BYTES,
    OMITTED_IMAGE_PLACEHOLDER,
    PAGE_SEPARATOR,
    Document,
    create_read_error,
    validate_size,
)
from truecast.documents.formats import decode_text

MAX_MIME_PARTS = 200

_HEADERS = ("From", "To", "Cc", "Date", "Subject")
_ENCRYPTED_TYPES = ("multipart/encrypted", "application/pkcs7-mime", "application/x-pkcs7-mime")


class _Loader(Protocol):
    def __call__(self, file: bytes, *, name: str, encoding: str) -> Document: ...


def read_email(content: bytes, name: str, load_attachment: _Loader, encoding: str) -> Document:
    message = message_from_bytes(content.removeprefix(b"\xef\xbb\xbf"), policy=policy.default)
    validate_size(name, sum(1 for _ in message.walk()), MAX_MIME_PARTS, "MIME parts")
    parts, character_count = [], 0
    for part in _MessageReader(load_attachment, encoding).iter_message(message, name):
        parts.append(part)
        character_count += len(part if isinstance(part, str) else part.text)
        validate_size(name, character_count, MAX_SOURCE_CHARACTERS, "characters or more")
    # The date in the sender's time zone, which is what "tomorrow" refers to.
    sent_at = getattr(message["Date"], "datetime", None)
    return Document.from_parts(parts, sent_at and sent_at.date())


class _MessageReader:
    def __init__(self, load_attachment: _Loader, encoding: str) -> None:
        self._load_attachment = load_attachment
        self._encoding = encoding

    def iter_message(self, message: MIMEPart, name: str) -> Iterator[str | Media]:
        if headers := "\n".join(f"{header}: {message[header]}" for header in _HEADERS if header in message):
            yield headers
        yield from self._iter_content(message, name)

    def _iter_content(self, part: MIMEPart, name: str) -> Iterator[str | Media]:
        content_type = part.get_content_type()
        # Decoding adds the defects of the transfer encoding.
        content = part.get_payload(decode=True)
        if content_type in _ENCRYPTED_TYPES:
            raise create_read_error(name, "it is an encrypted email")
        if defects := [defect for defect in part.defects if not isinstance(defect, HeaderDefect)]:
            raise create_read_error(name, f"it is a damaged or truncated email ({type(defects[0]).__name__})")
        if isinstance(content, bytes):
            yield from self._iter_leaf(part, content, name)
            return
        children = [child for child in part.get_payload() if isinstance(child, MIMEPart)]
        if content_type == "multipart/alternative":
            # The last alternative is the richest: HTML keeps the tables that plain text loses.
            bodies = [child for child in children if child.get_body(("html", "plain"))][-1:]
            children = bodies + [child for child in children if not child.get_body(("html", "plain"))]
        elif content_type == "multipart/signed":
            children = children[:1]
        for child in children:
            if part.get_content_maintype() == "message":
                yield f"{PAGE_SEPARATOR}Attached email:"
                yield from self.iter_message(child, f"{name}, attached email")
            else:
                yield from self._iter_content(child, name)

    def _iter_leaf(self, part: MIMEPart, content: bytes, name: str) -> Iterator[str | Media]:
        content_type, file_name = part.get_content_type(), part.get_filename()
        charset = part.get_content_charset() or self._encoding
        is_inline = not part.is_attachment()
        if is_inline and not file_name and content_type == "text/html":
            from truecast.documents.html import read_html

            yield from read_html(decode_text(content, charset), name).get_parts()
        elif is_inline and not file_name and content_type.startswith("text/"):
            yield decode_text(content, charset).replace("\r\n", "\n")
        elif is_inline and "Content-ID" in part and _is_small_image(content_type, content):
            yield OMITTED_IMAGE_PLACEHOLDER
        else:
            file_name = " ".join((file_name or f"unnamed{guess_extension(content_type) or ''}").split())
            yield f"{PAGE_SEPARATOR}Attachment: {file_name}"
            name = f"{name}, attachment {file_name}"
            if not content:
                raise create_read_error(name, "it is empty")
            document = self._load_attachment(content, name=name, encoding=charset)
            yield from document.parts or [document.text.removesuffix(PAGE_SEPARATOR)]


def _is_small_image(content_type: str, content: bytes) -> bool:
    return content_type.startswith("image/") and len(content) < MIN_CONTENT_IMAGE_BYTES
