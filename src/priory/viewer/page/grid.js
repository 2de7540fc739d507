// A node's numbers, as cells to type in or paste over.

import { around, byId, element, say } from "./dom.js";

const ROWS_AT_ONCE = 200;

export class Grid {
  /** @type {Sheet | null} */
  #sheet = null;
  /** What is in the cells now, shown or not. @type {string[][]} */
  #cells = [];
  /** @type {HTMLInputElement[][]} */
  #inputs = [];
  #body = element("tbody", {});
  /** Names the node and the shape of its grid. Cells that the model lacks are stored under it. */
  #key = "";
  #sending = "";

  /** @param {(edit: { cells: string[][], scales: boolean }) => Promise<Refusal | null>} send */
  constructor(send) {
    this.send = send;
    const grid = byId("grid");
    grid.oninput = (event) => this.#typed(event);
    grid.onchange = () => this.#commit();
    grid.onkeydown = (event) => this.#step(event);
    grid.addEventListener(
      "focusin",
      ({ target }) => target instanceof HTMLInputElement && target.select(),
    );
    grid.onpaste = (event) => this.#paste(event);
    byId("more-rows").onclick = () => this.#showRows(this.#inputs.length + ROWS_AT_ONCE);
    byId("scale-rows").onclick = () => this.#commit(true);
    byId("drop-typing").onclick = () => {
      sessionStorage.removeItem(this.#key);
      this.#refuse(null);
      this.#fill(this.#sheet?.cells ?? []);
    };
  }

  /** @param {Definition} node */
  show({ name, sheet, remark }) {
    const key = JSON.stringify([
      name,
      sheet?.heads,
      sheet?.columns,
      sheet?.rows.length,
      sheet?.rows[0],
      sheet?.rows.at(-1),
    ]);
    const isNew =
      key !== this.#key || JSON.stringify(sheet?.rows) !== JSON.stringify(this.#sheet?.rows);
    [this.#key, this.#sheet] = [key, sheet];
    say("grid-hint", sheet?.hint ?? remark);
    if (isNew) this.#build();
    const typed = sessionStorage.getItem(key);
    this.#fill(typed ? JSON.parse(typed) : (sheet?.cells ?? []));
    this.#showRows(ROWS_AT_ONCE);
    if (isNew)
      this.#refuse(typed ? { problem: "What was typed here is not in the model yet." } : null);
  }

  #build() {
    const { heads = [], columns = [] } = this.#sheet ?? {};
    const titles = [
      ...heads.map((head) => element("th", {}, head)),
      ...columns.map((column) => element("th", { className: "over-cells" }, column)),
    ];
    [this.#inputs, this.#body] = [[], element("tbody", {})];
    const head = element("thead", {}, element("tr", {}, ...titles));
    byId("grid").replaceChildren(element("table", {}, head, this.#body));
  }

  /** @param {number} count */
  #showRows(count) {
    const { rows = [], columns = [] } = this.#sheet ?? {};
    for (let r = this.#inputs.length; r < Math.min(count, rows.length); r++) {
      const inputs = columns.map((column, c) => {
        const ariaLabel = [...rows[r], column].join(", ");
        const input = document.createElement("input");
        Object.assign(input, { size: 7, ariaLabel, defaultValue: this.#cells[r][c] });
        Object.assign(input.dataset, { row: r, column: c });
        return input;
      });
      const line = this.#body.insertRow();
      for (const label of rows[r]) line.insertCell().append(label);
      for (const input of inputs) line.insertCell().append(input);
      this.#inputs.push(inputs);
    }
    const rest = rows.length - this.#inputs.length;
    say("more-rows", rest ? `Show more of the other ${rest} rows` : "");
  }

  /** @param {string[][]} cells */
  #fill(cells) {
    this.#cells = cells.map((row) => [...row]);
    this.#inputs.forEach((row, r) => {
      row.forEach((input, c) => {
        if (input.value !== cells[r][c]) input.value = cells[r][c];
        input.defaultValue = this.#sheet?.cells[r][c] ?? "";
      });
    });
  }

  /** @param {Event} event */
  #place(event) {
    const { row = 0, column = 0 } = around(event, "input")?.dataset ?? {};
    return [Number(row), Number(column)];
  }

  /** @param {Event} event */
  #typed(event) {
    const [r, c] = this.#place(event);
    this.#cells[r][c] = this.#inputs[r][c].value;
    this.#keep();
  }

