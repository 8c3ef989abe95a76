"""Stores a model's replies by request digest, so that scoring can be repeated without the model."""

import hashlib
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any


class Recording:
    """A directory with one JSON file per request. Several processes may share it."""

    def __init__(self, directory: Path) -> None:
        directory.mkdir(parents=True, exist_ok=True)
        self._directory = directory

    def get_or_generate(self, request: Any, generate_reply: Callable[[], Any]) -> Any:
        """Return the recorded reply to `request`. If there is none, record the result of `generate_reply`."""
        # Keys are not sorted: the order of a schema's properties changes the reply.
        path = self._directory / f"{hashlib.sha256(json.dumps(request).encode()).hexdigest()}.json"
        if not path.exists():
            temporary_path = path.with_suffix(".tmp")
            temporary_path.write_text(json.dumps({"request": request, "reply": generate_reply()}))
            temporary_path.replace(path)
        return json.loads(path.read_bytes())["reply"]
