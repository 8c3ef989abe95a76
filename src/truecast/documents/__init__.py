"""Converts files to sources. `loader` detects the format, and each format has one module."""
