"""A mock model that returns a fixed sequence of replies."""

import json
from collections import deque
from collections.abc import AsyncIterator, Iterator
from typing import Any

from truecast.core.messages import Profile, Reply, Request, Usage
from truecast.core.results import to_json_data

_CHARACTERS_PER_TOKEN = 4


class ScriptedModel:
    """Returns the next of `replies` for each call, and records the requests in `requests`.

    A reply is text, a value to send as JSON, a `Reply` (to set the stop reason), an exception to raise, or a
    function of the request that returns one of those. With `repeat`, the last reply repeats indefinitely.
    """

    def __init__(
        self, *replies: Any, repeat: bool = False, profile: Profile | None = None, name: str = "scripted"
    ) -> None:
        self.name = name
        self.profile = profile or Profile()
        self.requests: list[Request] = []
        self._replies = deque(replies)
        self._repeat = repeat

    def complete(self, request: Request) -> Reply:
        self.requests.append(request)
        if not self._replies:
            raise AssertionError(f"the script has no reply left for call {len(self.requests)}")
        reply = self._replies[0] if self._repeat and len(self._replies) == 1 else self._replies.popleft()
        if callable(reply):
            reply = reply(request)
        if isinstance(reply, BaseException):
            raise reply
        if isinstance(reply, Reply):
            return reply
        text = reply if isinstance(reply, str) else json.dumps(to_json_data(reply), ensure_ascii=False)
        prompt_length = len(request.system) + sum(len(message.text) for message in request.messages)
        return Reply(
            text,
            "complete",
            Usage(prompt_length // _CHARACTERS_PER_TOKEN, len(text) // _CHARACTERS_PER_TOKEN),
        )

    async def acomplete(self, request: Request) -> Reply:
        return self.complete(request)

    def stream(self, request: Request) -> Iterator[str | Reply]:
        reply = self.complete(request)
        for start in range(0, len(reply.text), _CHARACTERS_PER_TOKEN):
            yield reply.text[start : start + _CHARACTERS_PER_TOKEN]
        yield reply

    async def astream(self, request: Request) -> AsyncIterator[str | Reply]:
        for chunk in self.stream(request):
            yield chunk
