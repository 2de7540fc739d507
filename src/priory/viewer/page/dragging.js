// Moving nodes, drawing arcs and choosing them.

import { around, drag, say, shape } from "./dom.js";

/**
 * @param {import("./app.js").App} app
 * @param {import("./changes.js").Changes} changes
 * @returns The arc that was clicked last, if it is still chosen.
 */
export function enableDragging(app, changes) {
  const { network } = app;
  const { camera, canvas } = network;
  /** @type {{ parent: string, node: string } | null} */
  let chosen = null;

  function addGrips() {
    for (const { card, group } of network.views.values()) {
      if (card.kind === "utility" || group.querySelector(".handle")) continue;
      group.append(
        shape("circle", { class: "handle", cx: card.width / 2, cy: card.height + 3, r: 8 }),
      );
    }
    for (const arc of network.arcs.filter((each) => !each.querySelector(".grip"))) {
      arc.append(
        shape("path", { class: "grip", d: arc.firstElementChild?.getAttribute("d") ?? "" }),
      );
    }
  }

  /** A line from a node, whose other end is then moved. @param {Card} from */
  function rubber({ x, y }) {
    const line = shape("line", { class: "rubber", x1: x, y1: y, x2: x, y2: y });
    network.scene.prepend(line);
    return line;
  }

  /** @param {Element} line @param {{ x: number, y: number }} to */
  function stretch(line, { x, y }) {
    line.setAttribute("x2", `${x}`);
    line.setAttribute("y2", `${y}`);
  }

  /** @param {PointerEvent} down @param {Card} from */
  function drawArc(down, from) {
    /** @type {Element | null} */
    let line = null;
    /** @param {PointerEvent} event */
    const under = ({ clientX, clientY }) =>
      document.elementFromPoint(clientX, clientY)?.closest(".node")?.getAttribute("data-name") ??
      null;
    /** @param {PointerEvent} event */
    const moved = (event) => {
      line ??= rubber(from);
      stretch(line, camera.place(event));
      network.mark("aimed", [under(event)]);
    };
    drag(down, moved, (event) => {
      const node = event.type === "pointerup" ? under(event) : null;
      line?.remove();
      network.mark("aimed", []);
      if (node === null || node === from.name) return;
      changes.editOnCanvas({ action: "add arc", parent: from.name, node });
    });
  }

  /** @param {PointerEvent} down @param {import("./card.js").CardView} view */
  function move(down, { card, group }) {
    const { nodes, arcs } = network.drawing;
    const [start, v] = [camera.place(down), nodes.indexOf(card)];
    const to = { x: card.x, y: card.y };
    /** @type {Element[] | null} */
    let lines = null;
    /** @param {{ x: number, y: number }} centre */
    const put = ({ x, y }) =>
      group.setAttribute("transform", `translate(${x - card.width / 2} ${y - card.height / 2})`);
    /** @param {PointerEvent} event */
    const moved = (event) => {
      if (!lines) {
        lines = arcs.filter((ends) => ends.includes(v)).map(([a, b]) => rubber(nodes[a + b - v]));
        network.flag(
          "dragged",
          network.arcs.filter((_, arc) => arcs[arc].includes(v)),
        );
      }
      const { x, y } = camera.place(event);
      [to.x, to.y] = [Math.round(card.x + x - start.x), Math.round(card.y + y - start.y)];
      put(to);
      for (const line of lines) stretch(line, to);
    };
    drag(down, moved, async () => {
      await changes.editOnCanvas({ action: "move", node: card.name, ...to });
      put(card); // Unless it was refused, a new picture has taken this one's place.
      for (const line of lines ?? []) line.remove();
      network.flag("dragged", []);
    });
  }

  /** @param {PointerEvent} down */
  function press(down) {
    const view = network.views.get(around(down, ".node")?.dataset.name ?? "");
    if (!view || down.button || !down.isPrimary) return;
    down.stopPropagation(); // The camera would pan.
    if (around(down, ".handle")) drawArc(down, view.card);
    else move(down, view);
  }

  /** @param {Element | null} arc */
  function choose(arc) {
    const { nodes, arcs } = network.drawing;
    const ends = arc && arcs[network.arcs.indexOf(arc)];
    chosen = ends ? { parent: nodes[ends[0]].name, node: nodes[ends[1]].name } : null;
    network.flag("chosen", arc ? [arc] : []);
  }

  canvas.addEventListener("pointerdown", press, { capture: true });
  canvas.addEventListener("click", (event) => {
    choose(around(event, ".arc"));
    say("edit-problem");
  });
  app.on("selection", () => choose(null));
  app.on("model", () => app.model?.drawing && addGrips());
  addGrips();
  return () => chosen;
}
