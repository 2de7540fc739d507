// The picture.

import { Camera, LEGIBLE } from "./camera.js";
import { CardView } from "./card.js";
import { around, shape } from "./dom.js";
import { isAllowed } from "./findings.js";

/** Below this scale not even a title fits on a card. */
const TINY = 0.2;
const MANY_NODES = 150;
const BANNER_PIXELS = 10.5;

export class Network {
  /** @type {Drawing} */
  drawing = {
    key: "",
    frame: "",
    arcGroups: [],
    nodeGroups: [],
    box: [0, 0, 1, 1],
    nodes: [],
    arcs: [],
  };
  /** @type {Map<string, CardView>} */
  views = new Map();
  /** @type {Element[]} */
  arcs = [];
  /** @type {Readout | null} */
  readout = null;
  /** @type {Element} */
  scene = shape("g", {});
  isFar = false;
  /** @type {Map<string, Set<Element>>} */
  #flagged = new Map();
  /** The elements on show, by what they stand for and their markup as it came. @type {Map<string, Element>} */
  #drawn = new Map();

  /** @param {HTMLElement} canvas */
  constructor(canvas) {
    this.canvas = canvas;
    this.camera = new Camera(canvas, () => this.#follow());
    canvas.addEventListener("pointerover", (event) => {
      this.flag("hovered", this.#arcsOf(around(event, ".node")?.dataset.name));
    });
  }

  /** @param {string | null | undefined} name */
  card(name) {
    return this.views.get(name ?? "")?.card;
  }

  /** @param {string} name */
  title(name) {
    return this.card(name)?.title ?? name;
  }

  /** Cards and arcs that are drawn as before stay, so that an edit repaints little. @param {Drawing} drawing */
  draw(drawing) {
    if (!this.scene.isConnected) {
      const svg = new DOMParser().parseFromString(drawing.frame, "image/svg+xml").documentElement;
      svg.removeAttribute("viewBox");
      this.scene = svg.querySelector(".scene") ?? svg;
      this.canvas.replaceChildren(svg);
    }
    const [before, old] = [this.#drawn, this.views];
    this.#drawn = new Map();
    /** @param {string} markup @param {Element} parent @param {unknown} identity */
    const merged = (markup, parent, identity) => {
      const key = JSON.stringify(identity) + markup;
      if (!before.has(key)) parent.insertAdjacentHTML("beforeend", markup); // The server escapes every name.
      const kept = before.get(key) ?? /** @type {Element} */ (parent.lastElementChild);
      before.delete(key);
      this.#drawn.set(key, kept);
      return /** @type {SVGElement} */ (kept);
    };
    const layer = this.scene.querySelector(".arcs") ?? this.scene;
    this.arcs = drawing.arcGroups.map((arc, a) =>
      merged(
        arc,
        layer,
        drawing.arcs[a].map((v) => drawing.nodes[v].name),
      ),
    );
    this.views = new Map(
      drawing.nodes.map((card, v) => {
        const [group, view] = [
          merged(drawing.nodeGroups[v], this.scene, [card.name, card.title, card.states]),
          old.get(card.name),
        ];
        return [
          card.name,
          view?.group === group ? Object.assign(view, { card }) : new CardView(card, group),
        ];
      }),
    );
    for (const gone of before.values()) gone.remove();
    this.drawing = drawing;
    this.readout = null;
    this.camera.box = drawing.box;
    this.canvas.classList.toggle("crowded", drawing.arcs.length > 100);
    this.#follow();
  }

  /** Move the bars. @param {Readout} readout */
  show(readout) {
    this.readout = readout;
    const views = [...this.views.values()];
    for (const [v, view] of views.entries()) view.show(readout, v, this.isFar);
    const best = readout.best.map((row) => {
      const view = views.findLast(({ card }) => card.first <= row);
      return view?.rows[row - view.card.first]?.group;
    });
    this.flag("best", best);
  }

  /** @param {Findings} findings */
  markFindings(findings) {
    this.mark("observed", [...findings.keys()]);
    const observed = [...findings].flatMap(([name, texts]) =>
      texts.length > 1 ? [] : [[name, texts[0]]],
    );
    this.markStates("marked", observed);
    const excluded = [...findings].flatMap(([name, texts]) => {
      const states = texts.length > 1 ? (this.card(name)?.states ?? []) : [];
      return states.filter((state) => !isAllowed(texts, state)).map((state) => [name, state]);
    });
    this.markStates("excluded", excluded);
  }

  /** Give a class to just these rows. @param {string} flag @param {string[][]} pairs */
  markStates(flag, pairs) {
    const rows = pairs.map(([name, state]) => {
      const view = this.views.get(name);
      return view?.rows[view.card.states.indexOf(state)]?.group;
    });
    this.flag(flag, rows);
  }

  /** @param {string | null} name */
  select(name) {
    this.mark("selected", [name]);
    this.flag("touching", this.#arcsOf(name));
  }

  /** Give a class to just these nodes. @param {string} flag @param {(string | null)[]} names */
  mark(flag, names) {
    this.flag(
      flag,
      names.map((name) => this.views.get(name ?? "")?.group),
    );
  }

  /** @param {string} flag @param {(Element | undefined)[]} elements */
  flag(flag, elements) {
    const now = new Set(elements.filter((each) => each !== undefined));
    for (const old of this.#flagged.get(flag) ?? []) if (!now.has(old)) old.classList.remove(flag);
    for (const each of now) each.classList.toggle(flag, true);
    this.#flagged.set(flag, now);
  }

  /**
   * The nearest node in a direction or, from nowhere, the nearest to the middle of the view.
   * @param {string | null} name @param {number[]} direction
   */
  neighbour(name, [right, down]) {
    const { nodes } = this.drawing;
    const from = this.card(name) ?? this.camera.place();
    const costs = nodes.map((node) => {
      const [across, below] = [node.x - from.x, node.y - from.y];
      if (name === null) return Math.hypot(across, below);
      const ahead = across * right + below * down;
      return ahead > 0 ? Math.hypot(ahead, 1.6 * (across * down - below * right)) : Infinity;
    });
    const least = Math.min(...costs);
    return least < Infinity ? nodes[costs.indexOf(least)].name : name;
  }

  /** @param {string | null | undefined} name */
  #arcsOf(name) {
    const { nodes, arcs } = this.drawing;
    return this.arcs.filter((_, arc) => arcs[arc].some((v) => nodes[v].name === name));
  }

  #follow() {
    const { x, y, scale } = this.camera;
    const transform = `translate(${x} ${y}) scale(${scale})`;
    if (this.scene.getAttribute("transform") !== transform)
      this.scene.setAttribute("transform", transform);
    this.isFar = scale < LEGIBLE;
    const hasBanners = this.isFar && scale >= TINY;
    this.canvas.classList.toggle("far", this.isFar);
    this.canvas.classList.toggle("bannered", hasBanners);
    if (hasBanners) this.canvas.style.setProperty("--banner", `${BANNER_PIXELS / scale}px`);
    [...this.views.values()].forEach((view, v) => {
      view.isAway = this.views.size > MANY_NODES && !this.camera.sees(view.card);
      view.group.classList.toggle("away", view.isAway);
      if (hasBanners && !view.isAway) view.addBanner();
      if (this.readout) view.show(this.readout, v, this.isFar);
    });
  }
}
