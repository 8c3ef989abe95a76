"""One function that runs an extraction in each of the four call styles."""

import asyncio
from dataclasses import replace

from truecast import Done, Extractor, Item, ProviderError, ReplyError, Restart, Result
from truecast.core.messages import Reply, Usage

CALL_STYLES = ["sync", "async", "stream", "astream"]


def make_truncated_reply(text, tokens=50):
    return Reply(text, "cut", Usage(10, tokens), "length")


async def _collect_events(events, collected):
    async for event in events:
        collected.append(event)


def run_extraction_with(call_style, schema, model, source=None, **options):
    """Return the `Result`. For a stream, assert that the items after the last `Restart` match the value."""
    if source is None:  # A placeholder supports no value.
        source, options = "the source", {"verify": "off"} | options
    attempts, events = [], []
    extractor = Extractor(schema, model, on_attempt=attempts.append, **options)
    if call_style in ("sync", "async"):
        result = extractor.run(source) if call_style == "sync" else asyncio.run(extractor.arun(source))
        assert list(result.attempts) == attempts
        return result
    try:
        if call_style == "stream":
            events.extend(extractor.stream(source))
        else:
            asyncio.run(_collect_events(extractor.astream(source), events))
    except (ReplyError, ProviderError) as error:
        assert not any(isinstance(event, Done) for event in events)
        return replace(Result(error=error), attempts=tuple(attempts))
    result, items = events[-1].result, []
    for event in events:
        items = [] if isinstance(event, Restart) else [*items, event] if isinstance(event, Item) else items
    assert len({item.path for item in items}) == len(items)
    for item in items:
        value = result.value
        for step in item.path:
            value = value[step] if isinstance(value, list | dict) else getattr(value, step)
        assert item.value == value
    return result
