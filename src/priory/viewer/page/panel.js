// The side panel, and the banner that names a problem.

import { byId, element } from "./common.js";

const MOST_CHIPS = 60;

export class Panel {
  /** `act` holds what the panel's buttons do: `toggle`, `visit`. */
  constructor(nodes, act) {
    Object.assign(this, { nodes, act });
    const options = nodes.flatMap((node, v) =>
      node.states.length ? new Option(node.title, v) : [],
    );
    options.sort((one, other) => one.text.localeCompare(other.text, undefined, { numeric: true }));
    byId("target").append(new Option("None", ""), ...options);
  }

  showFindings(findings) {
    const chips = [...findings].map((finding) => this.#finding(...finding));
    fill("findings", chips, "None. Click a state to observe it.");
    byId("clear").hidden = !findings.size;
  }

  /** `culprits` are findings to offer for withdrawal. No text hides the banner. */
  showProblem(text, culprits = []) {
    const chips = culprits.map((finding) => this.#finding(...finding));
    byId("problem").replaceChildren(text ?? "", element("div", { className: "chips" }, ...chips));
    byId("problem").hidden = !text;
  }

  showTarget(v) {
    const states = this.nodes[v]?.states ?? [];
    byId("target").value = v ?? "";
    byId("target-state").replaceChildren(...states.map((state, s) => new Option(state, s)));
    byId("target-state").hidden = v === null;
    const hint = "Choose one to see the next best tests, and the findings that drive it.";
    this.showDiagnosis({ problem: v === null ? hint : "Working…" });
  }

  showDiagnosis({ problem, state, probability, tests, drivers }, findings) {
    byId("diagnosis").hidden = Boolean(problem);
    byId("answer").textContent = problem ?? `Probability ${Number(probability.toPrecision(4))}`;
    if (problem) return;
    byId("target-state").value = state;
    const visiting = (v, ...cells) => line(...cells, () => this.act.visit(v));
    const testLines = tests.map(([v, bits]) => {
      const figure = bits < 0.001 ? bits.toExponential(1) : bits.toFixed(3);
      return visiting(v, this.nodes[v].title, bits / tests[0][1], figure);
    });
    fill("tests", testLines, "Nothing left to observe bears on it.");
    const largest = Math.max(
      1e-9,
      ...drivers.map(([, without]) => Math.abs(probability - without)),
    );
    const driverLines = drivers.map(([v, without]) => {
      const change = Math.abs(probability - without) < 1e-12 ? 0 : probability - without;
      const points = Math.abs(100 * change);
      const sign = change < 0 ? "−" : change > 0 ? "+" : "";
      const figure = sign + (points && points < 0.1 ? points.toPrecision(1) : points.toFixed(1));
      const made = visiting(
        v,
        this.#stated(v, findings.get(v)),
        Math.abs(change) / largest,
        figure,
      );
      made.title = `${made.title}. Without it: ${Number(without.toPrecision(4))}`;
      made.classList.toggle("lowers", change < 0);
      return made;
    });
    fill("drivers", driverLines, "There are no findings yet.");
  }

  showNode(v, canWork) {
    const node = this.nodes[v];
    byId("inspector").hidden = !node;
    byId("help").hidden = Boolean(node);
    if (!node) return;
    const name = node.name === node.title ? "" : ` (${node.name})`;
    byId("node-title").textContent = node.title + name;
    const lines = node.states.map((state, s) => line(state, 0, "", () => this.act.toggle(v, s)));
    byId("states").replaceChildren(...lines);
    byId("measure").hidden = byId("moments").hidden = !node.isContinuous;
    byId("make-target").hidden = !node.states.length;
    byId("show-worked").hidden = !canWork;
  }

  /** The lines stay as they are, so that the keyboard's focus does. */
  showStates(v, readout, findings) {
    if (v === null || !readout) return;
    if (this.nodes[v].isContinuous) {
      if (document.activeElement !== byId("number")) byId("number").value = findings.get(v) ?? "";
      byId("moments").textContent = findings.has(v) ? "" : `Mean ± SD: ${readout.densities[v][1]}`;
    }
    [...byId("states").children].forEach((made, s) => {
      const row = this.nodes[v].first + s;
      made.ariaPressed = findings.get(v) === s;
      made.querySelector("i").style.width = `${100 * readout.shares[row]}%`;
      made.lastChild.textContent = readout.texts[row];
    });
  }

  showDetails({ problem, table, blanket = [], separated = [] }) {
    const key = JSON.stringify([problem, table, blanket, separated]);
    if (key === this.details) return;
    this.details = key;
    if (problem) byId("table").textContent = problem;
    else byId("table").innerHTML = table; // The server escapes every name.
    for (const [id, positions] of Object.entries({ blanket, separated })) {
      const chips = positions.slice(0, MOST_CHIPS).map((v) => {
        return element("button", { onclick: () => this.act.visit(v) }, this.nodes[v].title);
      });
      if (positions.length > MOST_CHIPS) chips.push(`and ${positions.length - MOST_CHIPS} more`);
      fill(id, chips, "None.");
      byId(`${id}-count`).textContent = positions.length || "";
    }
  }

  /** A finding's state, or its number. */
  written(v, state) {
    return this.nodes[v].isContinuous ? String(state) : this.nodes[v].states[state];
  }

  #stated(v, state) {
    return `${this.nodes[v].title} = ${this.written(v, state)}`;
  }

  #finding(v, state) {
    const onclick = () => {
      byId("canvas").focus(); // The button is about to go.
      this.act.toggle(v, state);
    };
    const properties = { className: "finding", title: "Withdraw", onclick };
    return element("button", properties, this.#stated(v, state));
  }
}

function fill(id, items, ifNone) {
  const none = element("span", { className: "faint" }, ifNone);
  byId(id).replaceChildren(...(items.length ? items : [none]));
}

function line(label, share, figure, onclick) {
  const bar = element("i", { style: `width: ${100 * share}%` });
  return element(
    "button",
    { className: "line", title: label, onclick },
    element("span", {}, label),
    element("span", { className: "meter" }, bar),
    element("span", { className: "figure" }, figure),
  );
}
