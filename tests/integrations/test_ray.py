import json
import os
import re
import signal
import sys
import tempfile
from importlib.util import find_spec

import pytest
from pydantic import BaseModel

from truecast import Extractor, ProviderError
from truecast.core.messages import Reply
from truecast.integrations.ray import extract_column


@pytest.mark.skipif(sys.version_info < (3, 15) or find_spec("ray"), reason="Ray has a build for this Python")
def test_unsupported_python_is_named_as_the_cause():
    with pytest.raises(
        ProviderError, match=r"Ray has no build for Python 3\.\d+.*use Python 3\.14"
    ) as caught:
        extract_column(None, Extractor(int))
    assert caught.value.kind == "setup"


@pytest.mark.slow
def test_each_row_has_one_outcome_after_a_worker_is_killed(tmp_path):
    ray = pytest.importorskip("ray")

    killed = tmp_path / "killed"

    # Local classes are pickled by value, as those of a user's script do.
    class Item(BaseModel):
        n: int

    class Model:
        def complete(self, request):
            n = int(re.search(r"row (\d+)", request.messages[0].text)[1])
            if n == 75 and not killed.exists():
                killed.touch()
                os.kill(os.getpid(), signal.SIGKILL)
            return Reply(json.dumps({"n": "many" if n == 3 else n}), "complete")

    rows = [{"id": n, "text": None if n == 4 else f"row {n}"} for n in range(120)]
    # Not under tmp_path, which is too long a name for Ray's sockets.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as directory:
        ray.init(
            "local",
            num_cpus=2,
            include_dashboard=False,
            object_store_memory=100_000_000,
            _node_ip_address="127.0.0.1",
            _temp_dir=directory,
        )
        try:
            dataset = ray.data.from_items(rows, override_num_blocks=6)
            extractor = Extractor(Item, Model(), retries=0)
            output_rows = extract_column(dataset, extractor, workers=2, batch_size=10).take_all()
        finally:
            ray.shutdown()
    assert killed.exists()
    assert sorted(row["id"] for row in output_rows) == list(range(120))
    assert {row["id"]: json.loads(row["error"])["kind"] for row in output_rows if not row["ok"]} == {
        3: "invalid",
        4: "no_value",
    }
    assert all(json.loads(row["value"]) == {"n": row["id"]} for row in output_rows if row["ok"])
