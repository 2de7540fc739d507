// The selected node: its finding, its numbers, and its neighbourhood.

import { byId, control, dialog, element, fill, line, say } from "./dom.js";
import { isAllowed, weightOf } from "./findings.js";
import { ask, latest } from "./server.js";

const MOST_CHIPS = 60;

/** @param {import("./app.js").App} app */
export function showInspector(app) {
  const { network } = app;
  let details = "";

  const askNode = latest("node", (answer) => {
    const none = { table: "", blanket: [], separated: [] };
    const { table, blanket, separated } = answer.problem === undefined ? answer : none;
    network.mark("blanket", blanket);
    network.mark("separated", separated);
    byId("table").ariaBusy = "false";
    if (details === JSON.stringify(answer)) return;
    details = JSON.stringify(answer);
    if (answer.problem === undefined)
      byId("table").innerHTML = table; // The server escapes every name.
    else byId("table").textContent = answer.problem;
    for (const [id, names] of Object.entries({ blanket, separated })) {
      const chips = names
        .slice(0, MOST_CHIPS)
        .map((name) => element("button", { onclick: () => app.visit(name) }, network.title(name)));
      fill(id, chips, "None.", names.length - MOST_CHIPS);
      byId(`${id}-count`).textContent = `${names.length || ""}`;
    }
  });

  function inspect(isDue = true) {
    const isWanted = isDue && app.selected !== null && !byId("inspector").hidden;
    askNode(isWanted ? app.about(app.selected) : null);
  }

  /** @param {Card} card @param {string} state */
  function stateRow(card, state) {
    const deny = () => app.toggle(card.name, state, true);
    const parts = { title: state, share: 0, figure: "" };
    return element(
      "div",
      { className: "state" },
      line(parts, ({ shiftKey }) => app.toggle(card.name, state, shiftKey)),
      element(
        "button",
        { className: "deny", ariaLabel: `Not ${state}`, title: "Rule it out", onclick: deny },
        "≠",
      ),
      element("input", {
        className: "weight",
        ariaLabel: `Likelihood of ${state}`,
        required: true,
      }),
    );
  }

  function showNode() {
    const card = network.card(app.selected);
    network.mark("blanket", []);
    network.mark("separated", []);
    byId("dock").classList.toggle("empty", !card);
    inspect();
    if (!card) return;
    byId("node-title").textContent =
      card.title + (card.name === card.title ? "" : ` (${card.name})`);
    byId("states").replaceChildren(...card.states.map((state) => stateRow(card, state)));
    byId("states").classList.toggle("decided", card.kind === "decision");
    byId("make-target").hidden = !card.states.length;
    byId("weigh").hidden = card.kind !== "chance" || card.states.length < 2;
    byId("measure").hidden = !card.isContinuous;
    byId("show-worked").hidden = !app.model?.hasWorked;
    byId("collapse").hidden = card.kind === "utility";
    byId("collapse").textContent = app.collapsed.has(card.name) ? "Expand" : "Collapse";
    weighing(false);
    showStates();
  }

  /** The lines stay as they are, so that the keyboard's focus does. */
  function showStates() {
    const [card, { readout }] = [network.card(app.selected), network];
    if (!card || !readout) return;
    const texts = app.findings.get(card.name) ?? [];
    if (document.activeElement !== control("value")) control("value").value = texts[0] ?? "";
    const moments = readout.densities[network.drawing.nodes.indexOf(card)]?.[1];
    say("moments", moments && !texts.length ? `Mean ± SD: ${moments}` : "");
    card.states.forEach((state, s) => {
      const [made, deny] = byId("states").children[s].children;
      made.ariaPressed = `${texts.length === 1 && texts[0] === state}`;
      deny.ariaPressed = `${texts.length > 0 && !isAllowed(texts, state)}`;
      made
        .querySelector("i")
        ?.style.setProperty("width", `${100 * readout.shares[card.first + s]}%`);
      made.children[2].textContent = readout.texts[card.first + s];
    });
  }

  /** @param {boolean} isOn */
  function weighing(isOn) {
    byId("states").classList.toggle("weighing", isOn);
    byId("weigh").textContent = isOn ? "Apply likelihood" : "Likelihood…";
    say("finding-problem");
  }

  /** The server checks what was typed, so that a refusal leaves it there. @param {string[]} texts */
  async function enter(texts) {
    const name = app.selected ?? "";
    const query = new URLSearchParams(texts.map((text) => [name, text])).toString();
    const answer = await ask("address", { query });
    if (answer.problem !== undefined || answer.notice) {
      return say("finding-problem", answer.problem ?? answer.notice);
    }
    weighing(false);
    app.observe(name, answer.findings[0]?.[1] ?? []);
  }

  function weigh() {
    const states = network.card(app.selected)?.states ?? [];
    const inputs = [...byId("states").querySelectorAll("input")];
    if (byId("states").classList.contains("weighing")) {
      enter(states.map((state, s) => `${state}:${inputs[s].value}`));
      return;
    }
    const texts = app.findings.get(app.selected ?? "");
    for (const [s, input] of inputs.entries())
      input.value = texts ? weightOf(texts, states[s]) : "1";
    weighing(true);
    inputs[0].select();
  }

  async function showWorked() {
    say("worked-title", `Worked solution: ${network.title(app.selected ?? "")}`);
    say("steps", "Working…");
    dialog("worked").showModal();
    const answer = await ask("worked", app.about(app.selected));
    if (answer.problem === undefined)
      byId("steps").innerHTML = answer.html; // Escaped, as above.
    else say("steps", answer.problem);
  }

  app.on("selection", showNode);
  app.on("asking", () => {
    byId("table").ariaBusy = `${network.card(app.selected)?.kind === "decision"}`;
    inspect(false);
  });
  app.on("beliefs", showStates);
  app.on("settled", () => inspect());
  byId("make-target").onclick = () => app.aim(app.selected);
  byId("collapse").onclick = () => app.collapse([app.selected ?? ""]);
  byId("show-worked").onclick = showWorked;
  byId("close-dock").onclick = () => app.select(null);
  byId("weigh").onclick = weigh;
  byId("states").onkeydown = ({ key, target }) => {
    if (key === "Enter" && target instanceof HTMLInputElement) weigh();
  };
  byId("measure").onsubmit = (event) => {
    event.preventDefault();
    enter([control("value").value.trim()].filter(Boolean));
  };
}
