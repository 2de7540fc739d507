// Pan and zoom.

import { drag } from "./dom.js";

/** Below this scale a card's own text is too small, and a click zooms in. */
export const LEGIBLE = 0.62;
const LARGEST = 3;
const COMFORTABLE = 0.9;
/** A picture that fits only below this scale opens at it, unless it is far too large. */
const OPENING = 0.28;

export class Camera {
  x = 0;
  y = 0;
  scale = 1;
  /** The whole picture. @type {Drawing["box"]} */
  box = [0, 0, 1, 1];
  #frame = 0;
  /** Whether the view is still as `fit` left it. */
  #isFitted = false;

  /**
   * @param {HTMLElement} canvas
   * @param {() => void} moved Called once in each frame in which the view changes.
   */
  constructor(canvas, moved) {
    this.canvas = canvas;
    this.moved = moved;
    this.width = canvas.clientWidth;
    this.height = canvas.clientHeight;
    canvas.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    canvas.addEventListener("pointerdown", (down) => {
      if (down.button || !down.isPrimary) return;
      const [x, y] = [this.x - down.clientX, this.y - down.clientY];
      drag(down, ({ clientX, clientY }) => this.#set(x + clientX, y + clientY, this.scale));
    });
    new ResizeObserver(() => {
      this.#measure();
      moved();
    }).observe(canvas);
  }

  get #fitted() {
    return Math.min(1.2, (this.width - 24) / this.box[2], (this.height - 24) / this.box[3]);
  }

  get #seesAll() {
    const [left, top, width, height] = this.box.map((length) => length * this.scale);
    const [x, y] = [left + this.x, top + this.y];
    return x >= 0 && y >= 0 && x + width <= this.width && y + height <= this.height;
  }

  fit() {
    this.#measure();
    const [left, top, width, height] = this.box;
    this.#centre(left + width / 2, top + height / 2, this.#fitted);
    this.#isFitted = true;
  }

  open() {
    this.fit();
    if (this.scale < OPENING && this.scale > OPENING / 2.5) this.zoom(OPENING / this.scale);
  }

  /** @param {number} across @param {number} down */
  pan(across, down) {
    this.#set(this.x + across, this.y + down, this.scale);
  }

  /** @param {number} factor */
  zoom(factor, x = this.width / 2, y = this.height / 2) {
    const scale = Math.max(this.#fitted / 3, Math.min(LARGEST, this.scale * factor));
    const ratio = scale / this.scale;
    this.#set(x - (x - this.x) * ratio, y - (y - this.y) * ratio, scale);
  }

  /** Bring a node into view, large enough to read. @param {Card} node */
  reveal(node) {
    this.#measure();
    // A picture that was all in view stays so, when it grows or the dock opens.
    if (this.#isFitted && this.#fitted >= LEGIBLE && !this.#seesAll) this.fit();
    if (this.scale < LEGIBLE) this.#centre(node.x, node.y, COMFORTABLE);
    else if (!this.sees(node)) this.#centre(node.x, node.y, this.scale);
    // Room above the picture is no use while its foot is cut off, as when the dock has opened.
    const top = this.box[1] * this.scale + this.y;
    const cut = top + this.box[3] * this.scale - this.height;
    this.pan(0, -Math.max(0, Math.min(top, cut)));
    /** @param {number} at @param {number} size @param {number} room */
    const shift = (at, size, room) => {
      const half = (size * this.scale) / 2 + 12;
      return Math.max(half, Math.min(room - half, at)) - at;
    };
    this.pan(
      shift(node.x * this.scale + this.x, node.width, this.width),
      shift(node.y * this.scale + this.y, node.height, this.height),
    );
  }

  /** Whether any of a node is in view. @param {Card} node */
  sees({ x, y, width, height }) {
    /** @param {number} at @param {number} size @param {number} room */
    const within = (at, size, room) => Math.abs(at - room / 2) <= (room + size * this.scale) / 2;
    return (
      within(x * this.scale + this.x, width, this.width) &&
      within(y * this.scale + this.y, height, this.height)
    );
  }

  /** The place in the picture under a pointer, or else in the middle. @param {MouseEvent} [event] */
  place(event) {
    const { left, top } = this.canvas.getBoundingClientRect();
    const x = event ? event.clientX - left : this.width / 2;
    const y = event ? event.clientY - top : this.height / 2;
    return { x: (x - this.x) / this.scale, y: (y - this.y) / this.scale };
  }

  #measure() {
    [this.width, this.height] = [this.canvas.clientWidth, this.canvas.clientHeight];
  }

  /** @param {number} x @param {number} y @param {number} scale */
  #centre(x, y, scale) {
    this.#set(this.width / 2 - x * scale, this.height / 2 - y * scale, scale);
  }

  /** @param {number} x @param {number} y @param {number} scale */
  #set(x, y, scale) {
    if (x !== this.x || y !== this.y || scale !== this.scale) this.#isFitted = false;
    Object.assign(this, { x, y, scale });
    cancelAnimationFrame(this.#frame);
    this.#frame = requestAnimationFrame(this.moved);
  }

  /** @param {WheelEvent} event */
  #wheel(event) {
    event.preventDefault();
    const { left, top } = this.canvas.getBoundingClientRect();
    const rate = event.deltaMode ? 0.05 : event.ctrlKey ? 0.01 : 0.002; // A pinch sets ctrlKey.
    this.zoom(Math.exp(-event.deltaY * rate), event.clientX - left, event.clientY - top);
  }
}
