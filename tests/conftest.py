import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.support.clocks import NoBackoffClock
from truecast.runtime.clock import use_clock

os.environ.update(
    RAY_USAGE_STATS_ENABLED="0", LANGSMITH_TRACING="false", HF_HUB_DISABLE_TELEMETRY="1", DO_NOT_TRACK="1"
)
os.environ.pop("TRUECAST_MODEL", None)

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The directory of public test data that may not be copied into the project."""
    directory = Path(os.environ.get("TRUECAST_TEST_DATA", Path(__file__).parents[2] / "shared"))
    if not (directory / "cases").is_dir():
        pytest.skip("the outside test data is absent; set TRUECAST_TEST_DATA")
    return directory


@pytest.fixture(autouse=True)
def remove_credentials(monkeypatch):
    for name in os.environ.copy():
        if name.startswith(("OPENAI_", "ANTHROPIC_", "GOOGLE_", "GEMINI_", "AZURE_", "AWS_")):
            monkeypatch.delenv(name)


@pytest.fixture(autouse=True)
def retry_delays():
    """The backoff delays that were requested, in seconds. No test sleeps through them."""
    clock = NoBackoffClock()
    with use_clock(clock):
        yield clock.delays
