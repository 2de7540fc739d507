// The findings, what follows from them as a whole, and the banner that names a problem.

import { byId, element, fill, line, say } from "./dom.js";
import { stated } from "./findings.js";
import { latest } from "./server.js";

const MOST_EXPLAINED = 300;

/** @param {import("./app.js").App} app */
export function showEvidence(app) {
  const { network } = app;
  const explaining = /** @type {HTMLDetailsElement} */ (byId("explaining"));

  /** @param {string} name */
  function chip(name) {
    const onclick = () => {
      network.canvas.focus(); // The button is about to go.
      app.observe(name, []);
    };
    const text = network.title(name) + stated(network.card(name), app.findings.get(name) ?? []);
    return element("button", { className: "finding", title: "Withdraw", onclick }, text);
  }

  function showProblem() {
    const culprits = app.refusal?.contradiction ?? [];
    let text = app.refusal?.problem ?? app.notice;
    if (culprits.length > 1) text = "These findings contradict each other. Withdraw one:";
    else if (culprits.length) text = "This finding is impossible. Withdraw it:";
    say("problem", text);
    byId("problem").role = app.refusal?.isHint ? "status" : "alert";
    byId("problem").append(element("div", { className: "chips" }, ...culprits.map(chip)));
    network.mark("contradicts", culprits);
    document.body.classList.toggle("stale", Boolean(app.refusal));
  }

  const askOverview = latest("overview", (answer) => {
    byId("overview").ariaBusy = byId("faults").ariaBusy = "false";
    if (answer.problem !== undefined) {
      say("overview");
      fill("faults", [], "None can be ranked.");
      return;
    }
    say("overview", answer.probability);
    const lines = answer.faults.map(([name, state, share, figure]) => {
      const parts = { title: network.title(name), ending: ` = ${state}`, share, figure };
      return line(parts, () => app.aim(name, state));
    });
    fill("faults", lines, "Every fault is observed.", answer.moreFaults);
  });

  const askExplanation = latest("explanation", (answer) => {
    byId("explanation").ariaBusy = "false";
    const states = answer.problem === undefined ? answer.states : [];
    say("explanation-caption", answer.problem ?? answer.caption);
    const chips = states.slice(0, MOST_EXPLAINED).map(([name, state]) => {
      const text = `${network.title(name)} = ${state}`;
      return element("button", { onclick: () => app.visit(name) }, text);
    });
    fill("explained", chips, "", states.length - MOST_EXPLAINED);
    network.markStates("explains", states);
  });

  function explain(isDue = true) {
    network.markStates("explains", []);
    byId("explanation").ariaBusy = "true";
    askExplanation(isDue && explaining.open ? app.about() : null);
  }

  app.on("model", () => {
    byId("ranking").hidden = !app.model?.hasFaults;
  });
  app.on("asking", () => {
    byId("overview").ariaBusy = byId("faults").ariaBusy = "true";
    askOverview(null);
    explain(false);
  });
  app.on("findings", () => {
    network.markFindings(app.findings);
    fill("findings", [...app.findings.keys()].map(chip), "None. Click a state to observe it.");
    byId("clear").hidden = !app.findings.size;
  });
  app.on("beliefs", () => {
    showProblem();
    say("summary", app.refusal ? "" : network.readout?.summary);
    say("estimate", app.refusal ? "" : network.readout?.estimate);
  });
  app.on("settled", () => {
    askOverview(app.about());
    explain();
  });
  explaining.ontoggle = () => explain();
  byId("clear").onclick = () => app.enter("");
}
