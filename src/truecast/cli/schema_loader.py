"""Loads the schema that a command-line argument or a journal refers to."""

import json
import sys
from functools import reduce
from importlib import import_module
from pathlib import Path
from typing import Any

from truecast.core.errors import SchemaError


def load_schema(reference: str) -> Any:
    """Load the schema at `reference`: `file.json`, `file.py:Class` or `module:Class`."""
    module_reference, separator, attribute_path = reference.rpartition(":")
    try:
        if Path(reference).is_file() or not separator:
            if reference.endswith(".py"):
                raise ValueError(f"name the class too, as in {reference}:Order")
            return json.loads(Path(reference).read_bytes())
        return reduce(getattr, attribute_path.split("."), _import_schema_module(module_reference))
    except Exception as error:  # The user's own module may raise anything.
        reason = error.strerror if isinstance(error, OSError) and error.strerror else error
        cause = f"not valid JSON: {error}" if isinstance(error, json.JSONDecodeError) else reason
    raise SchemaError(f"cannot load the schema {reference}: {cause}")


def _import_schema_module(module_reference: str) -> Any:
    if not module_reference.endswith(".py"):
        sys.path.insert(0, "")
        return import_module(module_reference)
    from importlib.machinery import SourceFileLoader
    from types import ModuleType

    # The prefix keeps a file named email.py or types.py from shadowing the standard module.
    module = ModuleType(f"truecast_schema_{Path(module_reference).stem}")
    module.__file__ = module_reference
    sys.modules[module.__name__] = module
    sys.path.append(str(Path(module_reference).resolve().parent))
    SourceFileLoader(module.__name__, module_reference).exec_module(module)
    return module
