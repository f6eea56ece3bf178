// Controls that show an option of the draft, and change it as they are used. An empty one leaves the option out.

import { checklist, field, input, select } from "../controls.js";
import { h } from "../dom.js";
import { lines } from "../format.js";

export const AUTOMATIC = "Automatic";

/** Choices are values or [value, text] pairs. One that is set, but not among them, is offered too. */
export function choice(draft, option, label, choices, { none = AUTOMATIC, hint, then } = {}) {
  const pairs = choices.map((each) => (Array.isArray(each) ? each : [each, each]));
  const coded = (value) => (typeof value === "string" ? value : (JSON.stringify(value) ?? ""));
  const now = draft.get(option);
  if (now !== undefined && !pairs.some(([value]) => coded(value) === coded(now)))
    pairs.push([now, coded(now)]);
  const onchange = ({ target }) => {
    draft.set(option, pairs[target.selectedIndex - 1]?.[0]);
    then?.();
  };
  const shown = [["", none], ...pairs.map(([value, text]) => [coded(value), `${text}`])];
  return field(label, select(option, shown, coded(now), { id: option, onchange }), hint);
}

/** `read` makes the option's value of the text. */
export function typed(
  draft,
  option,
  label,
  { read = (text) => text, show = String, none = AUTOMATIC, hint } = {},
) {
  const oninput = ({ target }) =>
    draft.set(option, target.value.trim() ? read(target.value.trim()) : undefined);
  const now = draft.get(option);
  return field(
    label,
    input(option, now === undefined ? "" : show(now), { id: option, placeholder: none, oninput }),
    hint,
  );
}

/** A number, a list or a table if the text is JSON; else the text, for the server to judge. */
export const LITERAL = {
  read(text) {
    try {
      return JSON.parse(text.replace(/^\./, "0."));
    } catch {
      return text;
    }
  },
  show: (value) => (typeof value === "string" ? value : JSON.stringify(value)),
};

/** One on each line, as they may hold commas. */
export function words(draft, option, label, { none = AUTOMATIC, hint } = {}) {
  const now = draft.get(option) ?? [];
  const oninput = ({ target }) => draft.set(option, lines(target.value));
  const attributes = {
    name: option,
    id: option,
    placeholder: none,
    dir: "auto",
    rows: Math.max(now.length, 2),
    oninput,
  };
  return field(label, h("textarea", attributes, now.join("\n")), hint);
}

export function ticks(draft, option, legend, entries) {
  const now = draft.get(option) ?? [];
  const ticked = Array.isArray(now) ? now : Object.keys(now);
  return checklist(option, legend, entries, ticked, (values) => draft.set(option, values));
}

/** A part that opens. It starts open if it `holds` something, or was left so. */
export function fold(draft, selector, title, holds, ...children) {
  const ontoggle = ({ target }) => {
    draft.form.open = [
      ...draft.form.open.filter((other) => other !== title),
      ...(target.open ? [title] : []),
    ];
    draft.keep();
  };
  const open = Boolean(holds) || draft.form.open.includes(title);
  return h(`details.${selector}`, { open, ontoggle }, h("summary", title), h("div.stack", children));
}
