import priory as pr
from docs.reference import PAGE, render


def test_the_reference_is_current():
    assert PAGE.read_text(encoding="utf-8") == render(), "Run: python docs/reference.py"


def test_the_reference_has_every_name_and_no_plumbing():
    page = render()
    assert all(f"### pr.{name}\n" in page for name in pr.__all__)
    assert "`.value_of_information(*variables, before=None, utility=None)`" in page
    assert "`.blocks" not in page
    assert " at 0x" not in page
