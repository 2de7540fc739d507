from urllib.parse import urlsplit

import pytest

import priory as pr
from tests.mixed_networks import waste
from tests.viewer.driver import card, find, hosting, row, serving, settled

expect = pytest.importorskip("playwright.sync_api").expect
pytest.importorskip("uvicorn")
pytest.importorskip("pygraphviz")
pytestmark = pytest.mark.slow
expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def burglary():
    with serving("burglary") as address:
        yield address


@pytest.fixture(scope="module")
def pump():
    with serving("pump") as address:
        yield address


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
    assert urlsplit(page.url)[2:4] == ("/", "John=True&Mary=True")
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
    assert not urlsplit(page.url).query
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
        light.locator("text").first.click()
        expect(page.locator("#value")).to_be_focused()
        page.keyboard.type("1.1")
        page.keyboard.press("Enter")
        expect(dust.locator("text").first).to_have_text("3.61 ± 0.33")
        assert dust.locator(".bar").get_attribute("d") != before
        expect(page.locator("#drivers")).to_contain_text("Light = 1.1")
        page.reload()
        shows(page, "Burn", "stable", "1.2%")
        page.locator("#findings").get_by_text("Light = 1.1").click()
        expect(light.locator("text").first).to_contain_text("±")


def test_the_target_keeps_its_state_and_a_list_is_one_step_of_the_history(visit, pump):
    page = visit(pump)
    page.select_option("#target", label="Strainer")
    page.select_option("#target-state", "clogged")
    chance = pr.example("pump").query("Strainer")["clogged"]
    answer = f"P(Strainer = clogged) = {chance:.4g}"
    expect(page.locator("#answer")).to_have_text(answer)
    page.reload()
    expect(page.locator("#answer")).to_have_text(answer)
    page.focus("#target")
    for _ in range(3):
        page.keyboard.press("ArrowUp")
    expect(page.locator("#target")).not_to_have_value("Strainer")
    page.go_back()
    expect(page.locator("#answer")).to_have_text(answer)


def test_an_open_tab_and_a_bookmark_follow_a_restart(visit, tmp_path):
    path, tables = tmp_path / "net.toml", {"Rain": 0.2, "Wet | Rain": {True: 0.9, False: 0.1}}
    pr.save(pr.BayesNet(tables), path)
    with serving(path) as address:
        page = visit(address)
    row(page, "Wet", True).click()
    expect(page.locator("#problem")).to_contain_text("has stopped")
    pr.save(pr.BayesNet({"Cloud": 0.5, **tables}), path)
    with serving(path, "--port", urlsplit(address).port):
        shows(page, "Cloud", True, "50.0%")
        shows(page, "Rain", True, "69.2%")
        shows(visit(page.url), "Rain", True, "69.2%")


def test_the_panel_stays_put_under_the_pointer(visit, pump):
    page = visit(f"{pump}#target=Bearing")
    find(page, "Vibration")
    state = page.locator("#states .line").first
    before = state.bounding_box()
    state.click()
    expect(page.locator("#drivers .line")).to_have_count(1)
    assert state.bounding_box() == before
    state.click()
    expect(page.locator("#findings button")).to_have_count(0)


def test_an_old_diagnosis_is_marked_until_the_new_one_comes(visit, burglary):
    page, held = visit(f"{burglary}#target=Burglary"), []
    expect(page.locator("#answer")).to_contain_text("0.001")
    page.route("**/api/diagnosis", lambda route: held.append(route))
    row(page, "John", True).click()
    shows(page, "Burglary", True, "1.6%")
    expect(page.locator("#verdict")).to_have_css("opacity", "0.3")
    while not held:
        page.wait_for_timeout(20)
    held[0].continue_()
    page.unroute("**/api/diagnosis")  # In Firefox it would outlive the page.
    expect(page.locator("#answer")).to_contain_text("0.01628")
    expect(page.locator("#verdict")).to_have_css("opacity", "1")


