"""Finding a few scalars in a source that does not fit, by sending the passages that best match the fields."""

from collections.abc import Iterable, Sequence
from itertools import zip_longest

from truecast.core.json_value import JsonValue, Path
from truecast.extraction import prompts
from truecast.extraction.chunking.chunk_schema import Fields, create_chunk_spec
from truecast.extraction.chunking.chunks import Chunk
from truecast.extraction.chunking.requests import ChunkRequester
from truecast.extraction.paths import ABSENT
from truecast.extraction.request_schema import ValueSpec
from truecast.extraction.steps import RankPassages, Steps
from truecast.localization.text import Span
from truecast.verification.claims import split_words

MIN_CHUNK_LENGTH = 200
_MAX_PASSAGE_LENGTH = 1500
_MIN_PASSAGES_PER_CHUNK = 6
# A field that may be null is given up after this many requests. Any other is sought in the whole source.
_MAX_OPTIONAL_REQUESTS = 3


class PassageSearch:
    """The passages of `region`, for requests of at most `size` characters."""

    def __init__(self, requester: ChunkRequester, region: Span, size: int) -> None:
        self._requester, self._region, self.size = requester, region, size

    def request_fields(
        self, spec: ValueSpec, fields: Fields, required: set[Path]
    ) -> Steps[dict[Path, JsonValue]]:
        """The value of each of `fields` that a passage states. Each request widens the search."""
        values: dict[Path, JsonValue] = {}
        missing, seen, request_count = dict(fields), list[Span](), 0
        while missing:
            queries = [f"{' '.join(map(str, path))} {node.hint}" for path, node in missing.items()]
            if (chunk := (yield from self.select_passages(queries, seen))) is None:
                break
            chunk_spec = create_chunk_spec(spec, missing, prompts.CHUNK_PROMPT)
            if not (answers := (yield from self._requester.request_chunks(chunk_spec, [chunk]))):
                raise self._requester.create_budget_error([self._region])
            if (answer := answers[0]).is_too_large and self.size >= 2 * MIN_CHUNK_LENGTH:
                self.size //= 2
                continue
            if answer.error:
                raise self._requester.create_failure(answer)
            seen += chunk.body
            request_count += 1
            for path in list(missing):
                is_found = (value := answer.get_value(path)) not in (ABSENT, None, "")
                if is_found and path in answer.evidence and answer.evidence[path].status == "unsupported":
                    values.setdefault(
                        path, value
                    )  # Verification decides, unless a later passage has a value.
                    is_found = False
                elif is_found:
                    values[path] = value
                is_optional = path not in required or path in values
                if is_found or (is_optional and request_count >= _MAX_OPTIONAL_REQUESTS):
                    del missing[path]
        return values

    def select_passages(self, queries: Iterable[str], seen: Sequence[Span] = ()) -> Steps[Chunk | None]:
        """The beginning, and in turn the best passage for each of `queries`. None if all are `seen`."""
        source = self._requester.source
        length = min(_MAX_PASSAGE_LENGTH, self.size // _MIN_PASSAGES_PER_CHUNK)
        first, *others = source.split_region(self._region, length)
        is_seen = bytearray(self._region[1])
        for start, end in seen:
            is_seen[start:end] = b"\1" * (end - start)
        spans = [span for span in others if is_seen.find(0, *span) >= 0]
        if seen and not spans:
            return None
        texts = [source.text[start:end] for start, end in spans]
        rankings: list[list[int]] = yield RankPassages(texts, [split_words(query) for query in queries])
        # Without a match, the passages nearest to either end are the most likely to have a value.
        remainder = sorted(range(len(spans)), key=lambda index: min(index, len(spans) - 1 - index))
        ranked = [index for indexes in zip_longest(*rankings) for index in indexes if index is not None]
        body, remaining = [first], self.size - (first[1] - first[0])
        for index in dict.fromkeys(ranked + remainder):
            if (remaining := remaining - len(texts[index]) - 1) < 0:
                break
            body.append(spans[index])
        return Chunk(source.text, sorted(body))
