"""`load_document`. Each format's module, and its library, is imported when a file needs it."""

import os
from contextlib import suppress
from dataclasses import replace
from importlib.util import find_spec
from io import BytesIO, TextIOWrapper
from pathlib import Path

from truecast.core.errors import ReplyError, TruecastError
from truecast.core.messages import Media
from truecast.documents.document import (
    IMAGE_PLACEHOLDER,
    MAX_FILE_BYTES,
    MAX_SOURCE_CHARACTERS,
    PAGE_SEPARATOR,
    Document,
    create_read_error,
    has_searchable_text,
    validate_size,
)
from truecast.documents.formats import HEAD_SIZE, detect_format, detect_image_type

_SUPPORTED_FORMATS = "PDF, DOCX, HTML, .eml, text, PNG, JPEG, GIF or WebP"


def load_document(
    file: str | os.PathLike[str] | bytes, *, name: str | None = None, encoding: str = "utf-8-sig"
) -> Document:
    """Load a PDF, DOCX, HTML, email, text or image file from its path or its bytes.

    `name` replaces the path in errors, and its suffix selects the format. `encoding` is for a text that
    declares none. Raises ReplyError if the file is encrypted, damaged, unsupported or too large.
    """
    content, name = _read_file(file, name)
    validate_size(name, len(content), MAX_FILE_BYTES, "bytes")
    try:
        document = _convert_content(content, name, encoding)
    except TruecastError:
        raise
    except UnicodeError as error:
        codec = getattr(error, "encoding", encoding).removesuffix("-sig")
        cause = f"it is not {codec} text. Name its encoding, as in --encoding cp949 or utf-16"
    except RecursionError:
        cause = "it is nested too deeply"
    except Exception as error:  # Each library has its own exceptions, whose messages may quote the file.
        is_unknown_codec = type(error) is LookupError
        cause = str(error) if is_unknown_codec else f"it is damaged ({type(error).__name__})"
    else:
        validate_size(name, len(document.text), MAX_SOURCE_CHARACTERS, "characters")
        return document
    raise create_read_error(name, cause)


def load_source(
    file: os.PathLike[str] | bytes, *, name: str | None = None, encoding: str = "utf-8-sig"
) -> Document:
    """Like `load_document`, but without the `documents` extra a PDF goes to the model as it is."""
    content, name = _read_file(file, name)
    if detect_format(content[:HEAD_SIZE], name) == "pdf" and not _has_pdf_library():
        description = f"{name} (install the 'documents' extra to read it as text)"
        return Document.from_parts(
            [Media(content, "application/pdf", IMAGE_PLACEHOLDER, description=description)]
        )
    return load_document(content, name=name, encoding=encoding)


def add_text_layer(media: Media) -> Media:
    """`media` with its text layer if it is a PDF that can be read here, or else with a placeholder."""
    if media.text:
        return media
    if media.media_type == "application/pdf" and isinstance(media.content, bytes) and _has_pdf_library():
        with suppress(ReplyError):  # The provider may be able to read it.
            document = load_document(media.content, name="media.pdf")
            return replace(media, text=document.text, is_text_complete=not document.parts)
    return replace(media, text=IMAGE_PLACEHOLDER)


def _has_pdf_library() -> bool:
    return all(map(find_spec, ("pypdfium2", "pypdf")))


def _read_file(file: str | os.PathLike[str] | bytes, name: str | None) -> tuple[bytes, str]:
    if isinstance(file, bytes):
        return file, name or "the document"
    path, name = Path(file), name or os.fspath(file)
    validate_size(name, path.stat().st_size, MAX_FILE_BYTES, "bytes")
    return path.read_bytes(), name


def _convert_content(content: bytes, name: str, encoding: str) -> Document:
    match detect_format(content[:HEAD_SIZE], name):
        case "pdf":
            from truecast.documents.pdf import read_pdf

            document = read_pdf(content, name)
        case "docx":
            from truecast.documents.docx import read_docx

            document = read_docx(content, name)
        case "html":
            from truecast.documents.html import read_html_file

            document = read_html_file(content, name, encoding)
        case "email":
            from truecast.documents.email import read_email

            document = read_email(content, name, load_document, encoding)
        case "image" if content and (media_type := detect_image_type(content, name)):
            return Document.from_parts([Media(content, media_type, IMAGE_PLACEHOLDER, description=name)])
        case "text":
            return _read_text(content, name, encoding)
        case _:
            raise create_read_error(name, f"it is encrypted, or its format is not {_SUPPORTED_FORMATS}")
    if not (document.parts or has_searchable_text(document.text)):
        raise create_read_error(name, "it has no text")
    # `Evidence.page` is None in a text without a form feed.
    has_page_numbers = PAGE_SEPARATOR in document.text or document.parts
    return document if has_page_numbers else replace(document, text=document.text + PAGE_SEPARATOR)


def _read_text(content: bytes, name: str, encoding: str) -> Document:
    text = TextIOWrapper(BytesIO(content), encoding).read(MAX_SOURCE_CHARACTERS + 1)
    if len(text) > MAX_SOURCE_CHARACTERS:
        raise create_read_error(name, f"it exceeds {MAX_SOURCE_CHARACTERS:,} characters", "too_large")
    if "\0" in text[:HEAD_SIZE]:
        raise create_read_error(name, f"it is binary data, and its format is not {_SUPPORTED_FORMATS}")
    return Document(text)
