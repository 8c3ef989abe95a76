"""The loaded form of a file, and the limits that every format shares."""

import datetime
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Self

from truecast.core.errors import ErrorKind, ReplyError
from truecast.core.messages import Media, join_source_text

# A page has about 3,000 characters, and a scanned page up to 1 MB.
MAX_SOURCE_CHARACTERS = 10_000_000
MAX_FILE_BYTES = 500_000_000
MAX_PAGES = 5_000
# For an HTML file, the XML of a DOCX file, and the streams of a PDF file other than its images.
MAX_MARKUP_BYTES = 200_000_000
# A smaller image inside HTML or an email is a logo or an icon, and is not sent to the model.
MIN_CONTENT_IMAGE_BYTES = 30_000
# The share of a PDF or DOCX page that an image must cover to be sent to the model.
MIN_CONTENT_IMAGE_AREA = 0.25

PAGE_SEPARATOR = "\f"
CELL_SEPARATOR = " | "
# The text of an image or a scanned page that is sent to the model, and of an image that is not.
IMAGE_PLACEHOLDER = "[attached image]"
OMITTED_IMAGE_PLACEHOLDER = "[image]"


@dataclass(frozen=True, slots=True)
class Document:
    """A source with pages. `date` is the default reference date of its relative dates."""

    # A form feed ends each page but the last of several. `Evidence.start` and `end` are offsets in it.
    text: str = field(repr=False)
    date: datetime.date | None = None
    # What is sent instead of `text`, if the document has images or scanned pages.
    parts: tuple[str | Media, ...] = field(default=(), repr=False)

    @classmethod
    def from_parts(cls, parts: Iterable[str | Media], date: datetime.date | None = None) -> Self:
        # A provider may reject a blank text part.
        parts = tuple(part for part in parts if isinstance(part, Media) or part.strip())
        has_media = any(isinstance(part, Media) for part in parts)
        return cls(join_source_text(parts), date, parts if has_media else ())

    @property
    def pages(self) -> list[str]:
        return self.text.removesuffix(PAGE_SEPARATOR).split(PAGE_SEPARATOR)

    def get_parts(self) -> tuple[str | Media, ...]:
        return self.parts or (self.text,)


def has_searchable_text(text: str) -> bool:
    return bool(text.replace(IMAGE_PLACEHOLDER, "").replace(OMITTED_IMAGE_PLACEHOLDER, "").strip())


def create_read_error(name: str, cause: str, kind: ErrorKind = "invalid") -> ReplyError:
    return ReplyError(kind, f"cannot read {name}: {cause}")


def validate_size(name: str, size: int, limit: int, unit: str) -> None:
    if size > limit:
        raise ReplyError("too_large", f"{name} has {size:,} {unit}, and the limit is {limit:,}")
