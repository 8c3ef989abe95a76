"""Coverage-guided fuzzing, seeded with the case tables. It needs `pip install atheris`.

python -m tests.parsing.fuzz -max_total_time=600 -timeout=5
"""

import json
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["truecast"]):
    import truecast.coercion.coercer
    import truecast.parsing.selection
    import truecast.parsing.streaming
    from tests.support.replies import CASES, get_outcome, parse_in_chunks

SCHEMAS = list({json.dumps(case["schema"]): case["schema"] for case in CASES}.values())
PARSERS = [truecast.Parser(schema) for schema in [*SCHEMAS, {}, list[int], dict[str, float], str | None]]


def check_input(data: bytes) -> None:
    """The first byte selects the schema, and the second the chunk size."""
    if len(data) < 2:
        return
    parser, size, text = PARSERS[data[0] % len(PARSERS)], data[1] % 16 + 1, data[2:].decode(errors="ignore")
    result = parser.read(text)
    assert len(str(result.error)) < 3000
    assert parser.read(text, "length").error.kind in ("truncated", "too_large")
    assert get_outcome(lambda: parse_in_chunks(parser, text, size)) == get_outcome(result.unwrap)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as corpus:
        for case in CASES:
            seed = bytes([SCHEMAS.index(case["schema"]) % 256, 3]) + case["reply"].encode(errors="ignore")
            Path(corpus, case["id"]).write_bytes(seed)
        atheris.Setup([*sys.argv, corpus], check_input)
        atheris.Fuzz()
