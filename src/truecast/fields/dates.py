"""Date fields that the model copies verbatim and that truecast resolves."""

from dataclasses import dataclass
from datetime import date
from typing import Annotated, Any

from pydantic import GetCoreSchemaHandler, GetJsonSchemaHandler
from pydantic_core import CoreSchema, core_schema

from truecast.core.json_value import JsonSchema
from truecast.fields.validation import create_verbatim_keywords, get_validation_context, to_validation_error
from truecast.localization import ConversionError
from truecast.localization.dates import parse_date
from truecast.schema.extensions import RELATIVE_DATE


@dataclass(frozen=True)
class DatePhrase:
    """Parses a `date` from an absolute or relative expression, such as `모레` or `March 4, 2026`.

    `day_first` disambiguates `03/04/2026` for this field.
    """

    day_first: bool | None = None

    def __get_pydantic_core_schema__(self, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        return core_schema.with_info_before_validator_function(self._parse_value, handler(source))

    def __get_pydantic_json_schema__(self, schema: CoreSchema, handler: GetJsonSchemaHandler) -> JsonSchema:
        json_schema = handler(schema)
        if handler.mode == "validation":
            for node in json_schema.get("anyOf", [json_schema]):
                if node.get("format") == "date":
                    # Under `format: date` the model would have to do the date arithmetic.
                    del node["format"]
                    node |= create_verbatim_keywords("a date or a phrase such as 'next Friday'")
                    node[RELATIVE_DATE] = {"day_first": self.day_first}
        return json_schema

    def _parse_value(self, value: Any, info: core_schema.ValidationInfo) -> Any:
        if value is None or isinstance(value, date):
            return value
        validation_context = get_validation_context(info)
        day_first = validation_context.day_first if self.day_first is None else self.day_first
        try:
            # Pydantic would interpret a number as a Unix timestamp.
            return parse_date(str(value), day_first=day_first, today=validation_context.today)
        except ConversionError as error:
            validation_error = to_validation_error(error, value)
        raise validation_error


# Not a `type` statement: Pydantic would emit a `$ref` for the alias, which changes schema fingerprints.
RelativeDate = Annotated[date, DatePhrase()]
