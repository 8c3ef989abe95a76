"""SQLite persistence: the journal of a batch, the result cache, and their keys and records."""
