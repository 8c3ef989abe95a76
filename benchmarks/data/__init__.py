"""Labelled inputs for the benchmarks that run a real model."""


def values_match(actual, expected):
    """Whether two JSON values are equal, ignoring letter case and a plural `s`."""
    if isinstance(expected, dict):
        return (
            isinstance(actual, dict)
            and actual.keys() == expected.keys()
            and all(values_match(actual[key], expected[key]) for key in expected)
        )
    if isinstance(expected, list):
        return (
            isinstance(actual, list)
            and len(actual) == len(expected)
            and all(map(values_match, actual, expected, strict=True))
        )
    if isinstance(expected, str):
        return isinstance(actual, str) and actual.casefold().removesuffix(
            "s"
        ) == expected.casefold().removesuffix("s")
    return actual == expected
