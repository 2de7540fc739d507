import multiprocessing
import os
import subprocess
import sys
import threading
from xml.etree import ElementTree

import numpy as np
import pytest

import priory as pr

pygraphviz = pytest.importorskip("pygraphviz")
SVG = "{http://www.w3.org/2000/svg}"
AWKWARD = ["<b>x</b>", 'a"b', "end\\", "R&D's", "\\N", "$x$", "日本語", "]]>", "node"]


def cards(picture):
    """Each node's classes, outline, and rows of (label, share of the bar, figure), by name."""
    found = {}
    for group in ElementTree.fromstring(picture.svg()).iter(f"{SVG}g"):
        if group.get("class").startswith("node"):
            rows = [
                (row[1].text, float(row[3].get("width")) / float(row[2].get("width")), row[4].text)
                for row in group.findall(f"{SVG}g")
                if len(row) == 5
            ]
            found[group[0].text] = (group.get("class").split(), group[1], rows)
    return found


def texts(picture):
    return [text.text for text in ElementTree.fromstring(picture.svg()).iter(f"{SVG}text")]


def run(*arguments):
    command = [sys.executable, "-m", "priory", "draw", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True)


def test_bars_show_the_posterior_and_findings_are_marked():
    drawn = cards(pr.draw(pr.example("burglary").given(John=True, Mary=True)))
    assert drawn["Burglary"][2][0] == ("True", pytest.approx(0.284, abs=0.002), "28.4%")
    assert [name for name, card in drawn.items() if "observed" in card[0]] == ["John", "Mary"]


def test_decisions_are_rectangles_with_utilities_and_utilities_are_diamonds():
    picture = pr.draw(pr.example("wildcatter"))
    drawn = cards(picture)
    assert (drawn["Test"][1].tag, drawn["Test"][1].get("rx")) == (f"{SVG}rect", "0")
    assert drawn["Payoff"][1].tag == f"{SVG}polygon"
    assert [figure for *_, figure in drawn["Test"][2]] == ["22.5", "20"]
    assert [figure for *_, figure in drawn["Drill"][2]] == ["59.0%", "41.0%"]
    assert {"32.5", "-10"} <= set(texts(picture))


def test_a_chain_has_an_arc_for_each_possible_move():
    picture = pr.draw(pr.MarkovChain({"A": {"A": 0.9, "B": 0.1}, "B": {"A": 0, "B": 1}}))
    assert sorted(texts(picture)) == ["0.1", "0.9", "1", "A", "B"]


def test_an_hmm_shows_what_each_state_emits():
    picture = pr.draw(pr.example("machine"))
    assert [figure for *_, figure in cards(picture)["worn"][2]] == ["30.0%", "50.0%", "20.0%"]
    assert {"Mean of heat", "66", "start 0.9"} <= set(texts(picture))


def test_a_markov_network_has_no_arrows():
    agree = pr.Factor({(0, 0): 3, (0, 1): 1, (1, 0): 1, (1, 1): 3}, variables=["A", "B"])
    picture = pr.draw(pr.MarkovNet([agree]).given(A=0))
    assert cards(picture)["B"][2][0][2] == "75.0%"
    assert [route.tip for route in picture.layout.routes] == [None]
    assert not pygraphviz.AGraph(string=picture.dot()).is_directed()


def test_every_example_can_be_drawn():
    from priory.formats.bundled import example_names

    for name in example_names():
        picture = pr.draw(pr.example(name))
        assert len(cards(picture)) == len(pygraphviz.AGraph(string=picture.dot())) > 0


def test_names_stay_text_in_every_format():
    tables = [pr.Table(name, AWKWARD[:2], (), [0.5, 0.5]) for name in AWKWARD]
    picture = pr.draw(pr.BayesNet([*tables, pr.Table("bell\a\ufffe", ["x"], (), [1])]))
    assert set(AWKWARD) <= set(texts(picture))
    rendered = pygraphviz.AGraph(string=picture.dot()).draw(format="svg", prog="dot")
    shown = {text.text for text in ElementTree.fromstring(rendered).iter(f"{SVG}text")}
    assert set(AWKWARD) <= shown
    assert picture.png().startswith(b"\x89PNG")


