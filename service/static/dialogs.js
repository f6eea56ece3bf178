// Questions that must be answered before anything else.

import { form } from "./attempts.js";
import { button, field, input, submit } from "./controls.js";
import { h } from "./dom.js";

function ask(title, content, proceed, work) {
  const answered = async (values) => {
    await work(values);
    dialog.close();
  };
  const cancel = button("Cancel", () => dialog.close(), "", { autofocus: proceed.matches(".danger") });
  const dialog = h(
    "dialog.card",
    { "aria-labelledby": "dialog-title", onclose: () => dialog.remove() },
    form("stack", answered, h("h2", { id: "dialog-title" }, title), content, h("div.row", proceed, cancel)),
  );
  document.getElementById("screen").append(dialog);
  dialog.showModal();
}

/** `work` is given the new name, or null for none. */
export function askName(title, name, work) {
  const content = field("Name", input("name", name, { maxlength: 200 }));
  ask(title, content, submit("Save"), (values) => work(values.get("name").trim() || null));
}

/** For what cannot be undone. */
export function confirm(title, consequence, verb, work) {
  ask(title, h("p", consequence, " This cannot be undone."), submit(verb, "primary.danger"), work);
}
