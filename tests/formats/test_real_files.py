"""Files that other tools wrote, against their published or independently computed answers."""

import json
import math

import numpy as np
import pytest

import priory as pr


@pytest.mark.parametrize("folder", ["bif", "dne", "dsc", "net", "uai", "xdsl", "xmlbif"])
def test_each_file_gives_its_answer_or_is_refused(shared, folder, monkeypatch):
    index = json.loads((shared / "files" / "index.json").read_text("utf-8"))
    entries = [entry for entry in index if entry["path"].startswith(f"{folder}/")]
    assert entries
    for entry in entries:
        path = shared / "files" / entry["path"]
        if "DynamicNet" in entry.get("refuse", ""):
            check_latch(pr.load(path))
        elif "conditional Gaussian" in entry.get("refuse", ""):
            assert pr.load(path).network.continuous
        elif "refuse" in entry:
            with pytest.raises(pr.FormatError) as refusal:
                pr.load(path)
            assert refusal.value.file == path
            assert refusal.value.line > 1
        else:
            check_answers(pr.load(path), entry, path)


def check_latch(latch):
    """A pulse on S sets the output, which holds until a pulse on R."""
    pulses = {"S": [0, 1, 0, 0, 0, 0], "R": [1, 0, 0, 0, 1, 0]}
    assert latch.filter(pulses)["NOR1=True"].to_list() == [0, 1, 1, 1, 0, 0]


def check_answers(model, entry, path):
    tolerance = entry["tolerance"]
    kinds = {"network": pr.BayesNet, "markov": pr.MarkovNet, "decision": pr.DecisionNet}
    assert type(model) is kinds[entry["kind"]], path
    if "meu" in entry:
        assert model.solve().expected_utility == pytest.approx(entry["meu"], rel=tolerance), path
        return
    if entry.get("evidence"):
        assert pr.load_evidence(path) == entry["evidence"]
    belief = model.given(entry.get("evidence", {}))
    if "log10_z" in entry:
        assert belief.log_partition / math.log(10) == pytest.approx(entry["log10_z"], abs=tolerance)
    for name, expected in entry["marginals"].items():
        found = {str(state): p for state, p in belief.query(name).to_dict().items()}
        assert found == pytest.approx(expected, abs=tolerance), (path, name)


@pytest.mark.parametrize(
    ("name", "other"),
    [
        ("alarm", "dsc/bnlearn_alarm.dsc"),
        ("pathfinder", "dsc/bnlearn_pathfinder.dsc"),
        ("sachs", "net/bnlearn_sachs.net"),
    ],
)
def test_one_network_is_the_same_in_two_formats(shared, name, other):
    first, second = pr.load(shared / f"networks/{name}.bif.gz"), pr.load(shared / "files" / other)
    for table in first.tables:
        assert second.table(table.name).parents == table.parents
        np.testing.assert_allclose(second.table(table.name), table, atol=1e-7)


def test_stored_findings_are_applied_only_on_request(shared):
    path = shared / "files/dne/vehicles_evidence.dne"
    findings = pr.load_evidence(path)
    assert {"Weather": "Cloudy"}.items() <= findings.items()
    assert pr.load(path).query("Weather")["Cloudy"] == pytest.approx(0.25)
    assert pr.load_evidence(shared / "files/bif/javabayes_car-starts.bif")["BatteryState"] == "Weak"
