"""A request with its reply, and the response that is assembled from one or more replies."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from truecast.core.errors import ReplyError
from truecast.core.messages import Reply, Request
from truecast.core.results import Repair
from truecast.extraction.request_schema import ModelBinding, ValueSpec
from truecast.parsing.draft import Draft
from truecast.parsing.pipeline import ParsePipeline
from truecast.schema.codec import SchemaCodec

type ReplyParser = Callable[[ModelExchange], Draft]


@dataclass(slots=True)
class ModelExchange:
    """A request that received a reply."""

    binding: ModelBinding
    spec: ValueSpec
    request: Request
    reply: Reply
    codec: SchemaCodec
    # Replaces `spec.parse_pipeline` for a reply that may have several shapes, such as a correction.
    reply_parser: ReplyParser | None = None
    _draft: Draft | None = None

    @property
    def draft(self) -> Draft:
        """The parsed reply. It is computed on first use, so that a clean reply is never scanned."""
        if self._draft is None:
            parser = self.reply_parser
            self._draft = parser(self) if parser else self.parse_draft(self.spec.parse_pipeline)
        return self._draft

    @property
    def parse_error(self) -> ReplyError | None:
        """The error of `draft`, if `draft` has been computed."""
        return self._draft.error if self._draft else None

    def parse_draft(self, parse_pipeline: ParsePipeline[Any]) -> Draft:
        return parse_pipeline.read_draft(self.reply.text, self.reply.stop, self.codec)


@dataclass(frozen=True, slots=True)
class Response:
    """The model's current value for a `ValueSpec`."""

    # The exchange that a retry follows.
    exchange: ModelExchange
    # Set if the value is not simply the reply of `exchange`.
    merged_draft: Draft | None = None
    # Whether the reply of `exchange` covers the entire value, so that feedback can be appended to it.
    is_single_reply: bool = True
    # Continuations and corrections. They are separate from `draft.repairs`, which strict mode rejects.
    changes: tuple[Repair, ...] = ()

    @property
    def draft(self) -> Draft:
        return self.merged_draft or self.exchange.draft
