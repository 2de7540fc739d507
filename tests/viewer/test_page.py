import pytest

import priory as pr
from tests.mixed_networks import waste
from tests.viewer import driver
from tests.viewer.driver import find, row, serving, settled

expect = pytest.importorskip("playwright.sync_api").expect
pytest.importorskip("uvicorn")
pytest.importorskip("pygraphviz")
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not driver.CHROMIUM, reason="needs chromium on the PATH"),
]
expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def browser():
    with driver.chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def burglary():
    with serving("burglary") as address:
        yield address


@pytest.fixture
def visit(browser):
    """Opens pages, none of which may raise an error or load anything from elsewhere."""
    page, faults = browser.new_page(viewport={"width": 1440, "height": 900}), []
    page.on("pageerror", lambda fault: faults.append(fault))
    page.on("console", lambda message: faults.append(message.text))
    page.on("request", lambda r: r.url.startswith("http://127.0.0.1:") or faults.append(r.url))

    def open_page(address):
        page.goto(address)
        return settled(page)

    yield open_page
    page.close()
    assert not faults


def shows(page, name, state, figure):
    expect(row(page, name, state).locator(".value")).to_have_text(figure)


def flagged(page, flag):
    return page.locator(f".node.{flag} > title")


def test_clicks_move_the_bars_and_the_address_keeps_them(visit, burglary):
    page = visit(burglary)
    row(page, "John", True).click()
    row(page, "Mary", True).click()
    shows(page, "Burglary", True, "28.4%")
    bar, track = (row(page, "Burglary", True).locator(part) for part in (".bar", ".track"))
    share = bar.bounding_box()["width"] / track.bounding_box()["width"]
    assert share == pytest.approx(0.284, abs=0.01)
    assert page.url == f"{burglary}?John=True&Mary=True"
    page.reload()
    shows(page, "Burglary", True, "28.4%")
    row(page, "Mary", True).click()
    shows(page, "Burglary", True, "1.6%")
    page.go_back()
    shows(page, "Burglary", True, "28.4%")
    page.click("#clear")
    shows(page, "Burglary", True, "0.1%")


def test_an_address_from_another_model_keeps_what_fits(visit, burglary):
    page = visit(f"{burglary}?john=yes&Dog=barks")
    expect(page.locator("#problem")).to_contain_text("Dog=barks")
    shows(page, "Burglary", True, "1.6%")


def test_diagnosis(visit, burglary):
    page = visit(f"{burglary}?John=True")
    page.select_option("#target", label="Burglary")
    ranked = pr.example("burglary").given(John=True).next_tests("Burglary")
    expect(page.locator("#tests .line > :first-child")).to_have_text([r.variable for r in ranked])
    expect(page.locator("#drivers .line")).to_have_text(["John = True+1.5"])
    row(page, "Mary", True).click()
    expect(page.locator("#drivers .line")).to_have_text(["Mary = True+26.8", "John = True+22.8"])


def test_a_selected_node_and_its_worked_solution(visit, burglary):
    page = visit(burglary)
    page.click('.node[data-name="Burglary"] .title')
    expect(page.locator("#table")).to_contain_text("0.9990")
    expect(flagged(page, "blanket")).to_have_text(["Earthquake", "Alarm"])
    expect(flagged(page, "separated")).to_have_text(["Earthquake"])
    row(page, "Alarm", True).click()
    expect(flagged(page, "separated")).to_have_text(["John", "Mary"])
    page.click("#show-worked")
    expect(page.locator("#steps")).to_contain_text("0.3736")


def test_the_keyboard_is_enough(visit, burglary):
    page = visit(burglary)
    find(page, "joh")
    page.keyboard.press("1")
    find(page, "MARY")
    page.keyboard.press("Enter")
    page.keyboard.press("Space")
    shows(page, "Burglary", True, "28.4%")
    for key in ("Escape", "Delete", "ArrowUp", "t"):
        page.keyboard.press(key)
    shows(page, "Burglary", True, "1.6%")
    expect(flagged(page, "target")).to_have_text(["Alarm"])


