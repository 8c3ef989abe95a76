"""Size limits on a reply."""

from dataclasses import dataclass

from truecast.core.errors import SchemaError


@dataclass(frozen=True, slots=True)
class Limits:
    """A reply with more characters than `size`, or nested deeper than `depth`, is `too_large`."""

    size: int = 16 * 1024 * 1024
    depth: int = 200

    def __post_init__(self) -> None:
        if self.size < 1 or self.depth < 1:
            raise SchemaError(
                f"Limits.size and Limits.depth must be at least 1, not {self.size} and {self.depth}"
            )
