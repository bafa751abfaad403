import socket

import pytest

from resight.errors import InputError
from resight.web import server
from resight.web.guard import Access
from resight.workflows.app.workbench import Workbench

TOKEN = "sixteen-letters-or-more"


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:8737", "Origin": "http://localhost:8737"}, 200),
        ({"Host": "[::1]:8737"}, 200),
        ({"Host": "example.test:8737"}, 403),
        ({"Host": "127.0.0.1.example.test"}, 403),
        ({"Origin": "http://example.test"}, 403),
        ({"Origin": "http://127.0.0.1:9000"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Resight-Catalog": "another"}, 400),
    ],
)
def test_only_this_machines_names_and_own_pages_are_answered(client, headers, status):
    assert client.get("/api/status", headers=headers).status_code == status
    assert client.post("/api/uploads", headers=headers).status_code == status


def test_a_link_from_elsewhere_opens_the_page_and_nothing_may_frame_it(client):
    page = client.get("/", headers={"Sec-Fetch-Site": "cross-site"})
    assert page.status_code == 200 and "frame-ancestors 'none'" in page.headers["content-security-policy"]


def test_a_token_guards_every_path(catalog, connect):
    client = connect(
        Workbench(catalog), Access("field-laptop.test", TOKEN)
    )  # in this process: nothing listens
    for path in (
        "/",
        "/?token=wrong",
        "/docs",
        "/openapi.json",
        "/static/app.js",
        "/api/sightings/1/picture",
    ):
        assert client.get(path).status_code == 401
    assert client.get("/api/status", headers={"Authorization": "Bearer wrong"}).status_code == 401
    bearer = {"Authorization": f"Bearer {TOKEN}"}
    for host, status in (("field-laptop.test", 200), ("example.test", 403)):
        assert client.get("/api/status", headers=bearer | {"Host": host}).status_code == status
    assert TOKEN not in str(client.get(f"/?token={TOKEN}").url)
    assert client.get("/api/status").status_code == 200


def test_any_address_but_loopback_gets_a_token(monkeypatch):
    monkeypatch.delenv("RESIGHT_TOKEN", raising=False)
    assert server.token_for("127.0.0.1") is None and len(server.token_for("field-laptop.test")) >= 32
    with pytest.raises(ValueError, match="needs a token"):
        Access("field-laptop.test")
    monkeypatch.setenv("RESIGHT_TOKEN", "short")
    with pytest.raises(InputError, match="16 or more"):
        server.token_for("127.0.0.1")


def test_a_body_past_its_limit_is_refused_unread(client):
    def body():
        raise AssertionError("The body was read.")
        yield

    key, _ = client.upload({})
    for path, size in (
        (f"uploads/{key}/photos?name=a.jpg", 10**8),
        ("identify", 10**8),
        ("exports", 2 * 10**6),
    ):
        answer = client.post(f"/api/{path}", content=body(), headers={"Content-Length": str(size + 1)})
        assert answer.status_code == 413 and f"{size // 10**6} MB" in answer.json()["detail"]
    assert client.post("/api/identify", content=body()).status_code == 411


def test_a_taken_port_and_a_wrong_model_leave_no_catalogue(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(InputError, match="another --port"):
        server.serve(tmp_path / "new.resight", "127.0.0.1", taken.getsockname()[1], None, None, None)
    with pytest.raises(InputError):
        server.serve(tmp_path / "new.resight", "127.0.0.1", 0, str(tmp_path), None, None)
    assert not (tmp_path / "new.resight").exists()
