"""Token log-probabilities, converted from the providers' formats."""

import codecs
import re
from collections.abc import Iterable
from typing import Any

from truecast.core.messages import TokenLogprobs

_BYTE_ESCAPE = re.compile(rb"\\x([0-9a-f]{2})|<0x([0-9A-F]{2})>")


def parse_logprobs(entries: Iterable[Any], logprob_key: str = "logprob") -> TokenLogprobs:
    """Return (text, log-probability) pairs, or `()` for malformed `entries`, which never fail a call.

    Tokens that split a UTF-8 character are merged, and their log-probabilities are added.
    """
    decoder = codecs.getincrementaldecoder("utf-8")()
    pairs, text, logprob = [], "", 0.0
    try:
        for entry in entries:
            text += decoder.decode(_get_token_bytes(entry))
            # Protocol Buffers JSON omits a zero.
            logprob += float(entry.get(logprob_key, 0.0))
            if text and not decoder.getstate()[0]:
                pairs.append((text, logprob))
                text, logprob = "", 0.0
    except LookupError, TypeError, AttributeError, ValueError:
        return ()
    return tuple(pairs)


def _get_token_bytes(entry: Any) -> bytes:
    if isinstance(entry.get("bytes"), list):
        return bytes(entry["bytes"])
    # Without `bytes`, a partial character is spelled with escapes.
    token = entry["token"].removeprefix("bytes:").encode()
    return _BYTE_ESCAPE.sub(lambda match: bytes([int(match[1] or match[2], 16)]), token)
