"""Checks of a coerced value that its schema cannot express: source support and sensitive data."""
