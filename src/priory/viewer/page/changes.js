// Sending changes to the server, one at a time and in the order made.

import { say } from "./dom.js";
import { ask } from "./server.js";

export class Changes {
  /** @param {import("./app.js").App} app */
  constructor(app) {
    this.app = app;
  }

  /**
   * Make an edit. It is worded when its turn comes, since an earlier one may rename its node.
   * @param {() => object} edit
   * @param {(added: string | null) => void} [made] Called before the new version is shown.
   */
  edit(edit, made) {
    return this.send("edit", edit, (model) => made?.(model.added));
  }

  /** As `edit`, with any refusal shown over the picture. @param {object} edit @param {(added: string | null) => void} [made] */
  async editOnCanvas(edit, made) {
    const refusal = await this.edit(() => edit, made);
    say("edit-problem", refusal?.problem);
    return refusal;
  }

  /**
   * @template {"edit" | "undo" | "redo" | "save" | "revert"} Topic
   * @param {Topic} topic
   * @param {() => object} [question]
   * @param {(model: Replies[Topic]) => void} [made]
   * @returns {Promise<Refusal | null>}
   */
  send(topic, question = () => ({}), made = undefined) {
    const { app } = this;
    return app.inTurn(async () => {
      const reply = await ask(topic, { ...question(), ...app.picture });
      if (reply.problem !== undefined) return /** @type {Refusal} */ (reply);
      const model = /** @type {Replies[Topic]} */ (reply);
      say("edit-problem");
      made?.(model);
      app.adopt(model);
      return null;
    });
  }
}
