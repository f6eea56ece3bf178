// Asks for the API key.

import { Problem, get, key } from "../api.js";
import { form } from "../attempts.js";
import { field, input, submit } from "../controls.js";
import { h, heading } from "../dom.js";
import { address, here, note, reload } from "../places.js";

const REFUSALS = {
  401: "The server did not accept that key. It may be mistyped, or have been revoked.",
  403: "That is a publishable key, which only serves a web page. The console needs a full or a read-only one.",
};

/** What the server knows of a key: by default, of the one in use. */
export async function ownKey(secret = key.get()) {
  if (!/^[!-~]+$/.test(secret)) {
    throw new Problem({ status: 401, detail: "Paste the whole key. It has no spaces or accents." });
  }
  try {
    return await get("key", { secret });
  } catch (problem) {
    throw new Problem({ status: problem.status, detail: REFUSALS[problem.status] ?? problem.message });
  }
}

export function keyScreen(refusal) {
  const keep = async (values) => {
    const typed = values.get("key").trim();
    await ownKey(typed).catch(({ message }) =>
      Promise.reject(new Problem({ field: "key", detail: message })),
    );
    key.set(typed);
    note({ ask: null });
    reload();
  };
  const hint = "The server prints a link that holds it on first starting. It stays in this browser tab.";
  const back = key.get() && !refusal && h("a.button", { href: address({ ...here(), ask: null }) }, "Cancel");
  return h(
    "div.narrow",
    heading("Enter your API key"),
    form(
      "card.stack",
      keep,
      field("API key", input("key", "", { type: "password" }), hint),
      refusal && h("p.error", { role: "alert" }, refusal.message),
      h("div.row", submit("Continue"), back),
    ),
  );
}
