"""The extension point: the interface that truecast requires of a model."""

from typing import Protocol, runtime_checkable

from truecast.core.messages import Reply, Request


@runtime_checkable
class Model(Protocol):
    """Any object that completes a `Request`. It raises `ProviderError` on failure, and never retries.

    Optional members:

    - `name: str`, for records;
    - `identity: str`, which changes with anything that affects replies (server, settings) and has no secret;
    - `host: str`, the server, which selects a provider's prices for a `name` of the form `API:MODEL`;
    - `profile: Profile`, without which requests use `prompt` mode;
    - `async acomplete(request) -> Reply`, without which `complete` runs in a thread;
    - `stream(request)` and `astream(request)`: generators of text deltas followed by one `Reply`. Closing
      the generator closes the connection.
    """

    def complete(self, request: Request) -> Reply: ...
