import pickle
import sys

import numpy as np
import pytest

import priory as pr

pytest.importorskip("pygraphviz")


def is_picture(subject):
    html = subject._repr_html_()
    assert ("<svg" in html) != ("<table" in html or "<p>" in html)
    return "<svg" in html


@pytest.mark.parametrize("name", ["burglary", "wildcatter", "weather", "machine", "wear"])
def test_models_show_their_picture_or_without_the_extra_their_table(name, monkeypatch):
    assert is_picture(pr.example(name))
    monkeypatch.setitem(sys.modules, "pygraphviz", None)
    assert not is_picture(pr.example(name))


def test_beliefs_keep_the_titles_of_their_network():
    net = pr.BayesNet({"A": 0.3, "B | A": {True: 0.9, False: 0.4}}, titles={"A": "Aged"})
    belief = pickle.loads(pickle.dumps(net.given(A=True).without("A").given(B=True)))
    assert ">Aged<" in belief._repr_html_()
    assert "49.1%" in belief.draw().svg()


def test_what_cannot_be_drawn_well_shows_its_table():
    assert not is_picture(pr.BayesNet({f"v{i}": 0.5 for i in range(81)}))
    assert not is_picture(pr.MarkovChain(np.eye(13)))
    assert not is_picture(pr.BayesNet({"A": 0.0}).given(A=True))
    assert not is_picture(pr.example("wildcatter").given(Test="no", Result="open"))
