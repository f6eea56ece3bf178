// Shows what can be copied, such as a new key.

import { send } from "../api.js";
import { button, field, input } from "../controls.js";
import { fill, h } from "../dom.js";

export function copyable(label, text, hint) {
  const box = input(null, text, { readonly: true, dir: "ltr", onfocus: () => box.select() });
  const copy = async () => {
    await navigator.clipboard.writeText(text);
    fill(copier, "Copied");
  };
  // A page that is served without TLS has no clipboard.
  const copier = navigator.clipboard && button("Copy", copy);
  return h("div.copyable", field(label, box, hint), copier);
}

export async function newKey(json) {
  const { secret } = await send("POST", "keys", { json });
  return copyable("The new key", secret, "Copy it now: it cannot be shown again.");
}
