"""The replies that an unfinished long source has received, so that a resumed batch does not pay again."""

import json
from collections import defaultdict

from truecast.core.messages import Reply, Request
from truecast.core.results import compute_digest
from truecast.redaction import redact
from truecast.storage.database import Database
from truecast.storage.records import dump_usage, load_usage

# Created on first use. Earlier releases ignore it.
_TABLE = "checkpoints (key TEXT NOT NULL, request_digest TEXT NOT NULL, record TEXT NOT NULL)"


class CheckpointStore:
    """The checkpoints of one journal. Only the run that holds the journal's lock may use it."""

    def __init__(self, database: Database) -> None:
        self._database = database
        has_table = database.fetch_rows("SELECT 1 FROM sqlite_master WHERE name = 'checkpoints'")
        rows = database.fetch_rows("SELECT DISTINCT key FROM checkpoints") if has_table else []
        self._keys = {key for (key,) in rows}

    def load_records(self, key: str) -> list[tuple[str, str]]:
        query = "SELECT request_digest, record FROM checkpoints WHERE key = ? ORDER BY rowid"
        return self._database.fetch_rows(query, key) if key in self._keys else []

    def save_record(self, key: str, request_digest: str, record: str) -> None:
        self._keys.add(key)
        self._database.commit_statements(
            (f"CREATE TABLE IF NOT EXISTS {_TABLE}", []),
            ("INSERT INTO checkpoints VALUES (?, ?, ?)", [key, request_digest, record]),
        )

    def delete_records(self, key: str) -> None:
        if key in self._keys:
            self._keys.remove(key)
            self._database.commit_statements(("DELETE FROM checkpoints WHERE key = ?", [key]))


class Checkpoints:
    """The replies of the source with `key`. None is written unless the source is split."""

    def __init__(self, store: CheckpointStore, key: str) -> None:
        self._store, self._key = store, key
        self._records: dict[str, list[str]] = defaultdict(list)
        for request_digest, record in store.load_records(key):
            self._records[request_digest].append(record)
        self._unsaved: list[tuple[str, Request, Reply]] | None = []

    def pop_reply(self, model_name: str, request: Request) -> Reply | None:
        """Each reply is returned once, so that a repeated request reaches the model."""
        if not self._records or not (records := self._records[_compute_request_digest(model_name, request)]):
            return None
        record = json.loads(records.pop(0))
        usage = load_usage(record)
        return Reply(
            record["reply"], record["stop"], usage, record["reason"], skips_tool=record["skips_tool"]
        )

    def add_reply(self, model_name: str, request: Request, reply: Reply) -> None:
        if self._unsaved is not None:
            self._unsaved.append((model_name, request, reply))
        elif redact(reply.text) == reply.text:  # A masked reply would give a wrong value.
            fields = {"model": model_name, "reply": reply.text, "stop": reply.stop, "reason": reply.reason}
            record = json.dumps(fields | {"skips_tool": reply.skips_tool} | dump_usage(reply.usage))
            self._store.save_record(self._key, _compute_request_digest(model_name, request), record)

    def start_saving(self) -> None:
        unsaved, self._unsaved = self._unsaved, None
        for model_name, request, reply in unsaved or ():
            self.add_reply(model_name, request, reply)


def _compute_request_digest(model_name: str, request: Request) -> str:
    """The key of the source already covers its media and the configuration."""
    texts = [message.text for message in request.messages]
    return compute_digest([model_name, request.mode, request.system, texts, request.schema, request.start])