def test_dragging_pans_without_observing_and_the_wheel_zooms(visit, burglary):
    page = visit(burglary)
    before = row(page, "John", True).bounding_box()
    page.mouse.move(before["x"] + 9, before["y"] + 9)
    page.mouse.down()
    page.mouse.move(before["x"] + 109, before["y"] + 9, steps=3)
    page.mouse.up()
    page.evaluate("new Promise(requestAnimationFrame)")
    assert row(page, "John", True).bounding_box()["x"] == pytest.approx(before["x"] + 100, abs=1)
    assert page.url == burglary
    old = page.get_attribute(".scene", "transform")
    page.mouse.wheel(0, -200)
    expect(page.locator(".scene")).not_to_have_attribute("transform", old)
    assert row(page, "John", True).bounding_box()["width"] > before["width"]


def test_contradictions_are_named_and_names_stay_text(visit, tmp_path):
    name, state = "<img src=x>&a=b", "<i>#1</i>"
    tables = [
        pr.Table("Other", ["a", "b"], (), [0.5, 0.5]),
        pr.Table(name, [state, "off"], (), [0.3, 0.7]),
        pr.Table("Copy", ["on", "off"], [name], [[1, 0], [0, 1]]),
    ]
    pr.save(pr.BayesNet(tables), tmp_path / "net.json")
    with serving(tmp_path / "net.json") as address:
        page = visit(address)
        for finding in (("Other", "a"), (name, state), ("Copy", "off")):
            row(page, *finding).click()
        page.reload()
        expect(page.locator("#problem button")).to_have_text([f"{name} = {state}", "Copy = off"])
        expect(flagged(page, "contradicts")).to_have_text([name, "Copy"])
        page.locator("#problem button").last.click()
        shows(page, "Copy", "on", "100%")
        expect(page.locator("#problem")).to_be_hidden()
        find(page, "copy")
        expect(page.locator("#table")).to_contain_text(state)
        page.click("#show-worked")
        expect(page.locator("#steps")).to_contain_text(name)
        assert page.locator("img, .tables i").count() == 0


def test_decisions(visit):
    with serving("wildcatter") as address:
        page = visit(address)
        shows(page, "Test", "yes", "22.5")
        row(page, "Result", "closed").click()
        expect(page.locator("#problem")).to_contain_text("Give Test first")
        row(page, "Test", "yes").click()
        shows(page, "Drill", "yes", "77.5")
        expect(page.locator("#summary")).to_have_text("Expected utility 77.5")


def test_nodes_out_of_view_catch_up_when_they_are_seen(visit, tmp_path):
    copies = {f"Part {i} | Cause": {True: 0.8, False: 0.1} for i in range(300)}
    pr.save(pr.BayesNet({"Cause": 0.5, **copies}), tmp_path / "net.json")
    with serving(tmp_path / "net.json") as address:
        page = visit(address)
        find(page, "Cause")
        row(page, "Cause", True).click()
        hidden = settled(page).locator(".node.away").last.get_attribute("data-name")
        find(page, hidden)
        expect(row(page, hidden, True)).to_be_visible()
        shows(page, hidden, True, "80.0%")


def test_a_continuous_node_takes_a_number(visit, tmp_path):
    pr.save(waste(), tmp_path / "waste.toml")
    with serving(tmp_path / "waste.toml", "-g", "CO2=-0.9", "--target", "Burn") as address:
        page = visit(address)
        dust, light = (page.locator(f'[data-name="{n}"] .density') for n in ("Dust", "Light"))
        before = dust.locator(".bar").get_attribute("d")
        row(page, "Type", "industrial").click()
        light.click()
        page.keyboard.type("1.1")
        page.keyboard.press("Enter")
        expect(dust.locator("text").first).to_have_text("3.61 ± 0.33")
        assert dust.locator(".bar").get_attribute("d") != before
        expect(page.locator("#drivers")).to_contain_text("Light = 1.1")
        page.reload()
        shows(page, "Burn", "stable", "1.2%")
        page.locator("#findings").get_by_text("Light = 1.1").click()
        expect(light.locator("text").first).to_contain_text("±")
