"""The I/O around an extraction: its configuration, the drivers that execute its steps, and its telemetry."""
