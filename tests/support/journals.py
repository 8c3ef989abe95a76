"""Journals that real batches wrote, from scripts of replies."""

import json

from truecast import Extractor
from truecast.testing import ScriptedModel

CARD = "4111 1111 1111 1111"


def run_batch(out, schema, scripts, *, profile=None, today=None, **options):
    """Each row is an (id, source, *replies). Writes the output to `out`, and returns the extractor."""
    remaining_replies = {source: list(replies) for _, source, *replies in scripts}

    def get_reply(request):
        replies = remaining_replies[request.messages[0].parts[0]]
        next_reply = replies.pop(0) if len(replies) > 1 else replies[0]
        return next_reply(request) if callable(next_reply) else next_reply

    extractor = Extractor(schema, ScriptedModel(get_reply, repeat=True, profile=profile), **options)
    extractor.batch([script[:2] for script in scripts], out=out, today=today, max_failure_rate=1)
    return extractor


def read_lines(path):
    return {line["id"]: line for line in map(json.loads, path.read_bytes().splitlines())}
