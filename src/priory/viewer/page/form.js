// The selected node's definition. A refusal stands under its field, and what was typed stays.

import { byId, control, element, listCards } from "./dom.js";
import { Grid } from "./grid.js";
import { latest } from "./server.js";

/**
 * @param {import("./app.js").App} app
 * @param {import("./changes.js").Changes} changes
 * @returns A function that puts the cursor in the name, once that is shown.
 */
export function showForm(app, changes) {
  const { network } = app;
  /** The node in the form. A rename changes it in place, so that edits in waiting follow. */
  let subject = { name: "" };
  /** @type {string[]} */
  let labels = [];
  let wantsName = false;
  let listed = "";
  const grid = new Grid((cells) => {
    const own = subject;
    return changes.edit(() => ({ action: "cells", node: own.name, ...cells }));
  });

  /** @param {HTMLElement} field @param {object} edit @param {() => void} [made] */
  async function change(field, edit, made) {
    const own = subject;
    const refusal = await changes.edit(() => ({ node: own.name, ...edit }), made);
    if (own !== subject && refusal) byId("edit-problem").replaceChildren(refusal.problem);
    if (own !== subject) byId("edit-problem").hidden = !refusal;
    else refuse(field, refusal?.problem);
  }

  /** @param {HTMLElement} field @param {string} [problem] */
  function refuse(field, problem) {
    const holder = field.parentElement;
    holder?.querySelector(":scope > .refusal")?.remove();
    field.ariaInvalid = `${Boolean(problem) && field.matches("input, textarea")}`;
    if (!problem) return;
    const made = element("p", { className: "refusal", role: "alert" }, problem);
    holder?.append(made);
    made.scrollIntoView({ block: "nearest" });
  }

  /** @param {HTMLInputElement} field @param {object} edit @param {(text: string) => void} [made] */
  function bind(field, edit, made) {
    field.onchange = () => {
      const text = field.value;
      change(field, { ...edit, text }, () => {
        if (field.value === text) field.defaultValue = text;
        made?.(text.trim());
      });
    };
  }

  /** Show a value, unless something else is being typed there. @param {HTMLInputElement} field @param {string} value */
  function put(field, value) {
    if (field.value === field.defaultValue) field.value = value;
    field.defaultValue = value;
  }

  /** Findings and the target follow a new name. @param {string} old @param {string} name */
  function renamed(old, name) {
    /** @param {string | null} each */
    const now = (each) => (each === old ? name : each);
    app.findings = new Map([...app.findings].map(([each, texts]) => [now(each) ?? each, texts]));
    [app.selected, app.target] = [now(app.selected), now(app.target)];
    if (app.collapsed.delete(old)) app.collapsed.add(name);
    app.writeAddress(true);
  }

  /** @param {number} state */
  function stateLine(state) {
    const name = element("input", { ariaLabel: `State ${state + 1}`, spellcheck: false });
    const fault = element("button", { title: "Rank this state among the faults" }, "fault");
    const remove = element("button", { ariaLabel: `Delete state ${state + 1}` }, "×");
    const own = subject;
    bind(name, { action: "rename state", state }, (text) => {
      if (app.findings.get(own.name)?.join() === labels[state]) app.findings.set(own.name, [text]);
      if (app.target === own.name && app.targetState === labels[state]) app.targetState = text;
      app.writeAddress(true);
    });
    fault.onclick = () => change(fault, { action: "fault", state });
    remove.onclick = () => change(remove, { action: "delete state", state });
    return element("div", {}, name, fault, remove);
  }

  /** The lines stay as they are, so that the keyboard's focus does. @param {Definition} node */
  function showStates({ states, faults, hasRoles, kind }) {
    const list = byId("state-names");
    while (list.children.length > states.length) list.lastElementChild?.remove();
    while (list.children.length < states.length) list.append(stateLine(list.children.length));
    labels = states;
    states.forEach((state, s) => {
      const [name, fault] = /** @type {Iterable<HTMLInputElement>} */ (list.children[s].children);
      put(name, state);
      fault.ariaPressed = `${faults[s]}`;
      fault.hidden = !hasRoles;
    });
    byId("states-line").hidden = kind === "utility" || kind === "gaussian";
  }

  /** @param {Definition} node */
  function showParents({ name, parents }) {
    const key = JSON.stringify([name, parents, network.drawing.key]);
    if (key === listed) return;
    listed = key;
    const chips = parents.map((parent) => {
      const onclick = () => change(byId("parents"), { action: "delete arc", parent });
      return element("button", { title: "Delete this arc", onclick }, network.title(parent));
    });
    byId("parents").replaceChildren(...chips);
    const others = network.drawing.nodes.filter(
      (card) => card.kind !== "utility" && card.name !== name && !parents.includes(card.name),
    );
    listCards("add-parent", "Add a parent…", others);
  }

  const askDefinition = latest("definition", (node) => {
    if (node.problem !== undefined) return;
    if (node.name !== subject.name) {
      subject = { name: node.name };
      byId("state-names").replaceChildren();
      for (const id of ["name", "node-label", "least", "cost", "note", "kind", "add-parent"]) {
        control(id).value = control(id).defaultValue = "";
        refuse(byId(id));
      }
    }
    byId("definition").inert = false;
    put(control("name"), node.name);
    put(control("node-label"), node.title);
    put(control("least"), `${node.least ?? ""}`);
    put(control("cost"), node.cost);
    put(control("note"), node.note);
    control("kind").value = control("kind").defaultValue = node.kind;
    byId("kind-line").hidden = node.kind === "decision" || node.kind === "utility";
    byId("least-line").hidden = node.least === null;
    byId("cost-line").hidden = !node.hasRoles;
    showStates(node);
    showParents(node);
    grid.show(node);
    if (wantsName) control("name").select();
    if (wantsName) control("name").focus();
    wantsName = false;
  });

  /** @param {string} shown */
  function showTab(shown) {
    for (const id of ["definition", "inspector"]) {
      byId(id).hidden = id !== shown;
      byId(`tab-${id}`).ariaPressed = `${id === shown}`;
    }
  }

  control("name").onchange = () => {
    const [own, field] = [subject, control("name")];
    const text = field.value.trim();
    change(field, { action: "rename", text }, () => {
      if (own === subject && field.value.trim() === text) field.value = field.defaultValue = text;
      renamed(own.name, text);
      own.name = text;
    });
  };
  bind(control("node-label"), { action: "title" });
  for (const action of ["least", "cost", "note"]) bind(control(action), { action });
  control("kind").onchange = async () => {
    await change(byId("kind"), { action: "kind", text: control("kind").value });
    app.select(app.selected); // After a refusal, the list goes back to what the node is.
  };
  byId("add-state").onclick = () => change(byId("add-state"), { action: "add state" });
  control("add-parent").onchange = () => {
    const parent = control("add-parent").value;
    if (parent) change(byId("add-parent"), { action: "add arc", parent });
    else refuse(byId("add-parent"));
  };
  for (const id of ["definition", "inspector"]) {
    byId(`tab-${id}`).onclick = () => {
      showTab(id);
      app.select(app.selected);
    };
  }
  app.on("selection", () => {
    byId("definition").inert = app.selected !== subject.name;
    askDefinition(app.selected === null ? null : { node: app.selected });
  });
  showTab("definition");
  return () => {
    showTab("definition");
    wantsName = true;
  };
}
