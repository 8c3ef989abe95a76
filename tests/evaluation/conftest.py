import json

import pytest

from tests.support.invoices import Order
from truecast import Extractor
from truecast.testing import ScriptedModel


@pytest.fixture
def create_extractor():
    """Create an extractor whose model always gives `replies[source]`."""

    def create(replies, schema=Order, name="scripted", **options):
        def get_reply(request):
            reply = replies[request.messages[0].parts[0]]
            return json.dumps(reply) if isinstance(reply, dict) else reply

        return Extractor(schema, ScriptedModel(get_reply, repeat=True, name=name), **options)

    return create