def test_titles_and_positions_are_kept():
    positions = {"A": (0, 100), "B": (100, 0), "C": (200, 100)}
    net = pr.BayesNet(dict.fromkeys("ABCD", 0.5), titles={"A": "Age"}, positions=positions)
    picture = pr.draw(net)
    a, b, c, _ = picture.layout.centres
    assert a[0] < b[0] < c[0]
    assert b[1] < a[1] == c[1]
    assert "Age" in texts(picture)


def assert_tidy(picture):
    layout = picture.layout
    sizes = np.array([shape[:2] for shape in layout.shapes])
    gaps = np.abs(layout.centres[:, None] - layout.centres) - (sizes[:, None] + sizes) / 2
    assert (gaps < 0).all(axis=2).sum() == len(sizes)  # Each overlaps only itself.
    assert (layout.centres - sizes / 2 > layout.box[:2]).all()
    assert (layout.centres + sizes / 2 < np.add(layout.box[:2], layout.box[2:])).all()
    for arc, route in zip(picture.scene.arcs, layout.routes, strict=True):
        end = route.curve[-1] if route.tip is None else route.tip
        assert (np.abs(end - layout.centres[arc.head]) < sizes[arc.head] / 2 + 4).all()
        assert (np.abs(route.curve[0] - layout.centres[arc.tail]) < sizes[arc.tail] / 2 + 4).all()


@pytest.mark.parametrize("count", [1, 2, 9, 30, 300])
@pytest.mark.parametrize("placed", [0, 0.7, 1])
def test_nodes_never_overlap_and_arcs_reach_them(count, placed, capfd):
    random = np.random.default_rng(count)
    sizes, tables = random.integers(1, 6, count), []
    for v, size in enumerate(sizes):
        parents = random.permutation(v)[: random.integers(3)]
        rows = np.full([*sizes[parents], size], 1 / size)
        tables.append(pr.Table(f"v{v}", range(size), [f"v{p}" for p in parents], rows))
    positions = {f"v{v}": random.integers(0, 20, 2).tolist() for v in range(int(count * placed))}
    assert_tidy(pr.draw(pr.BayesNet(tables, positions=positions), bars=count < 100))
    assert not capfd.readouterr().err


@pytest.mark.parametrize("count", [1, 5, 20])
def test_dense_chains_are_laid_out(count):
    assert_tidy(pr.draw(pr.MarkovChain(np.full((count, count), 1 / count))))


def test_a_large_network_fits_a_screen(shared):
    picture = pr.draw(pr.load(shared / "networks" / "munin.bif.gz"), bars=False)
    assert_tidy(picture)
    assert 1 < picture.layout.box[2] / picture.layout.box[3] < 2


def test_refusals(tmp_path):
    with pytest.raises(pr.FormatError, match=r"\.svg, \.png or \.dot"):
        pr.draw(pr.example("burglary"), tmp_path / "net.jpg")
    with pytest.raises(pr.ModelError, match="has no picture"):
        pr.draw("burglary")
    with pytest.raises(pr.TooLarge, match="20,001 nodes"):
        pr.draw(pr.Graph(variables=map(str, range(20_001))), tmp_path / "net.svg")
    assert not list(tmp_path.iterdir())


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "pygraphviz", None)
    with pytest.raises(pr.PrioryError, match=r"\[draw\]"):
        pr.draw(pr.example("burglary")).svg()


@pytest.mark.slow
def test_the_command(tmp_path):
    done = run("burglary", "-g", "John=true", "-g", "Mary=true", "-o", tmp_path / "net.SVG")
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert "28.4%" in (tmp_path / "net.SVG").read_text()
    assert "%" not in run("burglary", "--no-bars").stdout
    refused = run("weather", "-g", "State=sun")
    assert refused.returncode == 1
    assert "holds a MarkovChain" in refused.stderr


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
def test_a_child_that_is_forked_during_a_layout_can_draw():
    from priory.pictures.layered import _GRAPHVIZ

    _GRAPHVIZ.acquire()
    threading.Timer(0.2, _GRAPHVIZ.release).start()
    picture = pr.draw(pr.Graph([("A", "B")]))
    child = multiprocessing.get_context("fork").Process(target=picture.svg, daemon=True)
    child.start()
    child.join(20)
    assert child.exitcode == 0
