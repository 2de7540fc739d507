"""What is written is valid for the tool that it is for, and is the same problem there."""

import itertools
import re
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import priory as pr
from priory.cli.convert import convert
from priory.formats.files import annotations_of

SAMPLES = Path(__file__).parent / "samples"
FOREIGN = ["bif", "bifxml", "net", "xdsl"]


def awkward():
    bins = ["(-inf, -3.5)", "[-3.5, 7)", "[7, inf)"]
    return pr.BayesNet(
        [
            pr.Table("Größe (cm)", bins, [], [0.2, 0.3, 0.5]),
            pr.Table("class", [1, 2], ["Größe (cm)"], [[0.1, 0.9], [0.4, 0.6], [0.7, 0.3]]),
            pr.Table("Class", ["table", '5"'], ["class"], [[0.15, 0.85], [0.45, 0.55]]),
            pr.Table("2nd", ["<5", ">=5"], ["Class"], [[0.25, 0.75], [0.35, 0.65]]),
        ],
        titles={"class": 'The "node A"; x = 1 \\ é', "Class": "Größe, 5%"},
        positions={"class": (10.5, -3.25), "Class": (4, 8)},
    )


def lease():
    """Drill should use the survey, which only Lease has an arc from."""
    return pr.DecisionNet(
        chance={"Oil": 0.4, "Survey | Oil": {True: 0.8, False: 0.2}},
        decisions={"Lease | Survey": ["yes", "no"], "Drill": ["yes", "no"]},
        utilities={
            "Profit | Oil, Drill": {True: {"yes": 100, "no": 0}, False: {"yes": -50, "no": 0}}
        },
    )


def run(*arguments):
    CliRunner().invoke(convert, list(map(str, arguments)), catch_exceptions=False)


@pytest.mark.parametrize("suffix", FOREIGN)
def test_awkward_labels_come_back(reloaded, suffix):
    net, loaded = awkward(), reloaded(awkward(), suffix)
    assert (loaded, loaded.titles, loaded.positions) == (net, net.titles, net.positions)
    assert loaded.given({"Größe (cm)": 2}).query("class")[1] == pytest.approx(0.4)


def test_net_has_only_identifiers_and_whole_positions(tmp_path):
    pr.save(awkward(), tmp_path / "a.net")
    text = (tmp_path / "a.net").read_text("utf-8")
    assert re.findall(r"^node (.*)", text, re.M) == ["Grosse_cm", "class_2", "Class_2", "x2nd"]
    assert re.findall(r" position = (.*);", text) == ["(10 8)", "(4 -3)"]


def test_what_is_changed_in_the_other_tool_stays_changed(tmp_path):
    pr.save(awkward(), path := tmp_path / "a.net")
    text = path.read_text("utf-8").replace('"from_7"', '"tall"').replace("(10 8)", "(90 8)")
    path.write_text(text, "utf-8")
    assert pr.load(path).states("Größe (cm)") == ("(-inf, -3.5)", "[-3.5, 7)", "tall")
    assert pr.load(path).positions["class"] == (90, -3)


@pytest.mark.parametrize("suffix", FOREIGN[1:])
def test_remembered_arcs_are_written_and_come_back_as_memory(reloaded, tmp_path, suffix):
    assert reloaded(lease(), suffix) == lease()
    path = tmp_path / f"saved.{suffix}"
    path.write_text(path.read_text().replace("priory_", "other_"))
    assert pr.load(path).parents("Drill") == ("Survey", "Lease")


@pytest.mark.slow
@pytest.mark.parametrize("suffix", FOREIGN)
def test_pyagrum_and_pgmpy_read_the_same_tables(tmp_path, suffix):
    gum, readers = pytest.importorskip("pyagrum"), pytest.importorskip("pgmpy.readwrite")
    net, source, path = awkward(), tmp_path / "a.toml", tmp_path / f"a.{suffix}"
    pr.save(net, source)
    notes = '[findings]\nClass = "table"\n[notes]\nClass = "A node X; a = \\"b\\"\\nÉ, (a)"\n'
    source.write_text(f'note = "One variable; é"\n{source.read_text("utf-8")}{notes}', "utf-8")
    run(source, path)
    agrum = gum.loadBN(str(path))
    reader = {"bif": "BIF", "bifxml": "XMLBIF", "net": "NET", "xdsl": "XDSL"}[suffix]
    model = getattr(readers, f"{reader}Reader")(str(path)).get_model()
    for index, (table, name) in enumerate(zip(net.tables, model.nodes, strict=True)):
        np.testing.assert_allclose(agrum.cpt(index).toarray(), table, rtol=1e-6)
        np.testing.assert_allclose(model.get_cpds(name).values.T, table)


