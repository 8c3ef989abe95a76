"""A truecast model that replays recorded replies, and calls the wrapped model only for a new request."""

from dataclasses import asdict, replace

from benchmarks.labelled.recording import Recording
from truecast import ProviderError
from truecast.core.messages import Reply, Request, Usage
from truecast.models import Local


class RecordedModel:
    """The key excludes the model's own prompt and grammar: delete the recording after changing those."""

    def __init__(self, model: Local, recording: Recording) -> None:
        self.name, self.identity, self.profile = model.name, model.identity, model.profile
        self._model, self._recording = model, recording

    def complete(self, request: Request) -> Reply:
        key = {"model": self.identity, **asdict(replace(request, timeout=None))}
        stored = self._recording.get_or_generate(key, lambda: self._generate_reply(request))
        if "error" in stored:
            raise ProviderError(stored["error"], "bad_request")
        logprobs = tuple(map(tuple, stored["token_logprobs"]))
        return Reply(**stored | {"usage": Usage(**stored["usage"]), "token_logprobs": logprobs})

    def _generate_reply(self, request: Request) -> dict[str, object]:
        try:
            return asdict(self._model.complete(request))
        except ProviderError as error:
            # The embedded model reports a repetition loop as `bad_request`. It recurs for the same request.
            if error.kind != "bad_request":
                raise
            return {"error": str(error)}
