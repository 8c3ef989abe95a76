"""The batch and the cached call whose records are pinned in data/."""

import sqlite3
from contextlib import closing
from typing import Annotated

from pydantic import BaseModel, Field

from tests.storage.key_cases import TODAY
from truecast import Extractor, Guards, Limits, ProviderError, fields
from truecast.models import OpenAIChat, Reply, Usage
from truecast.operations.review import ReviewQueue
from truecast.testing import ScriptedModel, export_fixtures


class Order(BaseModel):
    product: Annotated[str, fields.Grounded()]
    quantity: int = Field(ge=1)
    due: fields.RelativeDate


def build_reply(product, quantity):
    text = f'{{"product": "{product}", "quantity": {quantity}, "due": "tomorrow"}}'
    return Reply(text, "complete", Usage(30, 20, 10))


# Each source, with the replies that it receives.
ROWS = {
    "Send 2 pens tomorrow.": [build_reply("pens", 2)],
    "Send 3 연필 tomorrow.": [build_reply("연필", '"3"')],
    "Send 4 mugs tomorrow.": [build_reply("mugs", "null"), build_reply("mugs", 4)],
    "Send 0 lamps tomorrow.": [build_reply("lamps", 0)] * 2,
    "Send 5 desks tomorrow.": [Reply("", "refused")],
    "Send 0 chairs tomorrow.": [build_reply("chairs", 0)] * 2,
    "Send 6 books tomorrow.": [ProviderError("bad request", "bad_request", status=400)],
}
RETRIED_SOURCE = "Send 4 mugs tomorrow."


def build_extractor(*replies, **options):
    profile = OpenAIChat("custom", profile={"modes": ["prompt"]}).profile
    model = ScriptedModel(*replies, profile=profile)
    return model, Extractor(Order, model, retries=1, guards=Guards(end=False), limits=Limits(9000), **options)


def run_batch(extractor, journal, **options):
    return extractor.batch(
        list(ROWS), journal=journal, today=TODAY, concurrency=1, max_failure_rate=1, **options
    )


def summarize_result(result):
    return {
        "value": result.data,
        "error": result.error and result.error.kind,
        "issues": [[list(issue.path), issue.code] for issue in getattr(result.error, "issues", ())],
        "repairs": [repair.kind for repair in result.repairs],
        "attempts": [[attempt.purpose, attempt.reply] for attempt in result.attempts],
        "tokens": [result.usage.input_tokens, result.usage.output_tokens, result.usage.cached_tokens],
    }


def dump_database(path):
    with closing(sqlite3.connect(path)) as connection:
        pragmas = [
            f"PRAGMA {name} = {connection.execute(f'PRAGMA {name}').fetchone()[0]};"
            for name in ("application_id", "user_version")
        ]
        return "\n".join([*pragmas, *connection.iterdump(), ""])


def write_records(directory):
    """Write a journal, a cache and fixtures in `directory`, and return their text by data file name."""
    journal, cache, fixtures = directory / "journal", directory / "cache", directory / "fixtures.jsonl"
    _, extractor = build_extractor(*(reply for replies in ROWS.values() for reply in replies))
    dumps = []
    run_batch(extractor, journal, on_result=lambda _: dumps.append(dump_database(journal)))
    with ReviewQueue(journal, Order) as queue:
        _, refused, _, unanswered = queue
        queue.correct(refused, {"product": "desks", "quantity": 5, "due": "tomorrow"}, "checked")
        queue.reject(unanswered, "not an order")
    export_fixtures(journal, fixtures, Order, limits=Limits(8000))
    build_extractor(*ROWS[RETRIED_SOURCE], cache=cache)[1].extract(RETRIED_SOURCE, today=TODAY)
    return {
        "journal.sql": dump_database(journal),
        "unfinished_run.sql": next(line for line in dumps[0].splitlines(True) if 'INTO "run"' in line),
        "cache.sql": dump_database(cache),
        "fixtures.jsonl": fixtures.read_text("utf-8"),
    }
