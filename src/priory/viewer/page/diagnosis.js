// The target: its probability, the next best tests, and the findings that drive it.

import { byId, control, fill, line, listCards, say } from "./dom.js";
import { stated } from "./findings.js";
import { latest } from "./server.js";

const HINT = "Choose one to see the next best tests, and the findings that drive it.";
const ARROWS = /^(Arrow|Page|Home|End)|^\S$/;

/** @param {import("./app.js").App} app */
export function showDiagnosis(app) {
  const { network } = app;
  const [targets, states] = [control("target"), control("target-state")];
  const rounded = (/** @type {number} */ value) => Number(value.toPrecision(4));

  const askDiagnosis = latest("diagnosis", (answer) => {
    byId("verdict").ariaBusy = "false";
    byId("diagnosis").hidden = answer.problem !== undefined;
    if (answer.problem !== undefined) return say("answer", answer.problem);
    app.targetState = states.value = answer.state; // It stays, so that answers can be compared.
    app.writeAddress(true);
    const event = `${network.title(app.target ?? "")} = ${answer.state}`;
    say("answer", `P(${event}) ${answer.isEstimate ? "≈" : "="} ${rounded(answer.probability)}`);
    showTests(answer);
    showDrivers(answer);
  });

  /** @param {Diagnosis} diagnosis */
  function showTests({ tests }) {
    const most = Math.max(...tests.map(([, bits]) => bits));
    const lines = tests.map(([name, bits, cost]) => {
      const figure = bits < 0.001 ? bits.toExponential(1) : bits.toFixed(3);
      const ending = cost === null ? "" : ` (costs ${cost})`;
      const parts = { title: network.title(name), ending, share: bits / most, figure };
      return line(parts, () => app.visit(name));
    });
    fill("tests", lines, "Nothing left to observe bears on it.");
  }

  /** @param {Diagnosis} diagnosis */
  function showDrivers({ drivers, probability, moreDrivers }) {
    const most = Math.max(1e-9, ...drivers.map(([, without]) => Math.abs(probability - without)));
    const lines = drivers.map(([name, without]) => {
      const change = Math.abs(probability - without) < 1e-12 ? 0 : probability - without;
      const points = Math.abs(100 * change);
      const sign = change < 0 ? "−" : change > 0 ? "+" : "";
      const figure = sign + (points && points < 0.1 ? points.toPrecision(1) : points.toFixed(1));
      const ending = stated(network.card(name), app.findings.get(name) ?? []);
      const parts = { title: network.title(name), ending, share: Math.abs(change) / most, figure };
      const made = line(parts, () => app.visit(name));
      made.title = `${made.title}. Without it: ${rounded(without)}`;
      made.classList.toggle("lowers", change < 0);
      return made;
    });
    fill("drivers", lines, "There are no findings yet.", moreDrivers);
  }

  function diagnose(isDue = true) {
    byId("verdict").ariaBusy = `${app.target !== null}`;
    const question = { ...app.about(app.target), state: app.targetState };
    askDiagnosis(isDue && app.target !== null ? question : null);
  }

  function showTarget() {
    const labels = network.card(app.target)?.states ?? [];
    network.mark("target", [app.target]);
    targets.value = app.target ?? "";
    states.replaceChildren(...labels.map((state) => new Option(state, state)));
    if (app.targetState !== null) states.value = app.targetState;
    states.hidden = !labels.length;
  }

  app.on("model", () => {
    if (!app.model?.drawing) return;
    const cards = network.drawing.nodes.filter((card) => card.states.length);
    listCards("target", "None", cards);
    showTarget();
  });
  app.on("target", () => {
    showTarget();
    byId("diagnosis").hidden = true;
    say("answer", app.target === null ? HINT : "Working…");
    diagnose(network.canvas.ariaBusy !== "true");
  });
  app.on("asking", () => diagnose(false));
  app.on("settled", () => diagnose());
  say("answer", HINT);

  // Running through a list with the keys is one step of the history.
  for (const list of [targets, states]) {
    let changes = 0;
    let isByKey = false;
    list.onkeydown = ({ key }) => {
      isByKey = ARROWS.test(key);
    };
    list.onblur = list.onpointerdown = () => {
      [changes, isByKey] = [0, false];
    };
    list.onchange = () => {
      const replaces = isByKey && changes++ > 0;
      app.aim(targets.value || null, list === states ? states.value : null, replaces);
    };
  }
}
