// Finding a node by part of its name or title.

import { byId, element } from "./common.js";

const MOST_MATCHES = 12;

export function enableSearch(nodes, visit) {
  const [input, list] = [byId("search"), byId("matches")];
  let matches = [];
  let current = 0;

  function show() {
    const options = matches.map((v, place) => {
      const { name, title } = nodes[v];
      const properties = { id: `match-${place}`, role: "option", ariaSelected: place === current };
      const option = element("div", properties, name === title ? name : `${title} (${name})`);
      option.onmousedown = (event) => {
        event.preventDefault();
        choose(v);
      };
      return option;
    });
    list.replaceChildren(...(options.length ? options : [element("div", {}, "No node matches.")]));
    list.hidden = !input.value.trim();
    input.ariaExpanded = !list.hidden;
    input.setAttribute("aria-activedescendant", `match-${current}`);
  }

  function find() {
    const text = input.value.trim().toLowerCase();
    const ranked = nodes.map((node, v) => [
      Math.min(rank(node.name, text), rank(node.title, text)),
      v,
    ]);
    matches = ranked
      .filter(([score]) => text && score < Infinity)
      .sort(([one], [other]) => one - other)
      .slice(0, MOST_MATCHES)
      .map(([, v]) => v);
    current = 0;
    show();
  }

  function choose(v) {
    if (v !== undefined) visit(v);
  }

  input.oninput = find;
  input.onblur = () => {
    input.value = "";
    find();
  };
  input.onkeydown = (event) => {
    const step = { ArrowDown: 1, ArrowUp: matches.length - 1 }[event.key];
    if (event.key === "Enter") choose(matches[current]);
    else if (event.key === "Escape") byId("canvas").focus();
    else if (step !== undefined && matches.length) {
      event.preventDefault();
      current = (current + step) % matches.length;
      show();
    }
  };
}

/** Lower is better: the whole name, then its start, then any that holds every word. */
function rank(name, text) {
  name = name.toLowerCase();
  if (name.startsWith(text)) return name === text ? 0 : 1;
  return text.split(/\s+/).every((word) => name.includes(word)) ? 2 : Infinity;
}
