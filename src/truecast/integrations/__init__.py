"""Integrations with other frameworks. Each module requires the extra of the same name."""
