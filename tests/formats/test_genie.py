"""GeNIe's dynamic networks, numeric states and utility expressions."""

import numpy as np
import pytest

import priory as pr

STATES = '<state id="y"/><state id="n"/>'
SITE = f"""<smile><nodes>
<cpt id="Damp">{STATES}<probabilities>0.4 0.6</probabilities></cpt>
<cpt id="Rust" dynamic="plate">{STATES}<parents>Damp</parents>
  <probabilities>0.2 0.8 0.1 0.9</probabilities></cpt>
</nodes><dynamic numslices="3">
<cpt id="Rust" order="1"><parents>Rust</parents>
  <probabilities>1 0 0.5 0.5 0.9 0.1 0 1</probabilities></cpt>
</dynamic></smile>"""


def test_own_parents_come_first_and_a_node_outside_the_plate_never_changes(load_text):
    steps = load_text("xdsl", SITE).unroll(3)
    damp, dry = 0.2 + 0.8 * (1 - 0.5**2), 0.1 * 0.9**2
    assert steps.query("Rust[2]")["y"] == pytest.approx(0.4 * damp + 0.6 * dry)
    assert steps.given({"Damp[0]": "y"}).query("Damp[2]")["y"] == 1


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('order="1"', 'order="2"', "one slice back"),
        ('id="Damp"', 'id="Damp" dynamic="anchor"', "first or last slice"),
        ("<parents>Rust", "<parents>Damp", "must be in the plate"),
        ("0.9 0.1 0 1", "", "has 4 numbers"),
    ],
)
def test_what_two_slices_cannot_hold(load_text, old, new, words):
    with pytest.raises(pr.FormatError, match=words):
        load_text("xdsl", SITE.replace(old, new))


def test_a_dynamic_network_is_written_with_the_same_distribution(reloaded, load_text):
    rows = {True: {True: 0.9, False: 0.6}, False: {True: 0.3, False: 0.05}}
    typed = pr.DynamicNet(
        initial={"In use": 0.5, "Hot": 0.1, "Fan": 0.2},
        transition={"Hot | Hot[-1], In use": rows, "Fan | In use[-1], Hot": rows, "In use": 0.7},
    )
    for model in (typed, pr.example("wear"), load_text("xdsl", SITE)):
        one, other = model.unroll(3), reloaded(model, "xdsl").unroll(3)
        assert one.variables == other.variables
        for pair in zip(one.variables, one.variables[2:], strict=False):
            np.testing.assert_allclose(one.query(*pair), other.query(*pair))


def test_states_without_ids_are_labelled_by_their_intervals(load_text):
    empty = '<state id=""/>' * 3
    text = f"""<smile><nodes><cpt id="Age">{empty}<probabilities>0.2 0.3 0.5</probabilities>
        <intervals>-inf 18 65 100</intervals></cpt></nodes></smile>"""
    net = load_text("xdsl", text)
    assert net.states("Age") == ("(-inf, 18)", "[18, 65)", "[65, 100]")
    assert net.given(Age=40).probability == pytest.approx(0.3)


def combined(expression):
    utilities = "".join(
        f'<utility id="{name}"><parents>D</parents><utilities>{values}</utilities></utility>'
        for name, values in (("U", "1 2"), ("in", "10 30"))
    )
    return f"""<smile><nodes><decision id="D">{STATES}</decision>{utilities}
        <maux id="M"><parents>U in</parents><expression>{expression}</expression></maux>
        </nodes></smile>"""


@pytest.mark.parametrize(
    ("expression", "values"),
    [("2*U-in/10", [1, 1]), ("M=-(U+1e1)*2+Sum(in,U)", [-11, 8]), ("U", [1, 2])],
)
def test_linear_utility_expressions(load_text, expression, values):
    options = load_text("xdsl", combined(expression)).expected_utilities()
    assert list(options.to_dict().values()) == pytest.approx(values)


@pytest.mark.parametrize("expression", ["U*in", "Max(U,in)", "U^2", "1/U", "U/0", "U=in", "U+"])
def test_other_utility_expressions_are_refused(load_text, expression):
    with pytest.raises(pr.FormatError, match="not a weighted sum"):
        load_text("xdsl", combined(expression))
