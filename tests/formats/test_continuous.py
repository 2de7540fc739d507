"""Continuous variables in the native file, in Hugin's and in GeNIe's."""

import numpy as np
import pytest

import priory as pr
from priory.formats.files import convert
from tests.mixed_networks import random_mixed, waste


def awkward():
    return pr.BayesNet(
        [
            size := pr.Table("size (cm)", ["< 5", 7, True], (), [0.2, 0.3, 0.5]),
            pr.GaussianTable("normal", (), -1e-30, (), 1e40),
            pr.GaussianTable(
                "2 × x", ["normal", size.variable], [1, 2, 3], [-1 / 3], [0, 1e-20, 2]
            ),
        ]
    )


@pytest.mark.parametrize("suffix", ["toml", "json", "net", "xdsl"])
def test_round_trips(tmp_path, suffix):
    for net in (waste(), awkward(), *(random_mixed(seed, 0.2) for seed in range(15))):
        pr.save(net, path := tmp_path / f"net.{suffix}")
        for own, back in zip(net.tables, pr.load(path).tables, strict=True):
            assert (own.variable, own.parents) == (back.variable, back.parents)
            for one, other in zip(own.parameters, back.parameters, strict=True):
                # GeNIe holds deviations, whose squares may differ in the last bit.
                np.testing.assert_allclose(one, other, rtol=4e-16 * (suffix == "xdsl"))


@pytest.mark.parametrize("suffix", ["bif", "xml", "uai"])
def test_other_formats_refuse_and_leave_no_file(tmp_path, suffix):
    with pytest.raises(pr.FormatError, match="continuous variable Efficiency"):
        pr.save(waste(), tmp_path / f"net.{suffix}")
    assert not list(tmp_path.iterdir())


NATIVE = """format = 1
kind = "bayes_net"
[findings]
X = 1.5
[[variables]]
name = "K"
p = 0.5
[[variables]]
name = "X"
type = "gaussian"
parents = ["K"]
sd = 2
rows = [
  { given = [true], mean = 1 },
  { given = [false], mean = 3 },
]
"""


def test_a_typed_native_file_and_its_stored_number(tmp_path):
    (path := tmp_path / "net.toml").write_text(NATIVE)
    assert pr.load(path).query("X").variance == 5
    convert(path, tmp_path / "net.net", numbered=False, model_only=False)
    convert(tmp_path / "net.net", tmp_path / "back.json", numbered=False, model_only=False)
    assert pr.load_evidence(tmp_path / "back.json") == {"X": 1.5}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('type = "gaussian"', 'type = "normal"', 'give it type = "gaussian"'),
        ("sd = 2", "sd = -2", "cannot be negative"),
        ("sd = 2", "", "one of 'sd' and 'variance'"),
        ("mean = 3", "maen = 3", "Did you mean 'mean'"),
        ("[false]", "[true]", "repeat"),
    ],
)
def test_faults_in_a_native_file(tmp_path, old, new, message):
    (path := tmp_path / "net.toml").write_text(NATIVE.replace(old, new))
    with pytest.raises(pr.FormatError, match=message) as refusal:
        pr.load(path)
    assert refusal.value.line >= 8


def test_a_file_from_hugin(shared):
    net = pr.load(shared / "files" / "net" / "hugin_amidst_cg.net")
    e = net.given(A="State 1").query("E")
    assert (e.mean, e.variance) == pytest.approx((2.5 + 4.2 * 3, 1.4 + 4.2**2 * 0.75))
    assert net.given(B="State 2", C=2).query("D").to_dict() == {"mean": 3.5, "sd": 2**0.5}


HUGIN = """net {}
node K { states = ("a" "b"); }
continuous node X {}
continuous node Y {}
potential (K) { data = (0.5 0.5); }
potential (X) { data = normal (1, 4); }
potential (Y | K X) { data = ( normal (1 - 2 * X, 9) % K=a
  normal (-1.5e0, 0) ); }
"""


def test_hugins_second_number_is_a_variance(tmp_path):
    (path := tmp_path / "net.net").write_text(HUGIN)
    assert [own[1:3] for own in pr.load(path).query("Y").components] == [(-1, 5), (-1.5, 0)]
    for old, new, message in (
        ("normal (-1.5e0, 0)", "", "call for 2"),
        ("(1, 4)", "(1, 4) normal (1, 4)", "where its end belongs"),
        ("2 * X", "2 * Z", "Z is not one of its parents"),
        ("potential (K)", "potential (K | X)", "cannot have the continuous parent X"),
    ):
        path.write_text(HUGIN.replace(old, new))
        with pytest.raises(pr.FormatError, match=message):
            pr.load(path)


def genie(folder, equation):
    (path := folder / "net.xdsl").write_text(
        f"""<smile version="1.0" id="n"><nodes>
        <cpt id="zone"><state id="Desert"/><state id="Coast"/>
          <probabilities>0.5 0.5</probabilities></cpt>
        <equation id="A" lower="-9" upper="9"><definition>A=Normal(0,1)</definition></equation>
        <equation id="X"><parents>zone A</parents><definition>{equation}</definition></equation>
        </nodes></smile>"""
    )
    table = pr.load(path).table("X")
    return np.column_stack(table.parameters).tolist()


@pytest.mark.parametrize(
    ("equation", "rows"),
    [
        ("X=2*A+Normal(0,3)", [[0, 2, 9]] * 2),
        ("X = -(A - 4)/2 + Normal(1,1) - 2*Normal(0,1)", [[3, -0.5, 5]] * 2),
        ("X=Normal(A*Sqrt(4), 2^2)", [[0, 2, 16]] * 2),
        ('X=If(zone="Desert",Normal(30,5),A)', [[30, 0, 25], [0, 1, 0]]),
        ('X=zone&lt;&gt;"Desert" ? 1 : 2', [[2, 0, 0], [1, 0, 0]]),
        ('X=A*Switch(zone,"Coast",3,4)', [[0, 4, 0], [0, 3, 0]]),
        ("X=Choose(zone,5,6)", [[5, 0, 0], [6, 0, 0]]),
    ],
)
def test_genies_linear_equations(tmp_path, equation, rows):
    assert genie(tmp_path, equation) == rows


@pytest.mark.parametrize(
    ("equation", "message"),
    [
        ("X=Uniform(0,1)", "it uses Uniform"),
        ("X=A*A", "depends on a continuous value"),
        ("X=Exp(A)", "operand of Exp"),
        ("X=Normal(0,A)", "the spread"),
        ("X=If(A&gt;0,1,2)", "it uses >"),
        ('X=If(zone="Forest",1,2)', "not a state of zone"),
        ('X=Switch(zone,"Coast",1)', "no case for Desert"),
        ("X=zone+1", "used as a number"),
        ("X=1/0", "divides by 0"),
        ("X=open(A)", "it uses open"),
        ("A=X", "where 'X' belongs"),
        ("X=1+", "its end"),
        ("X=" + "(" * 500 + "1" + ")" * 500, "nests more than"),
    ],
)
def test_any_other_equation_is_refused_by_name(tmp_path, equation, message):
    with pytest.raises(
        pr.FormatError, match=f"line 5: The equation of X cannot be read.*{message}"
    ):
        genie(tmp_path, equation)
