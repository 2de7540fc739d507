// The editor's toolbar and keys. It wakes if the server offers editing.

import { Changes } from "./changes.js";
import { around, byId, control, say } from "./dom.js";
import { enableDragging } from "./dragging.js";
import { showForm } from "./form.js";
import { enableSaving } from "./saving.js";

/** Room for a new card, and for an arc to it. */
const [ACROSS, DOWN] = [200, 115];

/** @param {import("./app.js").App} app */
export function enableEditing(app) {
  let isAwake = false;
  app.on("model", () => {
    const editing = app.model?.editing;
    if (!editing) {
      if (isAwake) location.reload();
      return;
    }
    if (!isAwake) wake(app);
    isAwake = true;
    control("undo").disabled = !editing.canUndo;
    control("redo").disabled = !editing.canRedo;
    control("arrange").disabled = app.network.views.size < 2;
    byId("save").classList.toggle("done", editing.isSaved);
    byId("saved-state").textContent = editing.isSaved ? "Saved" : "Unsaved";
    if (editing.isSaved && !app.network.views.size) byId("saved-state").textContent = "";
    say("edit-notice", editing.notice);
  });
}

/** @param {import("./app.js").App} app */
function wake(app) {
  const { network } = app;
  const changes = new Changes(app);
  const focusName = showForm(app, changes);
  const chosenArc = enableDragging(app, changes);
  const save = enableSaving(app, changes);
  document.body.classList.add("editing");
  for (const id of ["tools", "tabs", "arrange", "save-as", "revert", "edit-help"])
    byId(id).hidden = false;

  /** @param {string} kind @param {{ x: number, y: number }} place */
  async function add(kind, { x, y }) {
    const edit = { action: "add", kind, x: Math.round(x), y: Math.round(y) };
    const refusal = await changes.editOnCanvas(edit, (added) => {
      app.selected = added;
    });
    if (refusal) return;
    app.visit(app.selected);
    focusName();
  }

  /** The nearest place to the middle of the view with no card near it. */
  function freePlace() {
    const middle = network.camera.place();
    for (let ring = 0; ; ring++) {
      for (const [across, down] of [
        [-1, 0],
        [1, 0],
        [0, 1],
        [-1, 1],
        [1, 1],
        [0, -1],
      ]) {
        const [x, y] = [
          middle.x + (ring * across * ACROSS) / 2,
          middle.y + (ring * down * DOWN) / 2,
        ];
        /** @param {Card} card */
        const isNear = (card) =>
          Math.abs(card.x - x) < (card.width + ACROSS) / 2 + 20 &&
          Math.abs(card.y - y) < (card.height + DOWN) / 2 + 10;
        if (!network.drawing.nodes.some(isNear)) return { x, y };
      }
    }
  }

  function remove() {
    const [arc, node] = [chosenArc(), app.selected];
    if (arc) changes.editOnCanvas({ action: "delete arc", ...arc });
    else if (node === null) return;
    else {
      changes.editOnCanvas({ action: "delete", node }, () => {
        app.findings.delete(node);
        if (app.target === node) app.aim(null, null, true);
        app.writeAddress(true);
      });
    }
  }

  /** @param {"undo" | "redo"} topic */
  async function travel(topic) {
    say("edit-problem", (await changes.send(topic))?.problem);
  }

  for (const kind of ["chance", "decision", "utility"]) {
    byId(`add-${kind}`).onclick = () => add(kind, freePlace());
  }
  network.canvas.addEventListener("dblclick", (event) => {
    if (!around(event, ".node, .arc") && app.selected === null)
      add("chance", network.camera.place(event));
  });
  byId("arrange").onclick = async () => {
    if (!(await changes.editOnCanvas({ action: "arrange" }))) network.camera.fit();
  };
  byId("undo").onclick = () => travel("undo");
  byId("redo").onclick = () => travel("redo");
  byId("delete-node").onclick = remove;
  byId("edit-problem").onclick = () => say("edit-problem");
  byId("edit-notice").onclick = () => say("edit-notice");

  /** @param {KeyboardEvent} event */
  function keyAction(event) {
    if (around(event, "dialog")) return;
    const field = /** @type {HTMLInputElement | null} */ (around(event, "input, textarea"));
    if (!(event.ctrlKey || event.metaKey)) {
      const isOnCanvas = event.target === network.canvas || event.target === document.body;
      return event.key === "Delete" && isOnCanvas ? remove : undefined;
    }
    const key = event.key.toLowerCase();
    if (key === "s") return save;
    if (field && field.value !== field.defaultValue) return; // The field undoes its own typing.
    if (key === "z" || key === "y")
      return () => travel(key === "y" || event.shiftKey ? "redo" : "undo");
  }

  document.addEventListener("keydown", (event) => {
    const action = keyAction(event);
    if (!action) return;
    event.preventDefault();
    action();
  });
}
