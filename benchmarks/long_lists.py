"""Calls, tokens and CPU time for long lists, with a mock model that returns at most 40 items per call."""

import time

from benchmarks.measurement import Table
from tests.support.table_reader import Invoice, TableReader, create_lines, format_invoice
from truecast import Extractor

LINE_COUNTS = (40, 90, 1500, 15_000)
CONTEXT_LENGTH = 32_000


def measure_extraction(line_count, context):
    lines = create_lines(line_count, duplicate_rate=0.05)
    extractor, source = (
        Extractor(Invoice, TableReader(context=context)),
        format_invoice(lines, page_length=50),
    )
    start = time.process_time()
    result = extractor.run(source)
    seconds, usage = time.process_time() - start, result.usage
    outcome = result.error.kind if result.error else "complete" if result.data["lines"] == lines else "wrong"
    counts = len(result.attempts), usage.input_tokens, usage.output_tokens
    limit = f"{context:,}" if context else "none"
    return [
        f"{line_count:,}",
        limit,
        outcome,
        *(f"{n:,}" for n in counts),
        usage.total_tokens / line_count,
        seconds,
    ]


def run_benchmark():
    measure_extraction(90, None)  # Imports are not measured.
    rows = [measure_extraction(line_count, None) for line_count in LINE_COUNTS]
    rows += [measure_extraction(line_count, CONTEXT_LENGTH) for line_count in LINE_COUNTS[2:]]
    method = (
        "A generated invoice with 5% duplicate lines, under default settings. The mock model reads the text"
        " of each request and returns its first 40 lines. A token is four characters, and the CPU time"
        " includes the mock's."
    )
    columns = ["lines", "context limit (characters)", "outcome", "calls", "input tokens", "output tokens"]
    return [Table("Long lists", method, [*columns, "tokens per line", "CPU seconds"], rows)]
