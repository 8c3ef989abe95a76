"""A review server that runs in a thread."""

from contextlib import contextmanager
from threading import Thread

from truecast.operations.review import ReviewQueue
from truecast.operations.web.server import ReviewServer


@contextmanager
def serve_review(output_path, schema):
    """Yield the server and its queue."""
    with ReviewQueue(output_path, schema) as queue, ReviewServer(queue) as server:
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server, queue
        finally:
            server.shutdown()
