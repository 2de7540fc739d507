import io
import sys

import numpy as np
import pytest

import priory as pr

pytestmark = pytest.mark.slow

pytest.importorskip("matplotlib").use("Agg")
pyplot = pytest.importorskip("matplotlib.pyplot")


@pytest.fixture(autouse=True)
def _every_figure_renders():
    yield
    for number in pyplot.get_fignums():
        pyplot.figure(number).savefig(io.BytesIO(), format="png", dpi=40)
    pyplot.close("all")


def test_beliefs_have_a_line_for_each_state_under_its_own_name():
    hmm = pr.HMM([0.5, 0.5], np.eye(2), [[0.8, 0.2], [0.2, 0.8]], states=["_low", "$\\bad$"])
    ax = hmm.filter([0, 0]).plot()
    assert ax.lines[0].get_ydata() == pytest.approx([0.8, 16 / 17])
    assert ax.get_legend().get_texts()[0].get_text() == "_low"
    assert hmm.filter([]).plot(ax=ax) is ax


def test_many_states_make_a_heat_map():
    beliefs = pr.HMM(np.full(12, 1 / 12), np.eye(12), np.eye(12)).filter([3, 3])
    assert np.array_equal(beliefs.plot().images[0].get_array(), np.asarray(beliefs).T)


@pytest.mark.parametrize("steps", [5, 9000])
def test_a_track_lies_in_its_band(steps):
    model = pr.example("vehicle")
    track = model.filter(model.sample(steps, seed=0).readings)
    assert [ax.get_ylabel() for ax in track.plot()] == ["position", "speed"]
    ax = track.plot("speed")
    assert np.array_equal(ax.lines[0].get_ydata(), track.means[:, 1])
    band = ax.collections[0].get_paths()[0].vertices[:, 1]
    assert band.max() == pytest.approx((track.means + 1.96 * track.deviations)[:, 1].max())
    with pytest.raises(pr.ModelError, match="axes for each"):
        track.plot(ax=ax)


def test_a_risk_profile():
    profile = pr.example("wildcatter").solve().risk_profile
    tops = np.array([line[1] for line in profile.plot().collections[0].get_segments()])
    assert tops == pytest.approx(np.array([(-80, 0.2), (-10, 0.41), (40, 0.21), (190, 0.18)]))
    heights = profile.plot(cumulative=True).lines[0].get_ydata()
    assert heights == pytest.approx([0, 0.2, 0.61, 0.82, 1])


def test_a_tornado():
    net = pr.BayesNet({"A": 0.3, "B | A": {True: 0.9, False: 0.4}})
    ax = net.sensitivity("B", True).plot(most=2)
    labels = [label.get_text() for label in ax.get_yticklabels()]
    bars = dict(zip(labels, (bar.get_width() for bar in ax.patches), strict=True))
    assert len(bars) == 2
    assert (bars["P(B=True | A=False)"], bars["P(A=True)"]) == pytest.approx((0.7, 0.5))


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)
    with pytest.raises(pr.PrioryError, match=r"\[draw\]"):
        pr.Lottery({0: 1}).plot()
