import pytest

import priory as pr
from tests.viewer.driver import card, find, row, serving

expect = pytest.importorskip("playwright.sync_api").expect
pytest.importorskip("uvicorn")
pytest.importorskip("pygraphviz")
pytestmark = pytest.mark.slow
expect.set_options(timeout=20_000)

PASTE = """(cell, text) => {
  const event = new Event("paste", { bubbles: true, cancelable: true });
  cell.dispatchEvent(Object.assign(event, { clipboardData: { getData: () => text } }));
}"""


def shows(page, name, state, figure):
    expect(row(page, name, state).locator(".value")).to_have_text(figure)


def enter(field, text):
    field.fill(text)
    field.press("Enter")


def add(page, name, kind="chance"):
    page.click(f"#add-{kind}")
    expect(page.locator("#name")).to_be_focused()
    page.keyboard.type(f"{name}\n")
    expect(card(page, name)).to_be_visible()


def choose(page, name):
    find(page, name)
    expect(page.locator("#name")).to_have_value(name)


def cell(page, number):
    return page.locator("#grid input").nth(number)


def middle(part):
    box = part.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def drag(page, start, end):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=4)
    page.mouse.up()


def connect(page, parent, child):
    page.click("#fit")
    page.evaluate("new Promise(requestAnimationFrame)")
    drag(page, middle(card(page, parent).locator(".handle")), middle(card(page, child)))


def test_a_network_is_built_from_nothing(visit, tmp_path):
    with serving(None, command="edit", folder=tmp_path) as address:
        page = visit(address)
        add(page, "Rain")
        cell(page, 0).fill("0.2")
        enter(cell(page, 1), "")
        shows(page, "Rain", False, "80.0%")
        add(page, "Lawn")
        enter(page.get_by_label("State 1", exact=True), "wet")
        enter(page.get_by_label("State 2", exact=True), "dry")
        page.click("#add-state")
        enter(page.get_by_label("State 3", exact=True), "icy")
        shows(page, "Lawn", "icy", "0%")
        connect(page, "Rain", "Lawn")
        expect(page.locator("#grid input")).to_have_count(6)
        cell(page, 0).evaluate(
            PASTE, "Rain\twet\tdry\ticy\r\nTRUE\t80%\t0,1\t0.1\r\nFALSE\t0.1\t0.9\t0\r\n"
        )
        shows(page, "Lawn", "wet", "24.0%")
        row(page, "Lawn", "wet").click()
        shows(page, "Rain", True, "66.7%")
        enter(page.locator("#name"), "Grass")
        expect(page.locator("#findings button")).to_have_text(["Grass = wet"])
        page.keyboard.press("Control+s")
        expect(page.locator("#saved-state")).to_have_text("Saved")
    net = pr.load(tmp_path / "untitled.toml")
    assert net.given(Grass="wet").query("Rain")[True] == pytest.approx(2 / 3)
    assert [each.name for each in tmp_path.iterdir()] == ["untitled.toml"]


def test_refusals_stay_where_they_were_typed(visit, tmp_path):
    with serving("burglary", command="edit", folder=tmp_path) as address:
        page = visit(address)
        connect(page, "John", "Burglary")
        expect(page.locator("#edit-problem")).to_contain_text("cycle")
        choose(page, "Alarm")
        page.select_option("#add-parent", "Mary")
        expect(page.locator("#form .refusal")).to_contain_text("cycle")
        enter(page.locator("#name"), "John")
        expect(page.locator("label:has(#name)")).to_contain_text("already")
        expect(page.locator("#name")).to_have_value("John")
        choose(page, "Burglary")
        enter(cell(page, 0), "0.999")
        expect(page.locator("#grid-problem")).to_contain_text("1.998")
        expect(page.locator("#grid .refused")).to_have_count(1)
        page.reload()
        shows(page, "Burglary", True, "0.1%")
        choose(page, "Burglary")
        expect(cell(page, 0)).to_have_value("0.999")
        cell(page, 0).press("Enter")
        page.click("#scale-rows")
        shows(page, "Burglary", True, "50.0%")
        expect(cell(page, 1)).to_have_value("0.5")
        page.click("#undo")
        expect(cell(page, 0)).to_have_value("0.001")
        page.click("#redo")
        shows(page, "Burglary", True, "50.0%")


def test_unsaved_work_outlives_the_server_and_spares_a_changed_file(visit, tmp_path):
    pr.save(pr.example("burglary"), path := tmp_path / "net.toml")
    with serving(path, command="edit") as address:
        page = visit(address)
        x, y = middle(card(page, "Mary"))
        drag(page, (x, y), (x + 120, y - 30))
        expect(page.locator("#saved-state")).to_have_text("Unsaved")
        assert middle(card(page, "Mary")) == pytest.approx((x + 120, y - 30), abs=2)
        expect(page.locator("#findings button")).to_have_count(0)
        page.mouse.click(*middle(page.locator(".grip").first))
        page.keyboard.press("Delete")
        expect(page.locator(".arc")).to_have_count(3)
        choose(page, "John")
        page.keyboard.press("Delete")
        expect(page.locator(".node")).to_have_count(4)
    with serving(path, command="edit") as address:
        page = visit(address)
        expect(page.locator("#edit-notice")).to_contain_text("restored")
        path.write_text(theirs := f"# Changed\n{path.read_text()}")
        page.click("#save")
        expect(page.locator("#saving-reason")).to_contain_text("changed on disk")
        enter(page.locator("#file-name"), "mine.toml")
        expect(page.locator("#title")).to_have_text("mine.toml")
    assert path.read_text() == theirs
    assert len(pr.load(tmp_path / "mine.toml").graph.edges) == 2


def test_a_decision_is_built(visit, tmp_path):
    pr.save(pr.BayesNet({"Win": 0.25}), path := tmp_path / "bet.toml")
    with serving(path, command="edit") as address:
        page = visit(address)
        add(page, "Bet", "decision")
        choose(page, "Utility1")
        page.select_option("#add-parent", "Win")
        expect(page.locator("#grid input")).to_have_count(4)
        cell(page, 0).evaluate(PASTE, "9\n-1\n0\n0")
        expect(page.locator("#summary")).to_have_text("Expected utility 1.5")
        connect(page, "Win", "Bet")
        expect(page.locator("#summary")).to_have_text("Expected utility 2.25")
