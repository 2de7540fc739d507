"""From a click on a state, or an edit, to the painted frame that shows it, in headless Chromium."""

import statistics
import sys
import tempfile
from pathlib import Path

import numpy as np

import priory as pr
from benchmarks.harness import duration, network_path
from tests.viewer import driver

GOALS = {"hepar2": 0.050, "munin": 0.250}

# The page says "redrawn" in the first task after the frame that holds the new bars.
CLICK = """(button) => new Promise((resolve) => {
  const started = performance.now();
  const done = () => resolve((performance.now() - started) / 1000);
  document.getElementById("canvas").addEventListener("redrawn", done, { once: true });
  button.dispatchEvent(new MouseEvent("click", { bubbles: true }));
})"""

EDIT = """(field, value) => new Promise((resolve) => {
  const started = performance.now();
  const done = () => resolve((performance.now() - started) / 1000);
  document.getElementById("canvas").addEventListener("redrawn", done, { once: true });
  const isCell = field.closest("#grid");
  if (!isCell) field.value = value;
  const event = new Event(isCell ? "paste" : "change", { bubbles: true });
  field.dispatchEvent(Object.assign(event, { clipboardData: { getData: () => value } }));
})"""
EDIT_GOAL = 0.100


def clicks(page, button, count):
    """Observe and withdraw in turn, ending with the state observed. The first two warm up."""
    times = []
    for _ in range(2 * count + 3):
        times.append(button.evaluate(CLICK))
        page.wait_for_timeout(100)
    return times[2:]


def measure(browser, name, count):
    net = pr.load(network_path(name))
    leaves = [v for v in net.variables if not net.children(v)]
    leaf = max(leaves, key=lambda v: len(net.graph.with_ancestors([net.variables.index(v)])))
    prior = net.query(leaf).to_dict()
    state = min((s for s in prior if prior[s] > 1e-3), key=prior.get)
    expected = net.given({leaf: state}).query(parent := net.parents(leaf)[0])
    with driver.serving(network_path(name)) as address:
        for view in ("close up", "whole network"):
            page = browser.new_page(viewport={"width": 1440, "height": 900})
            page.goto(address)
            driver.find(driver.settled(page), leaf)
            if view == "close up":
                page.keyboard.press("Escape")
                button = driver.row(page, leaf, state)
            else:  # From afar, states are clicked in the panel.
                page.keyboard.press("f")
                button = page.locator("#states .line").nth(net.states(leaf).index(state))
            page.wait_for_timeout(500)
            yield view, clicks(page, button, count)
            driver.find(page, parent)
            shown = page.locator("#states .figure").all_text_contents()
            for text, probability in zip(shown, expected.probabilities, strict=True):
                assert abs(float(text.strip("<>%")) / 100 - probability) <= 0.001
            page.close()


def measure_edits(browser, count):
    """On 100 nodes: a new row, which moves the bars, and a new title, which redraws it all."""
    random, tables = np.random.default_rng(0), []
    for v in range(100):
        parents = [f"N{p}" for p in random.permutation(range(max(0, v - 12), v))[:2]]
        rows = random.dirichlet([1, 1, 1], [3] * len(parents))
        tables.append(pr.Table(f"N{v}", ["a", "b", "c"], parents, rows))
    with tempfile.TemporaryDirectory() as folder:
        pr.save(pr.BayesNet(tables), path := Path(folder, "net.toml"))
        with driver.serving(path, command="edit") as address:
            page = browser.new_page(viewport={"width": 1440, "height": 900})
            page.goto(address)
            driver.find(driver.settled(page), "N0")
            cells, numbers, titles = page.locator("#grid input"), [], []
            for turn in range(count + 2):
                page.wait_for_timeout(300)
                numbers.append(cells.first.evaluate(EDIT, f"{turn}%\t50%\t{50 - turn}%"))
                shown = driver.row(page, "N0", "a").locator(".value").text_content()
                assert float(shown.strip("%")) == turn
                page.wait_for_timeout(200)
                titles.append(page.locator("#node-label").evaluate(EDIT, f"Title {turn}"))
            page.close()
    return {"a row is pasted": numbers[2:], "a title is typed": titles[2:]}


def main(quick=False):
    if not driver.CHROMIUM:
        print("The viewer's benchmark needs chromium on the PATH.")
        return
    print("\n### Click to redraw\n\n| Network | View | Median | Slowest | Goal |")
    print("|---|---|--:|--:|--:|")
    with driver.chromium() as browser:
        for name in list(GOALS)[: 1 if quick else None]:
            for view, times in measure(browser, name, 1 if quick else 12):
                figures = map(duration, (statistics.median(times), max(times), GOALS[name]))
                print(f"| {name} | {view} | {' | '.join(figures)} |", flush=True)
        for view, times in measure_edits(browser, 1 if quick else 12).items():
            figures = map(duration, (statistics.median(times), max(times), EDIT_GOAL))
            print(f"| 100 nodes | {view} | {' | '.join(figures)} |", flush=True)


if __name__ == "__main__":
    main(quick="--quick" in sys.argv)
