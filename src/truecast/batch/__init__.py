"""Batch extraction with checkpoints.

`readers` yields rows, `runner` validates the options and starts a `job`, and `writers` and `results` return
the outcome. The journal is in `storage`.
"""

from truecast.batch.readers import read_rows
from truecast.storage.errors import BatchError, BatchStopped

__all__ = ["BatchError", "BatchStopped", "read_rows"]