def test_from_afar_titles_can_be_read_and_a_click_only_zooms(visit, tmp_path):
    copies = {f"Part {i} | Cause": {True: 0.8, False: 0.1} for i in range(90)}
    pr.save(pr.BayesNet({"Cause": 0.5, **copies}), tmp_path / "net.json")
    with serving(tmp_path / "net.json") as address:
        page = visit(address)
        assert card(page, "Cause").locator(".banner span").bounding_box()["height"] >= 10
        card(page, "Cause").dblclick()
        expect(row(page, "Cause", True).locator(".value")).to_be_visible()
        assert not urlsplit(page.url).query
        page.fill("#search", "part")
        expect(page.locator("#matches")).to_contain_text("12 of 90 matches")


def test_soft_findings_explanations_and_cases(visit, tmp_path):
    tables = {
        "Gear": {"low": 0.5, "mid": 0.3, "high": 0.2},
        "Noise | Gear": {"low": 0.1, "mid": 0.5, "high": 0.9},
        "Wear": 0.1,
    }
    path = tmp_path / "net.toml"
    pr.save(pr.BayesNet(tables, faults={"Gear": "high", "Wear": True}, tests={"Noise": 5}), path)
    path.write_text("findings = { Noise = true }\n" + path.read_text())
    with serving(path, "--target", "Gear=high") as address:
        page = visit(address)
        expect(page.locator("#faults .label")).to_have_text(["Gear = high", "Wear = True"])
        expect(page.locator("#tests .label")).to_have_text(["Noise (costs 5)"])
        row(page, "Gear", "low").click(modifiers=["Shift"])
        expect(page.locator("#findings button")).to_have_text(["Gear ≠ low"])
        shows(page, "Gear", "high", "40.0%")
        expect(page.locator("#overview")).to_have_text("Probability of the findings = 0.5")
        find(page, "Gear")
        page.click("#weigh")
        page.get_by_label("Likelihood of high").fill("-1")
        page.click("#weigh")
        expect(page.locator("#finding-problem")).to_contain_text("negative")
        page.get_by_label("Likelihood of high").fill("6")
        page.click("#weigh")
        shows(page, "Gear", "high", "80.0%")
        page.click("#saved summary")
        page.fill("#case-name", "Monday")
        page.keyboard.press("Enter")
        page.click("#stored")
        shows(page, "Gear", "high", "47.4%")
        page.click("#explaining summary")
        expect(page.locator("#explained button")).to_have_text(["Gear = high", "Wear = False"])
        expect(page.locator("#explanation-caption")).to_contain_text("= 0.4263")
    with serving(path) as address:
        page = visit(address)
        page.click("#saved summary")
        page.get_by_role("button", name="Monday", exact=True).click()
        shows(page, "Gear", "high", "80.0%")


def test_collapsing_export_and_the_dark_theme(visit, burglary):
    page = visit(f"{burglary}?John=True&Mary=True")
    find(page, "Alarm")
    page.click("#collapse")
    expect(card(page, "Alarm").locator(".row")).to_have_count(0)
    shows(page, "John", True, "100%")
    page.click("#more")
    page.select_option("#theme", "dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(27, 34, 43)")
    with page.expect_download() as download:
        page.click("#export-svg")
    picture = download.value.path().read_text()
    assert "28.4%" in picture
    assert "76.1%" not in picture  # The alarm's own.
    page.click("#titles")
    expect(page.locator(".row")).to_have_count(0)


def test_a_number_is_a_finding_and_the_page_works_in_a_frame(visit, tmp_path):
    net = pr.BayesNet({"On": 0.5, "Heat | On": pr.Gaussian(mean={True: 1, False: -1}, sd=1)})
    with pr.view(net, browser=False, wait=False) as shown, hosting(tmp_path) as notebook:
        page = visit(shown.address)
        page.context.clear_cookies()
        (tmp_path / "index.html").write_text(
            f'<link rel="icon" href="data:,">{shown._repr_html_()}'
        )
        page.goto(notebook)
        frame = page.frame_locator("iframe")
        card(frame, "Heat").locator(".title").click()
        frame.locator("#value").fill("1")
        frame.locator("#value").press("Enter")
        shows(frame, "On", True, "88.1%")
