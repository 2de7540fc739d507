"""What only Hugin itself writes: loose rows, decisions that forget, and classes."""

import pytest

import priory as pr

SAVED = 'net { HR_Desc = ""; }'
TWO = 'states = ("a" "b");'

PART = f"""class Part {{ inputs = (Before); outputs = (After);
  node Before {{ {TWO} }} node After {{ {TWO} }}
  potential (After | Before) {{ data = ((0.9 0.1) (0.2 0.8)); }} }}"""
PAIR = f"""class Pair {{ inputs = (In); outputs = (Out); node In {{ {TWO} }}
  instance one : Part (Before = In; Middle = After) {{ label = ""; }}
  instance two : Part (Before = Middle; Out = After) {{ }} }}"""
PLANT = f"""class Plant {{ node Start {{ {TWO} }} node End {{ {TWO} }}
  instance line : Pair (In=Start; Last=Out) {{ }}
  instance spare : Part () {{ }}
  potential (Start) {{ data = (1 0); }}
  potential (End | Last) {{ data = ((1 0) (0 1)); }} }}"""


def test_rows_in_proportion_and_empty_potentials(load_text):
    text = f"""node A {{ {TWO} }} node B {{ {TWO} }} node C {{ {TWO} }}
        potential (A) {{ data = (1 3); }} potential (B | A) {{ }}
        potential (C) {{ model_nodes = (); model_data = ( ); }}"""
    tables = [table.probabilities.tolist() for table in load_text("net", SAVED + text).tables]
    assert tables == [[0.25, 0.75], [[0.5, 0.5]] * 2, [0.5, 0.5]]
    with pytest.raises(pr.FormatError, match="B has no data"):
        load_text("net", text)
    with pytest.raises(pr.FormatError, match="no table for C"):
        load_text("net", SAVED + text.rpartition("potential")[0])


def guessing(second_sees, payoff_parent):
    return f"""node X {{ {TWO} }} node Y {{ {TWO} }} utility U {{ }}
        decision First {{ {TWO} }} decision Second {{ {TWO} }}
        potential (X) {{ data = (1 1); }} potential (Y) {{ data = (1 1); }}
        potential (First | X) {{ }} potential (Second | {second_sees}) {{ }}
        potential (U | {payoff_parent} Second) {{ data = ((1 0) (0 1)); }}"""


def test_memory_that_matters_must_be_asked_for(load_text, tmp_path):
    with pytest.raises(pr.FormatError, match=r"Second has no arc from X.*memory=True.*--memory"):
        load_text("net", SAVED + guessing("", "X"))
    assert pr.load(tmp_path / "model.net", memory=True).solve().expected_utility == 1


@pytest.mark.parametrize(("sees", "parent", "worth"), [("X", "X", 1), ("", "Y", 0.5)])
def test_memory_that_cannot_matter_is_no_obstacle(load_text, sees, parent, worth):
    assert load_text("net", SAVED + guessing(sees, parent)).solve().expected_utility == worth


@pytest.mark.parametrize("is_beside", [False, True])
def test_nested_instances(load_text, tmp_path, is_beside):
    if is_beside:
        (tmp_path / "Part.oobn").write_text(PART)
        (tmp_path / "Pair.net").write_text(PAIR)
    net = load_text("oobn", PLANT if is_beside else PART + PLANT + PAIR)
    inner = ("line.one.After", "line.two.After", "spare.Before", "spare.After")
    assert net.variables == ("Start", "End", *inner)
    assert net.query("End")["a"] == pytest.approx(0.9 * 0.9 + 0.1 * 0.2)
    assert net.query("spare.After")["a"] == pytest.approx(0.55)


def chain(length, width):
    classes = [f"class C0 {{ node A {{ {TWO} }} potential (A) {{ data = (1 0); }} }}"]
    for level in range(1, length):
        instances = "".join(f"instance i{i} : C{level - 1} () {{ }}" for i in range(width))
        classes.append(f"class C{level} {{ {instances} }}")
    return "".join(classes)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("class A { instance b : B () {} } class B { instance a : A () {} }", "A > B > A"),
        (chain(40, 2), "more than 1,000,000"),
        (chain(2000, 1), "nest more than 100"),
        (PLANT, "Put it in Pair.oobn"),
        (PART + PAIR + PLANT.replace("In=", "On="), "Pair has no node On"),
        (PART + PAIR + PLANT.replace("In=Start", "In=Last"), "cycle"),
        (PART.replace('"b"', '"c"') + PAIR + PLANT, "the same states"),
        (PART + PART.replace("Part", "Other"), "separate models"),
        (PLANT.replace(": Pair", ": ../Pair"), "as instance Name : Class"),
    ],
    ids=lambda value: value[-20:],
)
def test_refusals(load_text, text, words):
    with pytest.raises(pr.FormatError, match=words):
        load_text("oobn", text)


def test_classes_come_only_from_the_files_own_folder(tmp_path):
    (folder := tmp_path / "models").mkdir()
    (tmp_path / "Part.oobn").write_text(PART)
    (folder / "Pair.oobn").write_text(PAIR)
    (folder / "Part.oobn").symlink_to(tmp_path / "Part.oobn")
    with pytest.raises(pr.FormatError, match="not followed"):
        pr.load(folder / "Pair.oobn")


def test_a_fault_in_a_class_names_that_file(load_text, tmp_path):
    (tmp_path / "Part.oobn").write_text(PART.replace("0.9", "0.5"))
    with pytest.raises(pr.FormatError, match=r"Part\.oobn, line 3: .* sum to 0\.6"):
        load_text("oobn", PAIR)
