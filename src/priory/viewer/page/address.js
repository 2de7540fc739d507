// The findings are the address's query, and the target is its fragment: ?smoke=yes#target=lung

export function readAddress(nodes) {
  const named = new Map(nodes.map((node, v) => [node.name, v]));
  const findings = new Map();
  const unknown = [];
  for (const [name, text] of new URLSearchParams(location.search)) {
    const v = named.get(name);
    const state = nodes[v]?.states.findIndex((_, s) => stateText(nodes[v], s) === text) ?? -1;
    if (state < 0) unknown.push(`${name}=${text}`);
    else findings.set(v, state);
  }
  const name = new URLSearchParams(location.hash.slice(1)).get("target");
  const target = nodes[named.get(name)]?.states.length ? named.get(name) : null;
  if (name !== null && target === null) unknown.push(`the target ${name}`);
  return { findings, target, unknown };
}

export function writeAddress(nodes, findings, target) {
  const pairs = [...findings].map(([v, state]) => [nodes[v].name, stateText(nodes[v], state)]);
  const address = new URL(location);
  address.search = new URLSearchParams(pairs);
  address.hash = target === null ? "" : new URLSearchParams({ target: nodes[target].name });
  if (address.href !== location.href) history.pushState(null, "", address);
}

/** The states 1 and "1" read alike, so the later one carries its position. */
function stateText(node, state) {
  const text = node.states[state];
  return node.states.indexOf(text) === state ? text : `${text}#${state}`;
}
