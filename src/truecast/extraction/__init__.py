"""The decisions of an extraction, with no I/O. Start with `workflow.py`."""
