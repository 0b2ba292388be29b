import pytest
from fastapi.testclient import TestClient

from tableagent import TableAgent
from tableagent.serve.app import create_app
from tableagent.serve.settings import Access

TOKEN = "a-token-for-these-tests"
BEARER = {"Authorization": f"Bearer {TOKEN}"}


@pytest.fixture
def connect(sales):
    """In process: the names and addresses here are only ever text in a request."""

    def connect(peer="127.0.0.1", **options):
        app = create_app(TableAgent(sales, model="openai:fake"), **options)
        return TestClient(app, "http://localhost:8000", client=(peer, 1))

    return connect


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Host": "[::1]:8000", "Origin": "http://[::1]:8000"}, 200),
        ({"Host": "rebound.example"}, 403),
        ({"Host": "localhost.example"}, 403),
        ({"Host": "0.0.0.0:8000"}, 403),
        ({"Host": "[broken"}, 403),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "http://localhost:3000"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
    ],
)
def test_host_and_origin_are_checked(connect, headers, status):
    assert connect().get("/v1/models", headers=headers).status_code == status


def test_without_a_token_another_machine_is_refused_whatever_host_it_claims(connect):
    assert connect(peer="192.0.2.1").get("/v1/models").status_code == 403


def test_with_a_token_only_the_empty_page_is_open(connect):
    client = connect(peer="192.0.2.1", access=Access(TOKEN, ["Tables.example"]))
    paths = client.get("/openapi.json", headers=BEARER).json()["paths"]
    closed = [(method, path) for path in paths for method in paths[path]] + [
        ("get", "/view/tables")
    ]
    assert len(closed) > 12
    for method, path in closed:
        assert client.request(method, path).status_code == 401
    assert client.get("/v1/models", headers={"Authorization": b"Bearer \xe9"}).status_code == 401
    assert "sales" not in client.get("/").text
    assert client.get("/static/page.js").is_success
    for host, status in (("tables.example", 200), ("192.0.2.2:80", 200), ("other.example", 403)):
        assert client.get("/v1/models", headers={**BEARER, "Host": host}).status_code == status


@pytest.mark.parametrize(
    ("fields", "status"),
    [
        ({"model": "openai:dear"}, 400),
        ({"sources": ["other.csv"]}, 400),
        ({"strategy": "binder_python"}, 404),
        ({"strategy": "tableagent.graphs:full"}, 404),
        ({"examples": ["examples.jsonl"]}, 400),
        ({"conversation": "../other"}, 400),
        ({"question": " "}, 400),
        ({"question": "?" * 10_001}, 400),
        ({"question": "?" * 10_001, "stream": True}, 400),
        ({"question": "?" * 3_000_000}, 413),
    ],
    ids=lambda value: str(value)[:30],
)
def test_clients_choose_only_what_is_offered(connect, fields, status):
    response = connect(offer=["full"]).post("/api/ask", json={"question": "How many?", **fields})
    assert response.status_code == status
    assert "\n" not in response.json()["error"]["message"]


@pytest.mark.parametrize("body", [b"", b"{", b"\xff", b"[]", rb'{"question": "\ud800"}'])
def test_a_malformed_body_is_refused(connect, body):
    response = connect().post(
        "/api/ask", content=body, headers={"Content-Type": "application/json"}
    )
    assert (response.status_code, response.json()["error"]["type"]) == (400, "bad_request")


def test_a_program_cannot_read_a_file(connect, tmp_path):
    (secret := tmp_path / "secret.csv").write_text("word\nswordfish\n")
    for program in (f"SELECT * FROM '{secret}'", f"SELECT * FROM read_text('{secret}')"):
        assert connect().post("/api/run", json={"program": program}).status_code == 400


def test_a_guessable_visitor_key_is_refused(connect):
    assert connect().get("/api/tables", headers={"X-Visitor-Key": "me"}).status_code == 400
