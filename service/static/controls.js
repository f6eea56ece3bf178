// Form controls. Each field is named by its path in the request, which is how an error finds its place.

import { h } from "./dom.js";
import { itemName } from "./format.js";

let nextId = 0;

export function field(label, control, hint) {
  control.id ||= `control-${nextId++}`;
  if (hint) control.setAttribute("aria-describedby", `${control.id}-hint`);
  return h(
    "div.field",
    { "data-field": control.name },
    h("label", { for: control.id }, label),
    control,
    hint && h("p.hint", { id: `${control.id}-hint` }, hint),
  );
}

export function input(name, value, attributes) {
  return h("input", { type: "text", name, value, autocomplete: "off", dir: "auto", ...attributes });
}

/** Options are values, or [value, text] pairs. */
export function select(name, options, chosen, attributes) {
  const pairs = options.map((option) => (Array.isArray(option) ? option : [option, option]));
  const entries = pairs.map(([value, text]) => h("option", { value, selected: value === chosen }, text));
  return h("select", { name, ...attributes }, entries);
}

export function tick(name, value, checked, label = value) {
  return h("label.tick", h("input", { type: "checkbox", name, value, checked }), h("bdi", label));
}

/**
 * A box of checkboxes, with buttons for all and for none. Entries are values, or {name, title, values} for those that
 * can be ticked together. `onchange` is given the values that are ticked.
 */
export function checklist(name, legend, entries, ticked = [], onchange = () => {}) {
  const boxesIn = (part) => [...part.querySelectorAll("input[name]")];
  const showGroups = () => {
    for (const group of ticks.querySelectorAll(".group")) {
      const [whole, boxes] = [group.querySelector("input"), boxesIn(group)];
      whole.checked = boxes.every(({ checked }) => checked);
      whole.indeterminate = !whole.checked && boxes.some(({ checked }) => checked);
    }
  };
  const changed = () => {
    showGroups();
    onchange(boxesIn(ticks).flatMap(({ checked, value }) => (checked ? [value] : [])));
  };
  const setAll = (part, checked) => {
    for (const box of boxesIn(part)) box.checked = checked;
    changed();
  };
  const one = (value, label) => tick(name, value, ticked.includes(value), label);
  const entry = (item) =>
    item.values instanceof Array
      ? h(
          "div.group",
          tick(null, null, false, item.title),
          item.values.map((value) => one(value, itemName(value, item.name))),
        )
      : one(item);
  const ontick = ({ target }) => (target.name ? changed() : setAll(target.closest(".group"), target.checked));
  const ticks = h("div.ticks", { onchange: ontick }, entries.map(entry));
  showGroups();
  const all = (text, checked) => button(text, () => setAll(ticks, checked), "link");
  return h(
    "fieldset.checklist",
    { "data-field": name },
    h("legend", legend),
    ticks,
    h("div.row", all("All", true), all("None", false)),
  );
}

/** A checklist's entries for a dataset's columns that pass the test, with each question's together. */
export function columnEntries({ columns, questions }, passes = isUsable) {
  const names = columns.filter(passes).map(({ name }) => name);
  const entries = names.map((name) => questions.find(({ columns }) => columns.includes(name)) ?? name);
  const grouped = ({ name, label, columns }) => ({
    name,
    title: label ?? name,
    values: columns.filter((column) => names.includes(column)),
  });
  return [...new Set(entries)].map((entry) => (entry.columns ? grouped(entry) : entry));
}

export const isUsable = ({ type, role }) => role !== "id" && ["number", "ordinal", "category"].includes(type);

/** Radio buttons as cards. Options are [value, title, explanation]. */
export function cards(name, legend, options, chosen, onchange) {
  const card = ([value, title, explanation]) =>
    h(
      "label.choice",
      h("input", { type: "radio", name, value, id: `${name}-${value}`, checked: value === chosen, onchange }),
      h("span", h("strong", title), h("span.hint", explanation)),
    );
  return h("fieldset", h("legend", legend), h("div.choices", options.map(card)));
}

export function button(text, onclick, style = "", attributes = {}) {
  return h(`button.${style}`, { type: "button", onclick, ...attributes }, text);
}

export function submit(text, style = "primary", attributes = {}) {
  return h(`button.${style}`, { type: "submit", ...attributes }, text);
}
