import json
import socket
import subprocess
import sys
from http.client import HTTPConnection
from queue import Queue
from urllib.parse import urlsplit

import pytest

import priory as pr
from tests.viewer.driver import serving

pytest.importorskip("uvicorn")
pytest.importorskip("pygraphviz")
JSON = {"Content-Type": "application/json"}


@pytest.fixture(scope="module")
def address():
    with serving("burglary", "--given", "john=yes", "--target", "burglary=no") as address:
        yield urlsplit(address)


def request(address, path, body=None, headers=JSON):
    connection = HTTPConnection(address.hostname, address.port)
    try:
        connection.request("GET" if body is None else "POST", path, body, headers)
        response = connection.getresponse()
        return response.status, response.read(), response.headers
    finally:
        connection.close()


@pytest.fixture(scope="module")
def admitted(address):
    """The headers of a browser that has opened the printed address."""
    status, _, headers = request(address, f"{address.path}?John=True")
    assert (status, headers["location"]) == (303, "/?John=True")
    assert "HttpOnly" in headers["set-cookie"]
    return JSON | {"Cookie": headers["set-cookie"].partition(";")[0]}


def test_the_address_is_on_loopback_and_holds_the_findings(address):
    assert address.hostname == "127.0.0.1"
    assert (address.query, address.fragment) == ("John=True", "target=Burglary&state=False")


def test_nothing_is_served_without_the_secret(address, admitted):
    wrong = JSON | {"Cookie": f"{admitted['Cookie']}0"}
    for path, body in (("/", None), ("/main.js", None), ("/api/model", "{}")):
        assert request(address, path, body)[0] == 403
        assert request(address, path, body, wrong)[0] == 403
        assert request(address, f"{address.path[:-2]}{path}", body)[0] == 403
        assert request(address, path, body, admitted)[0] == 200


def test_other_origins_are_refused_even_with_the_cookie(address, admitted):
    def status(**headers):
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        return request(address, "/api/model", "{}", admitted | named)[0]

    assert status(Origin=f"http://127.0.0.1:{address.port}", Sec_Fetch_Site="same-origin") == 200
    assert status(Origin=f"http://127.0.0.1:{address.port + 1}") == 403
    assert status(Origin="null") == 403
    assert status(Sec_Fetch_Site="same-site") == 403
    assert status(Host="other.test") == 400
    assert request(address, "/../server.py", None, admitted)[0] == 404


def test_the_address_given_to_a_browser_works_once(monkeypatch):
    opened = Queue()
    monkeypatch.setattr("webbrowser.open", opened.put)
    with pr.view(pr.example("burglary").given(John=True), browser=True, wait=False) as page:
        ticket = urlsplit(opened.get(timeout=10))
        assert ticket.query == "John=True"
        assert [request(ticket, ticket.path)[0] for _ in range(2)] == [303, 403]
        assert request(ticket, urlsplit(page.address).path)[0] == 303


@pytest.mark.parametrize(
    ("body", "headers", "status"),
    [
        ("{}", {"Content-Type": "text/plain"}, 415),
        ("", {"Content-Length": "200000000"}, 413),
        ("{", {}, 400),
        ("[]", {}, 400),
        ('{"version": "another"}', {}, 200),
    ],
)
def test_bad_requests_get_a_message(address, admitted, body, headers, status):
    answer = request(address, "/api/beliefs", body, admitted | headers)
    assert answer[0] == status
    assert json.loads(answer[1])["problem"]


def test_a_page_that_only_views_takes_no_edit(address, admitted):
    version = json.loads(request(address, "/api/model", "{}", admitted)[1])["version"]
    for topic in ("edit", "save"):
        reply = request(address, f"/api/{topic}", json.dumps({"version": version}), admitted)[1]
        assert b"answers no question" in reply


def test_a_busy_port_is_refused():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        options = ["burglary", "--no-browser", "--port", str(taken.getsockname()[1])]
        command = [sys.executable, "-m", "priory", "view", *options]
        done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert done.returncode == 1
    assert "cannot be used" in done.stderr
