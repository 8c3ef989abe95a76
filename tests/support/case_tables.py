"""Helpers for tables of test cases."""

from truecast.localization import ConversionError


def parse_case_table(text):
    """Split cases at `;` or a newline, and each input from its expected value at ` = `."""
    cases = [case.strip() for case in text.replace(";", "\n").splitlines() if case.strip()]
    return [tuple(case.split(" = ")) if " = " in case else case for case in cases]


def get_outcome(parse_text, *args, **options):
    try:
        return parse_text(*args, **options)
    except ConversionError as error:
        return "ambiguous" if error.ambiguous else "rejected"
