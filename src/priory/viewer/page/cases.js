// Findings saved under a name, and those that the model's file holds.

import { byId, control, element, fill, say } from "./dom.js";
import { ask } from "./server.js";

/** @param {import("./app.js").App} app */
export function showCases(app) {
  let title = "";

  /** @param {object} question */
  async function update(question) {
    const answer = await ask("cases", question);
    say("case-problem", answer.problem);
    if (answer.problem !== undefined) return false;
    const rows = answer.cases.map(([name, query]) => {
      const onclick = () => confirm(`Delete the case ${name}?`) && update({ delete: name });
      return element(
        "span",
        { className: "case" },
        element("button", { onclick: () => app.enter(query) }, name),
        element("button", { ariaLabel: `Delete ${name}`, onclick }, "×"),
      );
    });
    const place = answer.file ? `in ${answer.file}` : "until the server stops";
    fill("cases", rows, `None. Cases are kept ${place}.`);
    return true;
  }

  app.on("model", () => {
    byId("stored").hidden = !app.model?.stored;
    if (app.model?.title !== title) update({});
    title = app.model?.title ?? "";
  });
  byId("stored").onclick = () => app.enter(app.model?.stored ?? "");
  byId("save-case").onsubmit = async (event) => {
    event.preventDefault();
    const name = control("case-name");
    if (await update({ ...app.about(), save: name.value })) name.value = "";
  };
}
