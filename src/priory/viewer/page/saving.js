// Saving, and the questions that it may have to ask first.

import { byId, control, dialog, element, say } from "./dom.js";

/**
 * @param {import("./app.js").App} app
 * @param {import("./changes.js").Changes} changes
 * @returns A function that saves.
 */
export function enableSaving(app, changes) {
  const box = dialog("saving");

  /** @param {Refusal} refusal */
  function offer({ problem, losses = [], hasChangedOnDisk }) {
    byId("menu").hidePopover();
    say("saving-reason", problem);
    say("saving-problem");
    byId("losses").replaceChildren(...losses.map((loss) => element("li", {}, loss)));
    byId("save-anyway").hidden = !losses.length;
    byId("take-disk").hidden = !hasChangedOnDisk;
    control("file-name").value = `${app.model?.title.split(".")[0]}-edited.toml`;
    if (!box.open) box.showModal();
  }

  async function save(question = {}) {
    // Leaving a field sends what was typed in it.
    const field = document.activeElement;
    if (field instanceof HTMLElement) {
      field.blur();
      field.focus();
    }
    const refusal = await changes.send("save", () => question);
    if (!refusal) {
      box.close();
      const isLeft = !byId("grid-refusal").hidden && app.selected !== null;
      if (isLeft) say("edit-problem", "Saved, but without the cells that are refused below.");
    } else if ("name" in question) say("saving-problem", refusal.problem);
    else offer(refusal);
  }

  async function revert() {
    byId("menu").hidePopover();
    box.close();
    say("edit-problem", (await changes.send("revert"))?.problem);
  }

  byId("save").onclick = () => save();
  byId("save-anyway").onclick = () => save({ drops: true });
  byId("save-as").onclick = () => offer({ problem: "Its name's ending chooses the format." });
  byId("take-disk").onclick = byId("revert").onclick = revert;
  byId("save-new").onsubmit = (event) => {
    event.preventDefault();
    save({ name: control("file-name").value });
  };
  return () => save();
}
