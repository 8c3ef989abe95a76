"""The typed value that the model really wrote, or a precise error."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from truecast.core.errors import Issue as Issue
    from truecast.core.errors import ProviderError as ProviderError
    from truecast.core.errors import ReplyError as ReplyError
    from truecast.core.errors import SchemaError as SchemaError
    from truecast.core.errors import TruecastError as TruecastError
    from truecast.core.events import Done as Done
    from truecast.core.events import Item as Item
    from truecast.core.events import Partial as Partial
    from truecast.core.events import Restart as Restart
    from truecast.core.evidence import Evidence as Evidence
    from truecast.core.limits import Limits as Limits
    from truecast.core.messages import Media as Media
    from truecast.core.results import Attempt as Attempt
    from truecast.core.results import Repair as Repair
    from truecast.core.results import Result as Result
    from truecast.documents.document import Document as Document
    from truecast.documents.loader import load_document as load_document
    from truecast.extraction.budget import Budget as Budget
    from truecast.extractor import Extractor as Extractor
    from truecast.extractor import extract as extract
    from truecast.linting import lint as lint
    from truecast.parser import Parser as Parser
    from truecast.parser import parse as parse
    from truecast.runtime.monitor import Monitor as Monitor
    from truecast.schema.guards import Guards as Guards

# Each name is imported when first used, so that a program which only parses loads nothing else.
_NAMES_BY_MODULE = {
    "parser": ["Parser", "parse"],
    "extractor": ["Extractor", "extract"],
    "core.results": ["Result", "Repair", "Attempt"],
    "core.errors": ["TruecastError", "SchemaError", "ProviderError", "ReplyError", "Issue"],
    "core.events": ["Partial", "Item", "Restart", "Done"],
    "core.evidence": ["Evidence"],
    "core.messages": ["Media"],
    "documents.document": ["Document"],
    "documents.loader": ["load_document"],
    "extraction.budget": ["Budget"],
    "schema.guards": ["Guards"],
    "core.limits": ["Limits"],
    "runtime.monitor": ["Monitor"],
    "linting": ["lint"],
}
_MODULE_BY_NAME = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names}

if not TYPE_CHECKING:
    __all__ = list(_MODULE_BY_NAME)

    def __getattr__(name: str) -> Any:
        if name in ("evaluation", "fields", "models", "testing"):
            return import_module(f"truecast.{name}")
        if name not in _MODULE_BY_NAME:
            raise AttributeError(f"module 'truecast' has no attribute {name!r}")
        globals()[name] = value = getattr(import_module(f"truecast.{_MODULE_BY_NAME[name]}"), name)
        return value

    def __dir__() -> list[str]:
        return __all__
