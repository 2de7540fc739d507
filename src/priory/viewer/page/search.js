// Finding a node by part of its name or title.

import { byId, control, element } from "./dom.js";

const MOST_MATCHES = 12;

/** @param {import("./app.js").App} app */
export function enableSearch(app) {
  const [input, list] = [control("search"), byId("matches")];
  /** @type {Card[]} */
  let matches = [];
  let total = 0;
  let current = 0;

  function show() {
    const options = matches.map(({ name, title }, place) => {
      const ariaSelected = `${place === current}`;
      const properties = { id: `match-${place}`, role: "option", ariaSelected };
      const option = element("div", properties, name === title ? name : `${title} (${name})`);
      option.onmousedown = (event) => {
        event.preventDefault();
        app.visit(name);
      };
      return option;
    });
    list.replaceChildren(...options);
    const rest = total ? `${matches.length} of ${total} matches. Type more.` : "No node matches.";
    if (!total || total > matches.length) list.append(element("p", { className: "faint" }, rest));
    list.hidden = !input.value.trim();
    input.ariaExpanded = `${!list.hidden}`;
    input.setAttribute("aria-activedescendant", `match-${current}`);
  }

  function find() {
    const text = input.value.trim().toLowerCase();
    const found = app.network.drawing.nodes
      .map((card) => ({ card, score: Math.min(rank(card.name, text), rank(card.title, text)) }))
      .filter(({ score }) => text && score < Infinity)
      .sort((one, other) => one.score - other.score);
    matches = found.slice(0, MOST_MATCHES).map(({ card }) => card);
    [total, current] = [found.length, 0];
    show();
  }

  input.oninput = find;
  input.onblur = () => {
    input.value = "";
    find();
  };
  input.onkeydown = (event) => {
    const step = { ArrowDown: 1, ArrowUp: matches.length - 1 }[event.key];
    if (event.key === "Enter" && matches.length) app.visit(matches[current].name);
    else if (event.key === "Escape") app.network.canvas.focus();
    else if (step !== undefined && matches.length) {
      event.preventDefault();
      current = (current + step) % matches.length;
      show();
    }
  };
}

/**
 * Lower is better: the whole name, then its start, then any that holds every word.
 * @param {string} name @param {string} text
 */
function rank(name, text) {
  const lower = name.toLowerCase();
  if (lower.startsWith(text)) return lower === text ? 0 : 1;
  return text.split(/\s+/).every((word) => lower.includes(word)) ? 2 : Infinity;
}
