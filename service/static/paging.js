// One of the API's lists, a page at a time.

import { get } from "./api.js";
import { attempt } from "./attempts.js";
import { button, input } from "./controls.js";
import { fill, h } from "./dom.js";

const PAGE = 10;
const TYPING_MS = 200;

/** `entry` makes an item's element, or a promise of it. With `search`, a label, the list can be searched. */
export async function pagedList(where, { query, entry, empty, search }) {
  const items = h("ul.entries");
  const status = h("p.hint", { role: "status" });
  const more = button("Show more", () => attempt(foot, () => load(cursor)));
  const foot = h("div", more);
  let cursor, timer, latest;

  async function load(from) {
    const asked = (latest = { ...query, search: box?.value.trim(), cursor: from, limit: PAGE });
    const page = await get(where, { query: asked });
    const entries = await Promise.all(page.items.map(entry));
    if (asked !== latest) return; // the user has typed on
    fill(items, from ? [...items.children] : [], entries);
    fill(status, !items.children.length && (asked.search ? "Nothing matches that search." : empty));
    more.hidden = !(cursor = page.next_cursor);
  }

  // Each search gets a place of its own, as a busy one would drop it.
  const trouble = h("div");
  const searched = () => attempt(fill(trouble, h("div")).firstChild, load);
  const oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(searched, TYPING_MS);
  };
  const box =
    search && input(null, "", { type: "search", "aria-label": search, placeholder: search, oninput });
  await load();
  return h("div.paged", box, trouble, status, items, foot);
}
