// The page's state, and what each click and key does to it. Python does all the inference.

import { ask, byId, latest } from "./common.js";
import { Network } from "./network.js";
import { Panel } from "./panel.js";
import { enableSearch } from "./search.js";

const DIRECTIONS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const model = await (await fetch("api/model")).json();
const { nodes } = model;
const canvas = byId("canvas");
const network = new Network(canvas, model, (v, state, isCurve) => {
  if (state === null) select(v);
  else toggle(v, state);
  if (isCurve) byId("number").focus();
});
const panel = new Panel(nodes, { toggle, visit });
const { camera } = network;

let findings = new Map();
let target = null;
let targetState = null;
let selected = null;
let current = null;
let notice = null;
let patience = null;

const askBeliefs = latest("beliefs", showBeliefs);
const askAddress = latest("address", (answer) => {
  findings = new Map(answer.findings);
  notice = answer.problem;
  showTarget(answer.target ?? null);
  refresh();
});
const askDiagnosis = latest("diagnosis", (answer, asked) => {
  targetState ??= answer.state ?? null; // It stays, so that answers can be compared.
  panel.showDiagnosis(answer, new Map(asked.findings));
});
const askNode = latest("node", (answer) => {
  panel.showDetails(answer);
  network.mark("blanket", answer.blanket ?? []);
  network.mark("separated", answer.separated ?? []);
});

const about = (node, state) => (node === null ? null : { findings: [...findings], node, state });

function showBeliefs(answer, asked) {
  showFindings();
  const named = [...findings].filter(([v]) => answer.contradiction?.includes(nodes[v].name));
  document.body.classList.toggle("stale", Boolean(answer.problem));
  network.mark(
    "contradicts",
    named.map(([v]) => v),
  );
  if (named.length > 1) {
    panel.showProblem("These findings contradict each other. Withdraw one:", named);
  } else if (named.length) panel.showProblem("This finding is impossible. Withdraw it:", named);
  else panel.showProblem(answer.problem ?? notice);
  notice = null;
  if (!answer.problem) network.show(answer);
  panel.showStates(selected, network.readout, findings);
  byId("summary").textContent = answer.summary ?? "";
  byId("summary").hidden = !answer.summary;
  // The bars are painted before anything slower is asked for.
  requestAnimationFrame(() =>
    setTimeout(() => {
      if (asked !== current) return;
      canvas.ariaBusy = false;
      canvas.dispatchEvent(new Event("redrawn"));
      askDiagnosis(about(target, targetState));
      askNode(about(selected));
    }),
  );
}

function refresh() {
  canvas.ariaBusy = true;
  askBeliefs((current = { findings: [...findings] }));
  askDiagnosis(null);
  // A quick answer is painted in one frame with the findings, and a slow one after them.
  clearTimeout(patience);
  patience = setTimeout(showFindings, 100);
}

function showFindings() {
  clearTimeout(patience);
  network.markFindings(findings);
  panel.showFindings(findings);
}

function changeFindings(change) {
  change();
  refresh();
  writeAddress();
}

function toggle(v, state) {
  changeFindings(() => (findings.get(v) === state ? findings.delete(v) : findings.set(v, state)));
}

function select(v) {
  selected = v;
  network.select(v);
  network.mark("blanket", []);
  network.mark("separated", []);
  panel.showNode(v, model.hasWorked);
  panel.showStates(v, network.readout, findings);
  askNode(about(v));
}

function visit(v) {
  select(v);
  camera.reveal(nodes[v]);
  canvas.focus();
  byId("node-title").scrollIntoView({ block: "nearest" });
}

function showTarget(v) {
  [target, targetState] = [v, null];
  network.mark("target", [v]);
  panel.showTarget(v);
}

function setTarget(v) {
  showTarget(v);
  writeAddress();
  askDiagnosis(about(target));
}

/** The findings are the query, and the target is the fragment: ?smoke=yes#target=lung */
function writeAddress() {
  const pairs = [...findings].map(([v, state]) => [nodes[v].name, panel.written(v, state)]);
  const address = new URL(location);
  address.search = new URLSearchParams(pairs);
  address.hash = target === null ? "" : new URLSearchParams({ target: nodes[target].name });
  if (address.href !== location.href) history.pushState(null, "", address);
}

function followAddress() {
  askAddress({ query: location.search.slice(1), fragment: location.hash.slice(1) });
}

async function showWorked() {
  byId("worked-title").textContent = `Worked solution: ${nodes[selected].title}`;
  byId("steps").textContent = "Working…";
  byId("worked").showModal();
  const { problem, html } = await ask("worked", about(selected));
  if (problem) byId("steps").textContent = problem;
  else byId("steps").innerHTML = html; // The server escapes every name.
}

function keyAction({ key, shiftKey, target: focused }) {
  const direction = DIRECTIONS[key];
  const isOnCanvas = focused === canvas || focused === document.body;
  const states = nodes[selected]?.states.length ?? 0;
  if (direction && isOnCanvas) {
    if (shiftKey) return () => camera.pan(-120 * direction[0], -120 * direction[1]);
    return () => visit(network.neighbour(selected, direction));
  }
  if (/^[1-9]$/.test(key) && key <= states) return () => toggle(selected, key - 1);
  const firstState = states && byId("states").firstChild;
  const entry = nodes[selected]?.isContinuous ? byId("number") : firstState;
  const withdraw = () => changeFindings(() => findings.delete(selected));
  return {
    "/": () => byId("search").focus(),
    "+": () => camera.zoom(1.4),
    "=": () => camera.zoom(1.4),
    "-": () => camera.zoom(1 / 1.4),
    f: () => camera.fit(),
    t: states && (() => setTarget(selected === target ? null : selected)),
    enter: entry && isOnCanvas && (() => entry.focus()),
    delete: withdraw,
    backspace: withdraw,
    escape: () => (isOnCanvas ? select(null) : canvas.focus()),
  }[key.toLowerCase()];
}

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.closest("input, select, dialog")) return;
  const action = keyAction(event);
  if (!action) return;
  event.preventDefault();
  action();
});
addEventListener("popstate", followAddress);

byId("zoom-in").onclick = () => camera.zoom(1.4);
byId("zoom-out").onclick = () => camera.zoom(1 / 1.4);
byId("fit").onclick = () => camera.fit();
byId("clear").onclick = () => changeFindings(() => findings.clear());
byId("measure").onsubmit = (event) => {
  event.preventDefault();
  const { value, valueAsNumber } = byId("number");
  changeFindings(() => (value ? findings.set(selected, valueAsNumber) : findings.delete(selected)));
  canvas.focus();
};
byId("make-target").onclick = () => setTarget(selected);
byId("show-worked").onclick = showWorked;
byId("target").onchange = ({ target: { value } }) => setTarget(value ? Number(value) : null);
byId("target-state").onchange = ({ target: { value } }) => {
  askDiagnosis(about(target, (targetState = Number(value))));
};

const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
document.title = `${model.title} · priory`;
byId("title").textContent = model.title;
byId("size").textContent = `${counted(nodes.length, "node")}, ${counted(model.arcs.length, "arc")}`;
if (!model.isDirected) byId("separation").textContent = "Separated from it";
enableSearch(nodes, visit);
followAddress();
