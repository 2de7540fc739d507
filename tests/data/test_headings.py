"""A heading that looks like a slip for a variable is never passed over in silence."""

import pytest

import priory as pr

NAMES = ["Sex", "heat", "Pressure", "x1", "sensor_1_2", "Class"]
NET = pr.BayesNet(dict.fromkeys([*NAMES, "Seen"], 0.5))


def predict(*headings, **options):
    return NET.predict({name: [True] for name in ("Seen", *headings)}, **options)


@pytest.mark.parametrize(
    ("heading", "name"),
    [
        ("Sex_", "Sex"),
        ("S.e x", "Sex"),
        ("haet", "heat"),
        ("Presure", "Pressure"),
        ("pressures", "Pressure"),
        ("Pressore", "Pressure"),
        ("x_1", "x1"),
        ("Sensor 1-2", "sensor_1_2"),
    ],
)
def test_a_slip_is_refused_unless_it_is_accounted_for(heading, name):
    with pytest.raises(pr.DataError, match=f"Did you mean '{name}'") as caught:
        predict(heading)
    assert caught.value.column == heading
    assert predict(heading, exclude=[heading]).equals(predict())
    assert predict(heading, name).equals(predict(name))
    assert predict(heading, targets=name).equals(predict(targets=name))
    with pytest.raises(pr.DataError, match="exclude="):
        pr.fit(NET, {"Seen": [True], heading: [True]})


@pytest.mark.parametrize(
    "heading",
    [
        "Sea",
        "heap",
        "Glass",
        "theat",
        "x2",
        "1x",
        "Pressure2",
        "Press",
        "sensor_12",
        "sensor_2_1",
        "_",
    ],
)
def test_any_other_heading_is_passed_over(heading):
    assert predict(heading).equals(predict())


def test_exclude_passes_over_a_variable_too():
    assert predict("Sex", exclude="sex").equals(predict())
    assert pr.learn({"a": [0, 1], "b": [0, 1]}, exclude=["b"]).variables == ("a",)
