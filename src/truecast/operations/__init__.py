"""Operations on the journal of a batch.

`report` only reads it. `review` and `replay` rerun its extractions on the stored replies, with no model call.
"""
