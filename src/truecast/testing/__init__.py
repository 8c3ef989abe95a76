"""Test utilities: a scripted mock model, and fixtures that replay stored replies."""

from typing import TYPE_CHECKING, Any

from truecast.testing.scripted import ScriptedModel

__all__ = ["Fixture", "ScriptedModel", "export_fixtures", "load_fixtures"]

if TYPE_CHECKING:
    from truecast.testing.fixtures import Fixture, export_fixtures, load_fixtures
else:

    def __getattr__(name: str) -> Any:
        # The fixtures import the extractor and SQLite, which a test with a scripted model may not need.
        if name not in __all__:
            raise AttributeError(f"module 'truecast.testing' has no attribute {name!r}")
        from truecast.testing import fixtures

        return getattr(fixtures, name)
