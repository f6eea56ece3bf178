// Tabs that follow the arrow keys. A panel is built when it is first shown, and the address keeps the choice.

import { attempt } from "./attempts.js";
import { button } from "./controls.js";
import { fill, h } from "./dom.js";
import { here, note } from "./places.js";

/** Entries are [title, a function that gives the content, or a promise of it]. */
export function tabs(entries) {
  const panels = entries.map((_, n) => h("div.stack", { role: "tabpanel", "aria-labelledby": `tab-${n}` }));
  const buttons = entries.map(([title], n) =>
    button(title, () => choose(n), "tab", { role: "tab", id: `tab-${n}` }),
  );

  function open(chosen) {
    buttons.forEach((tab, n) => {
      tab.setAttribute("aria-selected", n === chosen);
      tab.tabIndex = n === chosen ? 0 : -1;
      panels[n].hidden = n !== chosen;
    });
    const panel = panels[chosen];
    if (!panel.querySelector(":scope > :not(.error)"))
      attempt(panel, async () => fill(panel, await entries[chosen][1]()));
  }

  function choose(chosen) {
    note({ tab: entries[chosen][0] });
    open(chosen);
  }

  function onkeydown(event) {
    const now = buttons.indexOf(event.target);
    const target = { ArrowLeft: now - 1, ArrowRight: now + 1, Home: 0, End: -1 }[event.key];
    if (target === undefined) return;
    event.preventDefault();
    const chosen = (target + buttons.length) % buttons.length;
    buttons[chosen].focus();
    choose(chosen);
  }

  open(
    Math.max(
      entries.findIndex(([title]) => title === here().tab),
      0,
    ),
  );
  return h("div", h("div.tabs", { role: "tablist", onkeydown }, buttons), panels);
}
