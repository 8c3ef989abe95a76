"""Comparisons with peer libraries. Each benchmark module has `run_benchmark() -> list[Table]`."""
