// One node of the picture.

import { element, shape } from "./dom.js";

export class CardView {
  isAway = false;
  /** @type {SVGElement | null} */
  #banner = null;

  /** @param {Card} card @param {SVGElement} group */
  constructor(card, group) {
    this.card = card;
    this.group = group;
    group.dataset.name = card.name;
    this.note = group.querySelector(".note");
    this.density = group.querySelector(".density");
    this.rows = [...group.querySelectorAll(".row")].map((row, s) => {
      row.setAttribute("data-state", card.states[s]);
      const room = Number(row.querySelector(".track")?.getAttribute("width"));
      const [bar, value] = [row.querySelector(".bar"), row.querySelector(".value")];
      return { group: row, bar, value, room, width: 0, text: "" };
    });
  }

  /** Only what has changed, and can be seen, is touched. @param {Readout} readout @param {number} v @param {boolean} isFar */
  show({ shares, texts, notes, densities }, v, isFar) {
    if (this.isAway) return;
    const grain = isFar ? 2 : 0.25; // Finer than this would not change a pixel.
    this.rows.forEach((row, s) => {
      const width = Math.round((shares[this.card.first + s] * row.room) / grain) * grain;
      if (width !== row.width) row.bar?.setAttribute("width", `${width}`);
      row.width = width;
      const text = texts[this.card.first + s];
      if (isFar || text === row.text || !row.value) return;
      row.text = text;
      row.value.textContent = text;
    });
    if (this.note) this.note.textContent = notes[v] ?? "";
    if (!this.density) return;
    const [curve, ...labels] = this.density.children;
    const [path, ...words] = densities[v];
    curve.setAttribute("d", path);
    for (const [place, word] of words.entries()) labels[place].textContent = word;
  }

  /** The title over the whole card, for when the card's own text is too small to read. */
  addBanner() {
    if (this.#banner) return;
    const { width, height, title } = this.card;
    const box = { x: -20, y: -12, width: width + 40, height: height + 24 };
    this.#banner = shape("foreignObject", { class: "banner", ...box });
    this.#banner.append(element("div", {}, element("span", {}, title.replaceAll("_", "_\u200b"))));
    this.group.append(this.#banner);
  }
}
