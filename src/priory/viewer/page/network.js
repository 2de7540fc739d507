// The picture. Only what has changed, and can be seen, is touched.

import { Camera } from "./camera.js";

const FAR = 0.3; // Below this scale no text can be read, so none is drawn.
const MANY_NODES = 150;
const MOST_WRITTEN = 250;

export class Network {
  #flagged = new Map();
  #isFar = false;

  /** `clicked` takes a node's position and a state's, which may be null, and if it was a curve. */
  constructor(canvas, model, clicked) {
    const svg = new DOMParser().parseFromString(model.svg, "image/svg+xml").documentElement;
    svg.removeAttribute("viewBox");
    Object.assign(this, { canvas, nodes: model.nodes, arcs: model.arcs });
    this.scene = svg.querySelector(".scene");
    this.arcElements = svg.querySelectorAll(".arc");
    this.isLarge = model.nodes.length > MANY_NODES;
    this.rows = [];
    svg.querySelectorAll(".node").forEach((group, v) => this.#index(model.nodes[v], group, v));
    canvas.classList.toggle("crowded", model.arcs.length > 100);
    canvas.classList.toggle("far", this.isLarge);
    canvas.append(svg);
    this.camera = new Camera(canvas, model.box, (camera) => this.#follow(camera));
    canvas.addEventListener("click", ({ target }) => {
      if (this.camera.wasDragged) return;
      const [group, row] = [target.closest(".node"), target.closest(".row")];
      const v = group && Number(group.dataset.position);
      if (group && this.#isFar) this.camera.reveal(this.nodes[v]);
      const state = row && !this.#isFar ? Number(row.dataset.position) : null;
      clicked(v, state, Boolean(target.closest(".density")));
    });
  }

  /** Move the bars. */
  show(readout) {
    this.readout = readout;
    for (const node of this.nodes) this.#refresh(node);
    this.#flag(
      "best",
      readout.best.map((row) => this.rows[row]?.group),
    );
    for (const [v, note] of Object.entries(readout.notes)) this.nodes[v].note.textContent = note;
  }

  markFindings(findings) {
    this.mark("observed", [...findings.keys()]);
    this.#flag(
      "marked",
      [...findings].map(([v, state]) => this.nodes[v].rows[state]?.group),
    );
  }

  select(v) {
    this.mark("selected", [v]);
    this.#flag("touching", this.#arcsOf(v));
  }

  /** Give a class to just these nodes. */
  mark(name, positions) {
    this.#flag(
      name,
      positions.map((v) => this.nodes[v]?.group),
    );
  }

  /** The nearest node in a direction or, from nowhere, the nearest to the middle of the view. */
  neighbour(v, [right, down]) {
    const { x, y, scale, width, height } = this.camera;
    const from = this.nodes[v] ?? { x: (width / 2 - x) / scale, y: (height / 2 - y) / scale };
    const costs = this.nodes.map((node) => {
      const [across, below] = [node.x - from.x, node.y - from.y];
      if (v === null) return Math.hypot(across, below);
      const ahead = across * right + below * down;
      return ahead > 0 ? Math.hypot(ahead, 1.6 * (across * down - below * right)) : Infinity;
    });
    const least = Math.min(...costs);
    return least < Infinity ? costs.indexOf(least) : v;
  }

  #arcsOf(v) {
    return this.arcs.map((ends, arc) => ends.includes(v) && this.arcElements[arc]);
  }

  #index(node, group, v) {
    Object.assign(group.dataset, { position: v, name: node.name });
    group.onpointerenter = () => this.#flag("hovered", this.#arcsOf(v));
    group.onpointerleave = () => this.#flag("hovered", []);
    Object.assign(node, { group, first: this.rows.length, note: group.querySelector(".note") });
    node.rows = [...group.querySelectorAll(".row")].map((row, state) => {
      Object.assign(row.dataset, { position: state, state: node.states[state] });
      const [, , track, bar, value] = row.children;
      return { group: row, bar, text: value.firstChild, room: Number(track.getAttribute("width")) };
    });
    Object.assign(node, { position: v, density: group.querySelector(".density") });
    for (const state of node.states.keys()) this.rows.push(node.rows[state]);
  }

  #refresh(node) {
    if (!this.readout || node.isAway) return;
    const { shares, texts, densities } = this.readout;
    if (node.density) {
      const [curve, ...labels] = node.density.children;
      const [path, ...words] = densities[node.position];
      curve.setAttribute("d", path);
      words.forEach((word, place) => (labels[place].textContent = word));
    }
    const grain = this.#isFar ? 4 : 0.25; // Finer than this would not change a pixel.
    node.rows.forEach((row, state) => {
      const width = Math.round((shares[node.first + state] * row.room) / grain) * grain;
      if (width !== row.width) row.bar.setAttribute("width", (row.width = width));
      const text = texts[node.first + state];
      if (!this.#isFar && text !== row.written) row.text.data = row.written = text;
    });
  }

  #follow(camera) {
    this.scene.setAttribute(
      "transform",
      `translate(${camera.x} ${camera.y}) scale(${camera.scale})`,
    );
    if (!this.isLarge) return;
    const seen = this.nodes.map((node) => camera.sees(node));
    this.#isFar = camera.scale < FAR || seen.filter(Boolean).length > MOST_WRITTEN;
    this.canvas.classList.toggle("far", this.#isFar);
    this.nodes.forEach((node, v) => {
      node.group.classList.toggle("away", (node.isAway = !seen[v]));
      this.#refresh(node);
    });
  }

  #flag(name, elements) {
    const now = new Set(elements.filter(Boolean));
    for (const old of this.#flagged.get(name) ?? []) if (!now.has(old)) old.classList.remove(name);
    for (const each of now) each.classList.toggle(name, true);
    this.#flagged.set(name, now);
  }
}
