// Pan and zoom.

const LARGEST = 3;
const READABLE = 0.9;
const DRAG = 4;

export class Camera {
  x = 0;
  y = 0;
  scale = 1;

  /** `box` is the whole picture. `moved` is called once in each frame in which the view changes. */
  constructor(canvas, box, moved) {
    Object.assign(this, { canvas, box, moved });
    canvas.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    canvas.addEventListener("pointerdown", (event) => this.#press(event));
    new ResizeObserver(([{ contentRect }]) => {
      const isFirst = !this.width;
      [this.width, this.height] = [contentRect.width, contentRect.height];
      if (isFirst) this.fit();
      moved(this);
    }).observe(canvas);
  }

  get #fitted() {
    return Math.min(1.35, (this.width - 24) / this.box[2], (this.height - 24) / this.box[3]);
  }

  fit() {
    const [left, top, width, height] = this.box;
    this.#centre(left + width / 2, top + height / 2, this.#fitted);
  }

  pan(across, down) {
    this.#set(this.x + across, this.y + down, this.scale);
  }

  zoom(factor, x = this.width / 2, y = this.height / 2) {
    const scale = Math.max(this.#fitted / 2, Math.min(LARGEST, this.scale * factor));
    const ratio = scale / this.scale;
    this.#set(x - (x - this.x) * ratio, y - (y - this.y) * ratio, scale);
  }

  /** Bring a node into view, large enough to read. */
  reveal(node) {
    if (this.scale < 0.55 || !this.sees(node, -1)) {
      this.#centre(node.x, node.y, Math.max(this.scale, READABLE));
    }
  }

  /** Whether any of a node is in view or, with `side` -1, all of it. */
  sees({ x, y, width, height }, side = 1) {
    const within = (at, size, room) =>
      Math.abs(at - room / 2) <= (room + side * size * this.scale) / 2;
    return (
      within(x * this.scale + this.x, width, this.width) &&
      within(y * this.scale + this.y, height, this.height)
    );
  }

  #centre(x, y, scale) {
    this.#set(this.width / 2 - x * scale, this.height / 2 - y * scale, scale);
  }

  #set(x, y, scale) {
    Object.assign(this, { x, y, scale });
    cancelAnimationFrame(this.frame);
    this.frame = requestAnimationFrame(() => this.moved(this));
  }

  #wheel(event) {
    event.preventDefault();
    const { left, top } = this.canvas.getBoundingClientRect();
    const rate = event.deltaMode ? 0.05 : event.ctrlKey ? 0.01 : 0.002; // A pinch sets ctrlKey.
    this.zoom(Math.exp(-event.deltaY * rate), event.clientX - left, event.clientY - top);
  }

  #press(down) {
    if (down.button || !down.isPrimary) return;
    const [x, y] = [this.x - down.clientX, this.y - down.clientY];
    const released = new AbortController();
    const { signal } = released;
    this.wasDragged = false;
    const drag = ({ clientX, clientY, isPrimary }) => {
      this.wasDragged ||= Math.hypot(clientX - down.clientX, clientY - down.clientY) > DRAG;
      if (this.wasDragged && isPrimary) this.#set(x + clientX, y + clientY, this.scale);
    };
    addEventListener("pointermove", drag, { signal });
    for (const end of ["pointerup", "pointercancel"]) {
      addEventListener(end, () => released.abort(), { signal });
    }
  }
}