@pytest.mark.slow
def test_pyagrum_finds_the_same_worth(tmp_path):
    gum = pytest.importorskip("pyagrum")
    pr.save(lease(), path := tmp_path / "lease.bifxml")
    diagram = gum.InfluenceDiagram()
    diagram.loadBIFXML(str(path))
    solver = gum.ShaferShenoyLIMIDInference(diagram)
    solver.makeInference()
    assert solver.MEU()["mean"] == pytest.approx(26) == lease().solve().expected_utility


@pytest.mark.parametrize("suffixes", [*itertools.permutations([*FOREIGN, "toml", "json"], 2)])
def test_convert_keeps_findings_and_notes(tmp_path, suffixes):
    source = tmp_path / "source.bif"
    source.write_text(
        """network n { property "Each variable; by \\"us\\""; }
        variable "a b" { type discrete [2] { "<5", "5+" }; property observed 5+;
                         property cost = 0.5; property "C:\\\\new = é"; }
        probability ("a b") { table 0.5 0.5; property From a survey; }""",
        "utf-8",
    )
    for suffix in suffixes:
        run(source, source := tmp_path / f"copy.{suffix}")
    assert pr.load_evidence(source) == {"a b": "5+"}
    assert annotations_of(source).note == 'Each variable; by "us"'
    assert annotations_of(source).notes == {"a b": "cost = 0.5\nC:\\new = é\nFrom a survey"}


def test_convert_to_uai_and_back_keeps_findings(tmp_path):
    run(SAMPLES / "garden.bif", tmp_path / "g.uai", "--numbered")
    run(tmp_path / "g.uai", tmp_path / "g.xdsl")
    assert pr.load_evidence(tmp_path / "g.uai") == {"1": 1}
    assert pr.load_evidence(tmp_path / "g.xdsl") == {"1": "1"}


def test_convert_refuses_to_drop_a_likelihood(tmp_path):
    source = tmp_path / "a.dne"
    source.write_text(
        "bnet n {node A {states = (u, v); probs = (.5, .5); likelihood = (1, .2);};};"
    )
    with pytest.raises(pr.FormatError, match="--model-only"):
        run(source, tmp_path / "a.bif")
    assert list(tmp_path.iterdir()) == [source]
    run(source, tmp_path / "a.bif", "--model-only")
    run(source, tmp_path / "a.toml")
    assert dict(pr.load_evidence(tmp_path / "a.toml")["A"]) == {"u": 1, "v": 0.2}


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-8-sig", "utf-8"])
@pytest.mark.parametrize("suffix", ["bif", "dsc", "net", "dne", "xml", "xdsl", "toml"])
def test_encodings(load_text, suffix, encoding):
    text = (SAMPLES / f"garden.{suffix}").read_text()
    text = text.replace("shade", "Größe€").replace("Kind of soil", "Größe")
    net = load_text(suffix, text.encode(encoding))
    assert net.states("Light") == ("sun", "half", "Größe€")
    assert net.tables[2].probabilities[0, 1, 0] == 0.5


def test_titles_in_latin_1_and_xml_in_the_encoding_that_it_declares(load_text):
    net = 'node A { label = "Größe"; states = (x); } potential (A) { data = (1); }'
    dne = 'bnet n { node A { title = "Größe"; states = (x); probs = (1); }; };'
    for suffix, text in (("net", net), ("dne", dne)):
        assert load_text(suffix, text.encode("latin-1")).titles == {"A": "Größe"}
    assert load_text("net", net.encode() + b"% \x81\xe9").titles == {"A": "Größe"}
    xml = (SAMPLES / "garden.xdsl").read_text().replace("ISO-8859-1", "GBK").replace("sun", "晴")
    assert load_text("xdsl", xml.encode("gbk")).states("Light")[0] == "晴"


@pytest.mark.parametrize(
    ("suffix", "old", "new"),
    [(s, "0.3 0.7", "3 7") for s in ("bif", "net", "xml", "xdsl")]
    + [("dsc", "0.3, 0.7", "3, 7"), ("toml", "0.5, 0.3, 0.2", "5, 3, 2")],
)
def test_normalise(load_text, tmp_path, suffix, old, new):
    text = (SAMPLES / f"garden.{suffix}").read_text().replace(old, new).replace("HR_", "")
    with pytest.raises(pr.FormatError, match="sum to 10") as refusal:
        load_text(suffix, text)
    assert suffix == "toml" or re.search("normalise=True.*--normalise", str(refusal.value))
    run(tmp_path / f"model.{suffix}", tmp_path / "scaled.json", "--normalise")
    assert pr.load(tmp_path / "scaled.json") == pr.load(SAMPLES / f"garden.{suffix}")
