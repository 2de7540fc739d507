// Finding and making elements.

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
/** A button or a field. @param {string} id */
export const control = (id) => /** @type {HTMLInputElement} */ (byId(id));
/** @param {string} id */
export const dialog = (id) => /** @type {HTMLDialogElement} */ (byId(id));

/**
 * An element. Strings among its children become text, never markup.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 * @param {(Node | string)[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** @param {string} tag @param {Record<string, string | number>} attributes */
export function shape(tag, attributes) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, `${value}`);
  return made;
}

/** The nearest element around an event's target. @param {Event} event @param {string} selector */
export function around(event, selector) {
  const found = event.target instanceof Element ? event.target.closest(selector) : null;
  return /** @type {HTMLElement | null} */ (found);
}

/** Show a text, or hide its element if there is none. @param {string} id @param {string} [text] */
export function say(id, text = "") {
  byId(id).textContent = text;
  byId(id).hidden = !text;
}

/** @param {string} id @param {(Node | string)[]} items @param {string} ifNone */
export function fill(id, items, ifNone, more = 0) {
  const faint = (/** @type {string} */ text) => element("span", { className: "faint" }, text);
  byId(id).replaceChildren(...(items.length ? items : [faint(ifNone)]));
  if (more > 0) byId(id).append(faint(`and ${more} more`));
}

const { compare } = new Intl.Collator(undefined, { numeric: true });

/** Offer nodes by title, touching only the options that change. @param {string} id @param {string} first @param {Card[]} cards */
export function listCards(id, first, cards) {
  const list = /** @type {HTMLSelectElement} */ (byId(id));
  const old = new Map(
    [...list.options].map((option) => [`${option.value}\n${option.title}`, option]),
  );
  const sorted = cards.toSorted((one, other) => compare(one.title, other.title));
  const options = [{ name: "", title: first }, ...sorted].map(
    ({ name, title }) =>
      old.get(`${name}\n${title}`) ?? element("option", { value: name, title }, title),
  );
  const wanted = new Set(options);
  for (const option of old.values()) if (!wanted.has(option)) option.remove();
  for (const [place, option] of options.entries()) {
    if (list.children[place] !== option) list.insertBefore(option, list.children[place] ?? null);
  }
  list.value = "";
}

/**
 * A button with a label, a bar and a figure. Only the title is cut to fit, never its `ending`.
 * @param {{ title: string, ending?: string, share: number, figure: string }} parts
 * @param {(event: MouseEvent) => void} onclick
 */
export function line({ title, ending = "", share, figure }, onclick) {
  const bar = element("i", {});
  bar.style.width = `${100 * share}%`;
  const label = [element("span", {}, title), element("span", {}, ending)];
  return element(
    "button",
    { className: "line", title: title + ending, onclick },
    element("span", { className: "label" }, ...label),
    element("span", { className: "meter" }, bar),
    element("span", { className: "figure" }, figure),
  );
}

/**
 * Follow a pressed pointer. `moved` is called once it has really moved, and `dropped` after that.
 * @param {PointerEvent} down
 * @param {(event: PointerEvent) => void} moved
 * @param {(event: PointerEvent) => void} [dropped]
 */
export function drag(down, moved, dropped) {
  const released = new AbortController();
  const { signal } = released;
  let hasMoved = false;
  /** @param {PointerEvent} event */
  const move = (event) => {
    hasMoved ||= Math.hypot(event.clientX - down.clientX, event.clientY - down.clientY) > 4;
    if (hasMoved && event.isPrimary) moved(event);
  };
  /** @param {PointerEvent} event */
  const release = (event) => {
    released.abort();
    if (!hasMoved) return;
    // The click that ends a drag is no click.
    const swallow = (/** @type {Event} */ click) => click.stopPropagation();
    addEventListener("click", swallow, { capture: true, once: true });
    setTimeout(() => removeEventListener("click", swallow, true));
    dropped?.(event);
  };
  addEventListener("pointermove", move, { signal });
  addEventListener("pointerup", release, { signal });
  addEventListener("pointercancel", release, { signal });
}
