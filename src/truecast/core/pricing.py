"""The list price of a model call, from the data that genai-prices bundles.

Importing that library takes most of a second, so a call records a `Charge`, which is priced only on access.
"""

from collections.abc import Iterable
from contextlib import suppress
from decimal import Decimal
from functools import lru_cache
from typing import Any, NamedTuple

_PROVIDER_BY_API = {"openai": "openai", "openai-chat": "openai", "anthropic": "anthropic", "gemini": "google"}


class Charge(NamedTuple):
    """What determines the price of one call. A rate may depend on the size of that call's input."""

    # The model's `name`, such as `openai:gpt-5-mini`, and the host that served it, or "".
    model: str
    host: str
    input_tokens: int
    output_tokens: int
    cached_tokens: int
    cache_write_tokens: int


def sum_charges(charges: Iterable[Charge | Decimal | None]) -> Decimal | None:
    """Return the total in USD. A Decimal is a known cost, and None an unknown one."""
    total = Decimal(0)
    for charge in charges:
        if (cost := _compute_cost(charge) if isinstance(charge, Charge) else charge) is None:
            return None
        total += cost
    return total


def _compute_cost(charge: Charge) -> Decimal | None:
    """Return USD, or None if the model has no known price or its server reported no token counts."""
    if charge.model.partition(":")[0] == "local":
        return Decimal(0)
    if not charge.input_tokens or not (lookup := _find_price_lookup(charge.model, charge.host)):
        return None
    import genai_prices

    cache_tokens = charge.cached_tokens + charge.cache_write_tokens
    usage = genai_prices.Usage(
        # Some servers count cached tokens separately.
        input_tokens=charge.input_tokens + (cache_tokens if cache_tokens > charge.input_tokens else 0),
        output_tokens=charge.output_tokens,
        cache_read_tokens=charge.cached_tokens,
        cache_write_tokens=charge.cache_write_tokens,
    )
    return genai_prices.calc_price(usage, **lookup).total_price


def format_cost(cost: str | None) -> str:
    """Format the `cost` of `Usage.to_dict` for display."""
    if cost is None:
        return "unknown"
    amount = Decimal(cost)
    return f"${amount:,.{max(2, 2 - amount.adjusted()) if amount else 2}f}"


@lru_cache(256)
def _find_price_lookup(model: str, host: str) -> dict[str, Any] | None:
    """Return the arguments of `calc_price`. An unknown host is taken for a proxy of the API's vendor."""
    api, _, name = model.partition(":")
    if not name:
        return None
    from genai_prices.data_snapshot import get_snapshot

    snapshot, provider_id = get_snapshot(), _PROVIDER_BY_API.get(api)
    with suppress(LookupError):
        provider_id = snapshot.find_provider(None, None, f"https://{host}").id
    with suppress(LookupError):
        snapshot.find_provider_model(name, None, provider_id, None)
        return {"model_ref": name, "provider_id": provider_id}
    return None
