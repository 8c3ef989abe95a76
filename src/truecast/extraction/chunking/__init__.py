"""Long sources: requesting the regions that a value does not cover yet, and merging the replies."""
