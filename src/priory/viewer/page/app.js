// The page's state, and what changes it. Each part of the page listens for what it shows.

import { byId } from "./dom.js";
import { ruledOut, toQuery } from "./findings.js";
import { Network } from "./network.js";
import { ask, latest, link } from "./server.js";

const RETRY_MILLISECONDS = 1000;

/**
 * @typedef {"model" | "asking" | "findings" | "beliefs" | "settled" | "target" | "selection"} Change
 * "asking" says that what is shown is out of date, and "settled" that the new bars are painted.
 */

export class App {
  network = new Network(byId("canvas"));
  /** @type {Model | null} */
  model = null;
  /** @type {Findings} */
  findings = new Map();
  /** @type {string | null} */
  target = null;
  /** @type {string | null} */
  targetState = null;
  /** @type {string | null} */
  selected = null;
  /** @type {Set<string>} */
  collapsed = new Set();
  /** Why there are no bars. @type {Refusal | null} */
  refusal = null;
  /** What was left out of the address. */
  notice = "";
  #events = new EventTarget();
  #askBeliefs = latest("beliefs", (answer) => this.#showBeliefs(answer));
  #askAddress = latest("address", (answer) => this.#showAddress(answer));
  #round = 0;
  #patience = 0;
  #isLoading = false;
  /** Changes to the model, and loads of it, take turns. @type {Promise<unknown>} */
  #turn = Promise.resolve();

  constructor() {
    link.lost = () => this.load();
    addEventListener("popstate", () => this.followAddress());
    addEventListener("focus", () => this.load());
  }

  /** @param {Change} change @param {() => void} listener */
  on(change, listener) {
    this.#events.addEventListener(change, listener);
  }

  /** @template T @param {() => Promise<T>} job */
  inTurn(job) {
    const done = this.#turn.then(job);
    this.#turn = done.catch(() => {});
    return done;
  }

  /** A question about the findings. @param {string | null} [node] */
  about(node) {
    return { findings: toQuery(this.findings), node };
  }

  /** What a question for the model says about the picture that the page has, and wants. */
  get picture() {
    return { drawn: this.network.drawing.key, collapsed: [...this.collapsed] };
  }

  /** Get the model if the server has another, and keep trying while the server is away. */
  async load() {
    if (this.#isLoading) return;
    this.#isLoading = true;
    await this.inTurn(async () => {
      const model = await ask("model", this.picture);
      this.#isLoading = false;
      if (model.problem !== undefined) {
        this.#showBeliefs(model);
        if (model.isUnreachable) setTimeout(() => this.load(), RETRY_MILLISECONDS);
      } else if (model.drawing || model.version !== link.version || this.refusal?.isUnreachable) {
        this.adopt(model);
      }
    });
  }

  /** Show a version of the model, with as many of the address's findings as fit. @param {Model} model */
  adopt(model) {
    const isFirst = !this.model;
    this.model = model;
    link.version = model.version;
    if (model.drawing) this.network.draw(model.drawing);
    this.#emit("model");
    this.select(this.network.card(this.selected) ? this.selected : null);
    if (isFirst) this.network.camera.open();
    if (isFirst || location.search || location.hash) this.followAddress();
    else this.#refresh();
  }

  followAddress() {
    this.#markAsking();
    this.#askAddress({ query: location.search.slice(1), fragment: location.hash.slice(1) });
  }

  /** Set a finding. No texts withdraw it. @param {string} name @param {string[]} texts */
  observe(name, texts) {
    if (texts.length) this.findings.set(name, texts);
    else this.findings.delete(name);
    this.writeAddress();
    this.#refresh();
  }

  /** Observe a state or withdraw it; or rule it out. @param {string} name @param {string} state */
  toggle(name, state, isDenied = false) {
    const [card, texts] = [this.network.card(name), this.findings.get(name)];
    if (card && isDenied) this.observe(name, ruledOut(card, texts, state));
    else this.observe(name, texts?.length === 1 && texts[0] === state ? [] : [state]);
  }

  /** Take these findings in place of all others. @param {string} query */
  enter(query) {
    history.pushState(null, "", `${location.pathname}${query && `?${query}`}${location.hash}`);
    this.followAddress();
  }

  /** @param {string | null} name @param {string | null} state */
  aim(name, state = null, replaces = false) {
    [this.target, this.targetState] = [name, state];
    this.writeAddress(replaces);
    this.#emit("target");
  }

  /** @param {string | null} name */
  select(name) {
    this.selected = name;
    this.network.select(name);
    this.#emit("selection");
  }

  /** Select a node, and bring it into view. @param {string | null} name */
  visit(name) {
    this.select(name);
    const card = this.network.card(name);
    if (card) this.network.camera.reveal(card);
    this.network.canvas.focus();
  }

  /** Show these nodes as their titles alone or, if they all are already, in full. @param {string[]} names */
  async collapse(names) {
    const wereAll = names.every((name) => this.collapsed.has(name));
    for (const name of names) this.collapsed[wereAll ? "delete" : "add"](name);
    await this.inTurn(async () => {}); // A load that is under way asked for the old picture.
    await this.load();
  }

  /** The findings are the query, and the target is the fragment: ?smoke=yes#target=lung&state=yes */
  writeAddress(replaces = false) {
    const address = new URL(location.href);
    address.search = toQuery(this.findings);
    const aim = new URLSearchParams(this.target === null ? {} : { target: this.target });
    if (this.targetState !== null) aim.set("state", this.targetState);
    address.hash = aim.toString();
    if (address.href === location.href) return;
    history[replaces ? "replaceState" : "pushState"](null, "", address);
  }

  /** @param {Reply<Replies["address"]>} answer */
  #showAddress(answer) {
    if (answer.problem === undefined) {
      this.findings = new Map(answer.findings);
      this.notice = answer.notice;
      const isSame = answer.target === this.target && answer.state === this.targetState;
      [this.target, this.targetState] = [answer.target, answer.state];
      if (answer.notice) this.writeAddress(true);
      if (!isSame) this.#emit("target");
    }
    this.#refresh();
  }

  #markAsking() {
    this.#round += 1;
    this.network.canvas.ariaBusy = "true";
    this.#askBeliefs(null);
    this.#emit("asking");
  }

  #refresh() {
    this.#askAddress(null);
    this.#markAsking();
    this.#askBeliefs(this.about());
    // A quick answer is painted in one frame with the findings, and a slow one after them.
    clearTimeout(this.#patience);
    this.#patience = setTimeout(() => {
      document.body.classList.add("waiting");
      this.#emit("findings");
    }, 100);
  }

  /** @param {Reply<Readout>} answer */
  #showBeliefs(answer) {
    clearTimeout(this.#patience);
    document.body.classList.remove("waiting");
    this.refusal = answer.problem === undefined ? null : answer;
    if (answer.problem === undefined) this.network.show(answer);
    this.#emit("findings");
    this.#emit("beliefs");
    this.notice = "";
    const round = this.#round;
    // The bars are painted before anything slower is asked for.
    requestAnimationFrame(() =>
      setTimeout(() => {
        if (round !== this.#round) return;
        this.network.canvas.ariaBusy = "false";
        this.network.canvas.dispatchEvent(new Event("redrawn"));
        if (!this.refusal?.isUnreachable) this.#emit("settled");
      }),
    );
  }

  /** @param {Change} change */
  #emit(change) {
    this.#events.dispatchEvent(new Event(change));
  }
}