  #keep() {
    sessionStorage.setItem(this.#key, JSON.stringify(this.#cells));
  }

  async #commit(scales = false) {
    const [key, sent] = [this.#key, JSON.stringify(this.#cells)];
    // Enter, and then leaving the cell, would otherwise make the same edit twice.
    if (!scales && sent === this.#sending) return;
    this.#sending = sent;
    const refusal = await this.send({ cells: JSON.parse(sent), scales });
    if (this.#sending === sent) this.#sending = "";
    if (!refusal && sessionStorage.getItem(key) === sent) sessionStorage.removeItem(key);
    if (key === this.#key) this.#refuse(refusal);
    else if (refusal) say("edit-problem", refusal.problem);
  }

  /** @param {Refusal | null} refusal */
  #refuse(refusal) {
    byId("grid-refusal").hidden = !refusal;
    byId("scale-rows").hidden = !this.#sheet?.sumsToOne || refusal?.row === undefined;
    say("grid-problem", refusal?.problem);
    if (refusal?.row !== undefined) this.#showRows(Math.min(refusal.row + 1, 10 * ROWS_AT_ONCE));
    [...this.#body.children].forEach((row, r) => {
      row.classList.toggle("refused", r === refusal?.row);
    });
  }

  /** @param {KeyboardEvent} event */
  #step(event) {
    const down = { ArrowUp: -1, ArrowDown: 1, Enter: 1 }[event.key];
    if (!down) return;
    event.preventDefault();
    const [r, c] = this.#place(event);
    this.#showRows(r + 2);
    if (sessionStorage.getItem(this.#key)) this.#commit();
    this.#inputs[r + down]?.[c].focus();
  }

  /** Cells go down and right from the cursor. Headings that were copied with them are left out. @param {ClipboardEvent} event */
  #paste(event) {
    const text = (event.clipboardData?.getData("text/plain") ?? "").replace(/(\r?\n)+$/, "");
    if (!this.#sheet || !/[\t\n]/.test(text)) return;
    event.preventDefault();
    const { heads, columns, rows } = this.#sheet;
    const [top, left] = this.#place(event);
    let block = text.split(/\r?\n/).map((line) => line.split("\t").map((cell) => cell.trim()));
    /** @param {string[]} cells @param {string[]} labels */
    const same = (cells, labels = []) =>
      cells.join("\t").toLowerCase() === labels.join("\t").toLowerCase();
    if (block.length > 1 && same(block[0].slice(-columns.length), columns)) block = block.slice(1);
    const isLabelled = (/** @type {string[]} */ row, /** @type {number} */ r) =>
      row.length === heads.length + columns.length &&
      same(row.slice(0, heads.length), rows[top + r]);
    if (block.every(isLabelled)) block = block.map((row) => row.slice(heads.length));
    const width = block.reduce((most, row) => Math.max(most, row.length), 0);
    const [down, across] = [rows.length - top, columns.length - left];
    if (block.length > down || width > across) {
      const sizes = `${block.length} by ${width} cells, and from here there is room for ${down} by ${across}`;
      this.#refuse({ problem: `Nothing was pasted: it has ${sizes}.` });
      return;
    }
    for (const [r, row] of block.entries()) this.#cells[top + r].splice(left, row.length, ...row);
    this.#fill(this.#cells);
    this.#keep();
    this.#commit();
  }
}
