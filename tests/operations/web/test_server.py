import json
import subprocess
import sys
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest
from pydantic import BaseModel, field_validator

from tests.support.invoices import Order
from tests.support.journals import read_lines, run_batch
from tests.support.review_server import serve_review
from truecast.operations.review import ReviewQueue
from truecast.operations.web.forms import describe_schema
from truecast.operations.web.server import MAX_BODY_SIZE
from truecast.schema.graph import build_schema_graph


@pytest.fixture
def server(output_path):
    with serve_review(output_path, Order) as (server, _):
        yield server


def send_request(url, body=None, headers=None):
    """Return the response, with its body in `text`."""
    parts = urlsplit(url)
    connection = HTTPConnection(parts.netloc, timeout=30)
    method, payload = ("GET", None) if body is None else ("POST", json.dumps(body))
    headers = {"Content-Type": "application/json"} | (headers or {})
    connection.request(method, f"{parts.path}?{parts.query}", payload, headers)
    response = connection.getresponse()
    response.text = response.read().decode()
    connection.close()
    return response


def list_rows(url, query=""):
    return json.loads(send_request(f"{url}api/rows?{query}").text)["rows"]


def test_server_binds_loopback_and_sends_strict_policy(server):
    response = send_request(server.url)
    assert (server.server_address[0], response.status) == ("127.0.0.1", 200)
    policy = response.getheader("Content-Security-Policy")
    assert "default-src 'none'" in policy and "unsafe" not in policy


@pytest.mark.parametrize("path", ["", "app.js", "api/rows"])
def test_every_path_needs_the_token_of_this_run(output_path, server, path):
    with serve_review(output_path, Order) as (other_server, _):
        for token in "", f"{other_server.token}/":
            assert send_request(server.url.replace(f"{server.token}/", token) + path).status == 403
    assert send_request(server.url + path).status == 200


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "other.example"}, 403),
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": "http://127.0.0.1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Content-Type": "text/plain"}, 415),
        ({"Content-Length": str(MAX_BODY_SIZE + 1)}, 413),
        ({"Content-Length": "-1"}, 411),
    ],
)
def test_refused_request_saves_nothing(server, headers, status):
    decision = list_rows(server.url)[0] | {"action": "reject"}
    assert send_request(f"{server.url}api/decision", decision, headers).status == status
    assert list_rows(server.url, "status=rejected") == []


def test_invalid_parameters_and_stale_rows_are_refused(server):
    decision = list_rows(server.url)[0] | {"action": "reject"}
    assert send_request(f"{server.url}api/decision", decision | {"action": "delete"}).status == 400
    assert send_request(f"{server.url}api/decision", decision | {"position": 2}).status == 409
    assert send_request(f"{server.url}api/row?position={10**30}&key=a").status == 400
    assert send_request(f"{server.url}../server.py").status == 404


def test_rows_are_filtered_paged_and_redacted(server, monkeypatch):
    assert [row["id"] for row in list_rows(server.url, "search=ULSAN")] == ["many", "again"]
    monkeypatch.setattr("truecast.operations.web.api._ROWS_PER_PAGE", 2)
    prose, card = list_rows(server.url, "status=failed&after=4")
    text = send_request(f"{server.url}api/row?position={card['position']}&key={card['key']}").text
    assert (prose["id"], "Suwon" in text, "4111 " in text) == ("prose", True, False)


def test_bug_in_validator_is_reported_and_server_continues(tmp_path):
    class Broken(BaseModel):
        city: str

        @field_validator("city")
        @classmethod
        def find_code(cls, city):
            return {}[city]

    run_batch(tmp_path / "out.jsonl", Broken, [("a", "x", "What?")])
    with serve_review(tmp_path / "out.jsonl", Broken) as (server, _):
        decision = list_rows(server.url)[0] | {"action": "correct", "text": '{"city": "Jeju"}'}
        response = send_request(f"{server.url}api/decision", decision)
        assert (response.status, "KeyError" in response.text) == (500, True)
        assert list_rows(server.url)[0]["status"] == "failed"


def test_recursive_schema_has_a_finite_description():
    schemas = describe_schema(
        build_schema_graph({"title": "Nested", "type": "array", "items": {"$ref": "#"}})
    )
    index = schemas[0]["options"][0]["item"]
    assert schemas[index]["options"][0]["item"] == index


def test_command_serves_until_finish_and_removes_undone_decision_from_output(output_path, pytestconfig):
    with ReviewQueue(output_path, Order) as queue:
        queue.reject(queue.journal.get_entry(1))
        queue.merge()
    command = [sys.executable, "-m", "truecast", "review", str(output_path), "--web"]
    with subprocess.Popen(command, cwd=pytestconfig.rootpath, stderr=subprocess.PIPE, text=True) as review:
        try:
            url = review.stderr.readline().split()[-1]
            send_request(f"{url}api/decision", list_rows(url)[0] | {"action": "reopen"})
            send_request(f"{url}api/finish", {})
            assert review.wait(60) == 0
        finally:
            review.kill()
    assert read_lines(output_path)["clean"]["ok"]


def test_port_in_use_and_conflicting_options_are_usage_errors(server, run_cli):
    invocation = run_cli(f"review out.jsonl --web --port {server.server_address[1]}")
    assert invocation.exit_code == 2 and "cannot listen on port" in invocation.stderr
    assert run_cli("review out.jsonl --web --list").exit_code == 2
