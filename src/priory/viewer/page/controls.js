// What clicks on the picture, the keys and the header's buttons do.

import { around, byId, control, element, say } from "./dom.js";
import { ask } from "./server.js";

const ZOOM = 1.4;
/** @type {Record<string, Pair | undefined>} */
const DIRECTIONS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/** @param {import("./app.js").App} app */
export function enableControls(app) {
  const { network } = app;
  const { camera, canvas } = network;
  let zoomedAt = -Infinity;

  canvas.addEventListener("click", (event) => {
    const name = around(event, ".node")?.dataset.name ?? null;
    const state = around(event, ".row")?.dataset.state;
    if (event.detail > 1 && event.timeStamp - zoomedAt < 600) return; // The picture has just moved.
    if (name === null) app.select(null);
    else if (state !== undefined && !network.isFar) app.toggle(name, state, event.shiftKey);
    else {
      zoomedAt = event.timeStamp;
      app.visit(name);
      if (network.card(name)?.isContinuous && !around(event, ".head, .title"))
        byId("value").focus();
    }
  });

  /** @param {KeyboardEvent} event @returns {(() => void) | undefined} */
  function keyAction({ key, shiftKey, target }) {
    const direction = DIRECTIONS[key];
    const isOnCanvas = target === canvas || target === document.body;
    if (direction && isOnCanvas) {
      if (shiftKey) return () => camera.pan(-120 * direction[0], -120 * direction[1]);
      return () => app.visit(network.neighbour(app.selected, direction));
    }
    const card = network.card(app.selected);
    const state = /^[1-9]$/.test(key) ? card?.states[Number(key) - 1] : undefined;
    if (card && state !== undefined) return () => app.toggle(card.name, state);
    const withdraw = card && (() => app.observe(card.name, []));
    const aim = () => app.aim(app.selected === app.target ? null : app.selected);
    const first = card?.isContinuous ? byId("value") : byId("states").querySelector("button");
    return {
      "/": () => byId("search").focus(),
      "+": () => camera.zoom(ZOOM),
      "=": () => camera.zoom(ZOOM),
      "-": () => camera.zoom(1 / ZOOM),
      f: () => camera.fit(),
      c: card && (() => app.collapse([card.name])),
      t: card?.states.length ? aim : undefined,
      enter: card && isOnCanvas ? () => first?.focus() : undefined,
      delete: withdraw,
      backspace: withdraw,
      escape: () => (isOnCanvas ? app.select(null) : canvas.focus()),
    }[key.toLowerCase()];
  }

  addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.defaultPrevented) return;
    if (around(event, "input, select, textarea, dialog")) return;
    const action = keyAction(event);
    if (!action) return;
    event.preventDefault();
    action();
  });

  byId("zoom-in").onclick = () => camera.zoom(ZOOM);
  byId("zoom-out").onclick = () => camera.zoom(1 / ZOOM);
  byId("fit").onclick = () => camera.fit();
  byId("titles").onclick = async () => {
    await app.collapse([...network.views.keys()]);
    camera.open();
  };
  for (const format of ["svg", "png"]) {
    byId(`export-${format}`).onclick = async () => {
      byId("menu").hidePopover();
      const answer = await ask("export", { ...app.about(), ...app.picture, format });
      if (answer.problem !== undefined) return say("problem", answer.problem);
      const bytes = Uint8Array.from(atob(answer.base64), (letter) => letter.charCodeAt(0));
      const href = URL.createObjectURL(new Blob([bytes]));
      element("a", { href, download: `${app.model?.title.split(".")[0]}.${format}` }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60_000);
    };
  }

  app.on("model", () => {
    const { nodes, arcs } = network.drawing;
    /** @param {number} count @param {string} noun */
    const counted = (count, noun) =>
      `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
    document.title = `${app.model?.title} · priory`;
    say("title", app.model?.title);
    say("size", `${counted(nodes.length, "node")}, ${counted(arcs.length, "arc")}`);
    say("separation", app.model?.isDirected ? "d-separated from it" : "Separated from it");
    const areAll = nodes.length > 0 && nodes.every(({ name }) => app.collapsed.has(name));
    byId("titles").ariaPressed = `${areAll}`;
  });
  enableThemes();
}

/** The system's theme holds until another is chosen. A cookie keeps that for every port. */
function enableThemes() {
  const list = control("theme");
  const apply = () => document.documentElement.style.setProperty("color-scheme", list.value);
  const kept = /priory-theme=(light|dark)/.exec(document.cookie);
  if (kept) list.value = kept[1];
  apply();
  list.onchange = () => {
    const theme = list.value.includes(" ") ? "system" : list.value;
    // biome-ignore lint/suspicious/noDocumentCookie: older browsers lack the Cookie Store API.
    document.cookie = `priory-theme=${theme}; path=/; max-age=31536000; samesite=lax`;
    apply();
  };
}
