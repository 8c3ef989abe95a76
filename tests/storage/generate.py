"""Write data/: run `python -m tests.storage.generate` with truecast installed from commit 61acf6d.

Never generate it with newer code to make a test pass: a changed key invalidates users' journals and caches.
"""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.storage.key_cases import compute_pinned_values
from tests.storage.record_cases import build_extractor, run_batch, summarize_result, write_records

if __name__ == "__main__":
    with TemporaryDirectory() as directory:
        files = write_records(Path(directory))
        results = run_batch(build_extractor()[1], Path(directory, "journal"))
        files["results.jsonl"] = "".join(json.dumps(summarize_result(result)) + "\n" for result in results)
    files["keys.json"] = json.dumps(compute_pinned_values(), indent=0) + "\n"
    for name, text in files.items():
        (Path(__file__).parent / "data" / name).write_text(text, "utf-8")
