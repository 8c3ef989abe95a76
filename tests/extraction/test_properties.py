"""Any sequence of truncated, invalid and drifting replies gives the expected value or an error."""

import json
import random
import re
from datetime import date

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pydantic import BaseModel, model_validator

from tests.support.drivers import CALL_STYLES, make_truncated_reply, run_extraction_with
from tests.support.invoices import Invoice, format_invoice, make_invoice, replace_line
from truecast import Budget, Extractor, ProviderError
from truecast.core.messages import Reply
from truecast.testing import ScriptedModel

BEHAVIORS = [
    "valid",
    "truncate",
    "truncate",
    "disconnect",
    "unclosed",
    "outage",
    "prose",
    "refuse",
    "null",
    "bad_date",
    "bad_total",
    "drop_line",
    "new_city",
    "skip",
]


def make_unreliable_model(expected, behaviors):
    """Return a model that derives each reply from `expected` with the next of `behaviors`."""
    behaviors = iter(behaviors)

    def create_reply(request):
        behavior, fraction = next(behaviors, ("valid", 0))
        prompt = request.messages[-1].text
        is_correction = "date:" in prompt or "must equal" in prompt
        overlap = re.search(r'"item":"part (\d+)"[^\n]*$', prompt) if not is_correction else None
        start = int(overlap[1]) if overlap else 0
        data = expected | {"lines": expected["lines"][start:]}
        index = int(fraction * (len(data["lines"]) - 1))
        text = json.dumps(data)
        match behavior:
            case "truncate":
                return make_truncated_reply(text[: int(fraction * len(text))])
            case "disconnect":
                return Reply(text[: int(fraction * len(text))], "unknown")
            case "unclosed":
                return text[: int(fraction * (len(text) - 1))]
            case "outage":
                return ProviderError("down")
            case "prose" | "null":
                return behavior
            case "refuse":
                return Reply(text, "refused")
            case "bad_date":
                return replace_line(data, index, date="soon")
            case "bad_total":
                return data | {"total": 7}
            case "drop_line" if is_correction:
                lines = data["lines"][:index] + data["lines"][index + 1 :]
                return data | {"lines": lines, "total": sum(line["amount"] for line in lines)}
            case "new_city" if is_correction or overlap:
                return data | {"city": "Busan"}
            case "skip" if overlap:
                return data | {"lines": data["lines"][1 + index :]}
        return data

    return ScriptedModel(create_reply, repeat=True)


@settings(max_examples=400, suppress_health_check=list(HealthCheck))
@given(
    call_style=st.sampled_from(CALL_STYLES),
    count=st.integers(1, 14),
    calls=st.integers(1, 10),
    behaviors=st.lists(
        st.tuples(st.sampled_from(BEHAVIORS), st.integers(0, 100).map(lambda n: n / 100)), max_size=8
    ),
)
def test_result_is_expected_value_or_error_within_budget(call_style, count, calls, behaviors):
    expected = make_invoice(count)
    model = make_unreliable_model(expected, behaviors)
    result = run_extraction_with(
        call_style, Invoice, model, format_invoice(expected), budget=Budget(calls=calls)
    )
    assert result.error is not None or result.value == Invoice(**expected)
    assert len(model.requests) == len(result.attempts) <= calls
    assert result.ok or behaviors


class Shipment(BaseModel):
    city: str
    ship_on: date
    weight_kg: float | None = None
    email: str | None = None
    goods: list[str] = []
    amounts: list[int]
    total: int

    @model_validator(mode="after")
    def check_total(self):
        if self.total != sum(self.amounts):
            raise ValueError("total must equal the sum of the amounts")
        return self


SHIPMENT_SOURCE = (
    "Send tea and jam (500 g) from Seoul to Daegu on March 9, 2026; ordered on March 1, 2026 at dock 7. "
    "Charges are 40 and 25. Total 65."
)
SHIPMENT = {
    "city": "Daegu",
    "ship_on": "2026-03-09",
    "weight_kg": 0.5,
    "goods": ["tea", "jam"],
    "amounts": [40, 25],
    "total": 65,
}
# Each makes the first reply invalid, and loses no information.
FIRST_FAULTS = [
    {"weight_kg": "500 g"},
    {"goods": "tea, jam"},
    {"ship_on": "March 9, 2026 at noon"},
    {"total": -65},
]
CORRUPTIONS = {
    "city": ["Seoul", "Busan", None],
    "ship_on": ["2026-03-01", "2026-03-16"],
    "weight_kg": [500, 7, 1, None],
    "email": ["ops@example.com"],
    "goods": [["tea"], [], ["tea", "jam", "cake"], ["tea", "tea", "jam"]],
    "amounts": [[40], [40, 25, 5], [40, 25, 25], [40, 7], [58, 7]],
    "total": [40, 70, 90, 47],
}


def make_corrupted_retry(rng):
    keys = rng.sample(sorted(CORRUPTIONS), rng.randint(0, 3))
    omitted_keys = rng.sample(sorted(SHIPMENT), rng.randint(0, 1))
    retry = SHIPMENT | {key: rng.choice(CORRUPTIONS[key]) for key in keys}
    if rng.random() < 0.5:
        retry["total"] = sum(retry["amounts"])
    return {key: value for key, value in retry.items() if key not in omitted_keys}


def test_corrupted_retries_give_expected_value_or_error():
    success_count = 0
    for seed in range(400):
        rng = random.Random(seed)
        first = SHIPMENT | rng.choice(FIRST_FAULTS) | rng.choice(FIRST_FAULTS)
        retries = [make_corrupted_retry(rng) for _ in range(4)]
        fixer = ScriptedModel(*retries) if rng.random() < 0.3 else None
        extractor = Extractor(Shipment, ScriptedModel(first, *retries), fixer=fixer, verify="off")
        result = extractor.run(SHIPMENT_SOURCE)
        assert result.error is not None or result.value == Shipment(**SHIPMENT), seed
        success_count += result.ok
    assert success_count > 100
