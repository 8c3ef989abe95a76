"""The requests that the core sends to the embedded model, recorded without a model."""

from truecast import Extractor
from truecast.models import Local
from truecast.models.local.answer_schema import build_answer_schema
from truecast.testing import ScriptedModel

PROFILE = Local().profile


def record_requests(schema, *replies, source="the source", **options):
    model = ScriptedModel(*replies or ['{"value": null}'], profile=PROFILE, repeat=not replies)
    Extractor(schema, model, **options).run(source)
    return model.requests


def build_answer(schema, **options):
    return build_answer_schema(record_requests(schema, **options)[0].schema)
