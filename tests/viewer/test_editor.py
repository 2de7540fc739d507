import json
from fractions import Fraction

import numpy as np
import pytest

import priory as pr
from priory.pictures.layout import lay_out
from priory.viewer.boards import blank_scene
from priory.viewer.editor import Editor

pytest.importorskip("pygraphviz")
RAIN = {"Rain": 0.2, "Wet | Rain": {True: 0.9, False: 0.1}}


def ask(editor, topic, **question):
    version = editor.answer("model", {})["version"]
    return json.loads(json.dumps(editor.answer(topic, {"version": version, **question})))


def edit(editor, action, node=None, **question):
    reply = ask(editor, "edit", action=action, node=node, **question)
    assert "problem" not in reply, reply["problem"]
    return reply


def saved(editor, path):
    assert "problem" not in ask(editor, "save", drops=True)
    return pr.load(path)


@pytest.fixture
def path(tmp_path):
    pr.save(pr.BayesNet(RAIN), tmp_path / "net.toml")
    return tmp_path / "net.toml"


@pytest.mark.parametrize(
    ("cells", "chance"),
    [
        (["0.3", ""], 0.3),
        (["30%", "70 %"], 0.3),
        (["0,3", "0,7"], 0.3),
        (["1/3", "2/3"], Fraction(1, 3)),
    ],
)
def test_numbers_as_people_type_them(path, cells, chance):
    edit(editor := Editor(path), "cells", "Rain", cells=[cells])
    assert saved(editor, path).table("Rain").as_given()[0] == chance


@pytest.mark.parametrize(
    "row", [["0.5", "0.6"], ["-1", "2"], ["", ""], ["x", "1"], ["nan", "1"], ["2", ""]]
)
def test_a_bad_row_is_refused_by_its_number_and_changes_nothing(path, row):
    reply = ask(editor := Editor(path), "edit", action="cells", node="Wet", cells=[["1", "0"], row])
    assert reply["row"] == 1
    assert "False" in reply["problem"]
    assert not editor.model({})["editing"]["canUndo"]


@pytest.mark.parametrize("kind", ["table", "noisy", "or", "and", "at least", "gaussian"])
def test_each_kind_reads_its_own_grid_and_survives_a_restart(tmp_path, kind):
    editor = Editor(path := tmp_path / "net.toml", pr.example("burglary"))
    edit(editor, "add arc", "John", parent="Mary")
    edit(editor, "add arc", "John", parent="Burglary")
    edit(editor, "kind", "John", text=kind)
    before = ask(editor, "definition", node="John")
    assert before["kind"] == kind
    edit(editor, "cells", "John", cells=before["sheet"]["cells"])
    editor = Editor(path)
    assert ask(editor, "definition", node="John") == before
    saved(editor, path)
    assert ask(Editor(path), "definition", node="John") == before


def test_a_gate_gains_and_loses_inputs(path):
    edit(editor := Editor(path), "kind", "Wet", text="or")
    for name in ("Node1", "Node2"):
        edit(editor, "add", kind="chance", x=0, y=0)
        edit(editor, "add arc", "Wet", parent=name)
    assert saved(editor, path).query("Wet")[True] == pytest.approx(1 - 0.8 * 0.25)
    edit(editor, "kind", "Wet", text="and")
    edit(editor, "delete", "Node1")
    assert saved(editor, path).query("Wet")[True] == pytest.approx(0.2 * 0.5)


def test_a_decision_comes_with_a_utility_and_both_can_go(path):
    edit(editor := Editor(path), "add", kind="decision", x=0, y=0)
    edit(editor, "add arc", "Utility1", parent="Rain")
    edit(editor, "cells", "Utility1", cells=[["10"], ["-1"], ["0"], ["0"]])
    assert saved(editor, path).solve().expected_utility == pytest.approx(1.2)
    assert "need a utility" in ask(editor, "edit", action="delete", node="Utility1")["problem"]
    edit(editor, "delete", "Decision1")
    edit(editor, "delete", "Utility1")
    assert saved(editor, path) == pr.BayesNet(RAIN)


def test_a_file_that_changed_on_disk_is_never_overwritten(path):
    edit(Editor(path), "rename", "Rain", text="Snow")
    path.write_text(theirs := path.read_text().replace("0.2", "0.20"))
    editor = Editor(path)  # Not even from a draft, after a restart.
    assert ask(editor, "save", drops=True)["hasChangedOnDisk"]
    for name in ("../other.toml", str(path.parent / "other.toml"), "net.toml", ".x", "", "a.txt"):
        assert ask(editor, "save", name=name)["problem"]
    assert ask(editor, "save", name="mine")["title"] == "mine.toml"
    assert pr.load(path.with_name("mine.toml")).variables == ("Snow", "Wet")
    assert path.read_text() == theirs
    assert sorted(each.name for each in path.parent.iterdir()) == ["mine.toml", "net.toml"]


def test_nothing_that_the_file_held_is_dropped_without_asking(path):
    held = 'findings = { Rain = true, Wet = true }\nnotes = { Wet = "# 1" }\n# Measured in May\n'
    path.write_text(original := held + path.read_text())
    edit(editor := Editor(path), "rename", "Rain", text="Snow")
    edit(editor, "delete", "Wet")
    losses = ["The stored finding on Wet", "The note on Wet", "Its comments: # Measured in May"]
    assert ask(editor, "save")["losses"] == losses
    assert path.read_text() == original
    saved(editor, path)
    assert pr.load_evidence(path) == {"Snow": True}
    edit(editor, "title", "Snow", text="Snowfall")
    assert ask(editor, "save")["editing"]["isSaved"]


def test_another_tool_s_settings_are_asked_about(tmp_path):
    pr.save(pr.BayesNet(RAIN), path := tmp_path / "net.bif")
    edit(editor := Editor(path), "rename", "Rain", text="Snow")
    assert "problem" not in ask(editor, "save")
    path.write_text(f"// Colourful\n{path.read_text()}")
    edit(editor := Editor(path), "rename", "Snow", text="Hail")
    assert "Colourful" in ask(editor, "save")["losses"][0]


def test_places_are_kept_exactly_once_they_are_chosen(path):
    edit(editor := Editor(path), "title", "Rain", text="Rainfall")
    assert not saved(editor, path).positions
    drawn = edit(editor, "move", "Wet", x=700, y=333)["drawing"]["nodes"]
    assert saved(editor, path).positions["Wet"] == (700, 333)
    assert Editor(path).model({})["drawing"]["nodes"] == drawn


def test_arranging_puts_causes_above_effects_and_can_be_undone(path):
    edit(editor := Editor(path), "move", "Wet", x=0, y=-900)
    edit(editor, "arrange")
    places = saved(editor, path).positions
    assert places["Rain"][1] < places["Wet"][1]
    ask(editor, "undo")
    assert saved(editor, path).positions["Wet"] == (0, -900)


def test_an_arc_bows_round_a_node_in_its_way():
    net = pr.BayesNet(RAIN | {"Between": 0.5})
    layout = lay_out(blank_scene(net), np.array([(0.0, 0), (0, 260), (0, 130)]))
    middle = np.array([1, 3, 3, 1]) / 8 @ layout.routes[0].curve
    assert abs(middle[0]) > layout.shapes[2].width / 2


def test_only_so_many_edits_can_be_undone(path, monkeypatch):
    monkeypatch.setattr("priory.viewer.editor.MOST_UNDONE", 3)
    editor = Editor(path)
    for x in range(5):
        edit(editor, "move", "Wet", x=x, y=300)
    assert [ask(editor, "undo")["editing"]["canUndo"] for _ in range(3)] == [True, True, False]
