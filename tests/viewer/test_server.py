import json
import socket
import subprocess
import sys
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

import priory as pr
from priory.viewer.answers import Answers
from tests.viewer.driver import serving

pytest.importorskip("uvicorn")
pytest.importorskip("pygraphviz")
JSON = {"Content-Type": "application/json"}


@pytest.fixture(scope="module")
def address():
    with serving("burglary", "--given", "john=yes", "--target", "burglary") as address:
        yield urlsplit(address)


def request(address, path, body=None, headers=JSON):
    connection = HTTPConnection(address.hostname, address.port)
    try:
        connection.request("GET" if body is None else "POST", path, body, headers)
        response = connection.getresponse()
        return response.status, response.read()
    finally:
        connection.close()


def test_the_address_is_on_loopback_and_holds_the_findings(address):
    assert address.hostname == "127.0.0.1"
    assert (address.query, address.fragment) == ("John=True", "target=Burglary")


def test_beliefs(address):
    _, body = request(address, "/api/beliefs", json.dumps({"findings": [[3, 0], [4, 0]]}))
    assert json.loads(body)["texts"][:2] == ["28.4%", "71.6%"]


def test_only_its_own_host_and_files_are_served(address):
    assert request(address, "/", headers={"Host": f"localhost:{address.port}"})[0] == 200
    assert request(address, "/api/model", headers={"Host": "other.test"})[0] == 400
    assert request(address, "/../server.py")[0] == 404


@pytest.mark.parametrize(
    ("body", "headers", "status"),
    [
        ("{}", {"Content-Type": "text/plain"}, 415),
        ("", {**JSON, "Content-Length": "2000000"}, 413),
        ("{", JSON, 400),
        ("[]", JSON, 400),
        ('{"findings": [[9, 0]]}', JSON, 200),
        ('{"findings": [[0, -1]]}', JSON, 200),
        ('{"findings": 3}', JSON, 200),
    ],
)
def test_bad_questions_get_a_message(address, body, headers, status):
    answer = request(address, "/api/beliefs", body, headers)
    assert answer[0] == status
    assert json.loads(answer[1])["problem"]


def test_a_busy_port_is_refused():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        options = ["burglary", "--no-browser", "--port", str(taken.getsockname()[1])]
        command = [sys.executable, "-m", "priory", "view", *options]
        done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert done.returncode == 1
    assert "cannot be used" in done.stderr


def test_separation_agrees_with_the_graph():
    net = pr.example("pump")
    answers, names = Answers(net, "pump"), net.variables
    for v, name in enumerate(names):
        given = [names[i] for i in (2, 9) if i != v]
        shown = answers.node({"node": v, "findings": [[2, 0], [9, 0]]})
        cut_off = {other for other in names if net.d_separated(name, other, given)}
        assert {names[i] for i in shown["separated"]} == cut_off - {*given, name}
        assert {names[i] for i in shown["blanket"]} == net.markov_blanket(name)


def test_markov_networks():
    agree = {(0, 0): 3, (0, 1): 1, (1, 0): 1, (1, 1): 3}
    net = pr.MarkovNet([pr.Factor(agree, variables=list(pair)) for pair in ("AB", "BC")])
    answers, question = Answers(net, "chain"), {"node": 0, "findings": [[1, 0]]}
    shown = answers.node(question)
    assert (shown["blanket"], shown["separated"]) == ([1], [2])
    assert answers.diagnosis({**question, "state": 0})["drivers"] == [(1, pytest.approx(0.5))]


def test_decision_networks():
    answers = Answers(pr.example("wildcatter"), "wildcatter")
    assert ">77.5<" in answers.node({"node": 3})["table"]  # Drilling on a closed structure.
    assert "22.5" in answers.worked({"node": 2})["html"]
    diagnosis = answers.diagnosis({"node": 0, "state": 0, "findings": [[2, 0], [1, 0]]})
    assert diagnosis["probability"] == pytest.approx(5 / 24)
    assert diagnosis["drivers"] == [(1, pytest.approx(0.5))]
