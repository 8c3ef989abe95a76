import pickle
import subprocess
import sys
from decimal import Decimal

import pytest

from tests.support.invoices import Order
from truecast import Extractor, ProviderError
from truecast.core.messages import Reply, Usage
from truecast.operations.report import report
from truecast.testing import ScriptedModel

HAIKU = "anthropic:claude-haiku-4-5"
ORDER = '{"city": "Jeju", "qty": 1}'
# Haiku 4.5 per million tokens: $1 input, $5 output, $0.10 cache read, $1.25 cache write.
USAGE, COST = Usage(1000, 50, 200, 100), Decimal(700 + 250 + 20 + 125) / 10**6


def test_cache_reads_and_writes_have_their_own_rates():
    assert USAGE.with_model(HAIKU, "api.anthropic.com").cost == COST


@pytest.mark.parametrize(
    ("model", "host", "cost"),
    [
        ("local", "", 0),
        ("local:model.gguf", "", 0),
        (HAIKU, "proxy.internal:8080", COST),
        ("ChatAnthropic:claude-haiku-4-5", "", COST),
        ("openai-chat:my-own-model", "127.0.0.1:8000", None),
        ("scripted", "", None),
    ],
)
def test_cost_depends_on_the_model(model, host, cost):
    assert USAGE.with_model(model, host).cost == cost


def test_host_selects_the_provider():
    model = "openai-chat:llama-3.3-70b-versatile"
    assert USAGE.with_model(model, "api.groq.com").cost > 0
    assert USAGE.with_model(model, "127.0.0.1:8000").cost is None


def test_sum_is_unknown_if_any_call_is():
    priced = USAGE.with_model(HAIKU)
    assert (priced + Usage() + USAGE.with_model("local")).cost == COST
    for unknown in USAGE, Usage().with_model("scripted"), Usage().with_model(HAIKU):
        assert (priced + unknown).cost is None
        assert sum([priced] * 300, unknown).cost is None


def test_long_sum_prices_each_call_in_bounded_memory():
    call = Usage(1000, 10).with_model("gemini:gemini-2.5-pro")  # Its rate doubles above 200,000 tokens.
    total = pickle.loads(pickle.dumps(sum([call] * 600, Usage())))
    assert total.cost == 600 * call.cost and len(total.charges) < 300


def test_cost_reaches_results_streams_journals_and_reports(tmp_path):
    reply = Reply(ORDER, "complete", USAGE)
    model = ScriptedModel(ProviderError("overloaded", retry_after=0), reply, repeat=True, name=HAIKU)
    extractor = Extractor(Order, model)
    for _ in range(2):
        assert extractor.batch(["1 to Jeju"], journal=tmp_path / "journal")[0].usage.cost == COST
    assert len(model.requests) == 2 and report(tmp_path / "journal")["cost"] == "0.001095"
    assert extractor.run("1 to Jeju").to_dict()["usage"]["cost"] == "0.001095"
    assert list(extractor.stream("1 to Jeju"))[-1].result.usage.cost == COST


def test_prices_are_imported_only_on_access():
    program = f"""
import sys, truecast
model = truecast.testing.ScriptedModel("1", repeat=True, name="{HAIKU}")
usage = truecast.Extractor(int, model).batch(["1"])[0].usage
assert "genai_prices" not in sys.modules and usage.cost > 0
"""
    subprocess.run([sys.executable, "-c", program], check=True)
