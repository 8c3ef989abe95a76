"""An extractor's options: their validation, and their conversion to an `ExtractionConfig`."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, Literal, get_args

from truecast.core.errors import SchemaError
from truecast.core.messages import Mode
from truecast.core.results import Attempt
from truecast.extraction.budget import Budget
from truecast.extraction.request_schema import ModelBinding, RenderedSchema, RequestSchema
from truecast.extraction.splitting import split_schema
from truecast.extraction.state import ExtractionConfig, VerifyMode
from truecast.models import resolve
from truecast.models.endpoint import Endpoint
from truecast.models.protocol import Model
from truecast.parsing.examples import parse_examples
from truecast.parsing.pipeline import ParserOptions, get_parse_pipeline
from truecast.runtime.monitor import Monitor
from truecast.schema.guards import Guards

_DEFAULT_RETRIES = 2


class ExtractorOptions(ParserOptions, total=False):
    """The options of an `Extractor`, which include those of a `Parser`."""

    mode: Mode | Literal["auto"]
    retries: int
    system: str
    settings: Mapping[str, Any]
    max_tokens: int | None
    budget: Budget
    fixer: str | Model | None
    fallbacks: Sequence[str | Model | Callable[[str, Any], Any]]
    checks: Sequence[Callable[[Any], Any]]
    split: int | None
    verify: VerifyMode
    min_confidence: float | None
    context: Any
    cache: str | os.PathLike[str] | None
    monitor: Monitor
    on_attempt: Callable[[Attempt], object] | None


def create_config(schema: Any, model: str | Model, options: ExtractorOptions) -> ExtractionConfig:
    _validate_options(model, options)
    parser_options: dict[str, Any] = dict(options)
    parse_pipeline = get_parse_pipeline(
        schema, **{name: parser_options[name] for name in ParserOptions.__annotations__ if name in options}
    )
    compiled_schema = parse_pipeline.compiled_schema
    request_schema = RequestSchema(
        compiled_schema.json_schema,
        re.sub(r"[^A-Za-z0-9_-]+", "_", compiled_schema.name).strip("_")[:64] or "answer",
        compiled_schema.fingerprint,
        options.get("guards", Guards()),
        parse_examples(parse_pipeline),
    )
    budget, max_fields = options.get("budget"), options.get("split")
    parts = () if max_fields is None else split_schema(request_schema, parse_pipeline, max_fields)
    if len(parts) > (max_calls := (budget or Budget()).calls):
        raise SchemaError(f"split={max_fields} takes {len(parts)} calls, and the budget allows {max_calls}")
    bind_model = partial(_bind_model, [part.request_schema for part in parts] or [request_schema], options)
    fixer, retries = options.get("fixer"), options.get("retries", _DEFAULT_RETRIES)
    fallbacks = options.get("fallbacks", ())
    fallback_models = [entry for entry in fallbacks if isinstance(entry, Model) or not callable(entry)]
    return ExtractionConfig(
        parse_pipeline,
        request_schema,
        bindings=(bind_model(model, is_primary=True), *map(bind_model, fallback_models)),
        fixer=None if fixer is None else bind_model(fixer),
        fallbacks=tuple(entry for entry in fallbacks if callable(entry) and not isinstance(entry, Model)),
        checks=tuple(options.get("checks", ())),
        parts=parts,
        system=options.get("system") or "",
        retries=retries if fixer is None else max(retries, 1),
        max_tokens=options.get("max_tokens"),
        budget=budget,
        verify=options.get("verify", "auto"),
        min_confidence=options.get("min_confidence"),
    )


def _validate_options(model: str | Model, options: ExtractorOptions) -> None:
    if unknown := options.keys() - ExtractorOptions.__annotations__.keys():
        raise SchemaError(
            f"unknown option {min(unknown)!r}; pass a provider's parameters in settings={{...}}"
        )
    if (mode := options.get("mode", "auto")) not in ("auto", *get_args(Mode.__value__)):
        raise SchemaError(f"mode must be auto or one of {', '.join(get_args(Mode.__value__))}, not {mode!r}")
    if (retries := options.get("retries", _DEFAULT_RETRIES)) < 0:
        raise SchemaError(f"retries must be at least 0, not {retries}")
    if (verify := options.get("verify", "auto")) not in get_args(VerifyMode.__value__):
        raise SchemaError(f"verify must be 'auto', 'strict' or 'off', not {verify!r}")
    if not 0 <= (min_confidence := options.get("min_confidence") or 0) <= 1:
        raise SchemaError(f"min_confidence must be from 0 to 1, not {min_confidence}")
    if options.get("settings") and not isinstance(model, str):
        raise SchemaError("settings= requires a model string; pass an adapter's settings to its constructor")


def _bind_model(
    request_schemas: Sequence[RequestSchema],
    options: ExtractorOptions,
    model: str | Model,
    *,
    is_primary: bool = False,
) -> ModelBinding:
    """Resolve `model` and select its modes. Raises SchemaError if no mode supports a request schema."""
    settings = options.get("settings", {}) if is_primary else {}
    endpoint = Endpoint(resolve(model, **settings) if isinstance(model, str) else model)
    modes, requested_mode = endpoint.profile.modes, options.get("mode", "auto")
    if requested_mode != "auto" and (is_primary or requested_mode in modes):
        modes = (requested_mode,)
    for request_schema in request_schemas:
        if not any(
            isinstance(request_schema.render(endpoint.profile, mode), RenderedSchema) for mode in modes
        ):
            reason = request_schema.render(endpoint.profile, modes[0])
            raise SchemaError(f"{endpoint.name} cannot take this schema in {modes[0]} mode: {reason}")
    return ModelBinding(endpoint, endpoint.name, endpoint.profile, modes)
