"""Types shared by every layer: errors, results, events, messages and JSON values."""
