// The clusters with their sizes, and their names to edit.

import { path, send } from "../api.js";
import { form } from "../attempts.js";
import { input, submit } from "../controls.js";
import { h, table } from "../dom.js";
import { cell, swatch } from "./tables.js";

export function clustersForm({ job, result }, { stage, columns, rows }, renamed) {
  const { labels } = result[stage];
  const rename = async (values) => {
    await send("PATCH", path`jobs/${job.id}/labels`, { json: { [stage]: values.getAll("label") } });
    await renamed(stage);
  };
  const editable = ({ text, colour }, n) => {
    const name = input("label", text, { "aria-label": `Name of ${text}`, maxlength: 120 });
    return h("td", h("div.named", { "data-field": `${stage}.${n}` }, swatch(colour), name));
  };
  // A last row for the noise has no name to edit.
  const line = ({ cells }, n) =>
    h(
      "tr",
      cells.map((value, place) => (place === 0 && n < labels.length ? editable(value, n) : cell("td", value, place))),
    );
  const heads = columns.map((head, place) => cell("th", head, place));
  return form(
    "card.stack",
    rename,
    table(heads, rows.map(line), "clusters"),
    h(
      "div.row",
      submit("Save the names", ""),
      h("span.hint", "They carry over to every chart, table and download."),
    ),
  );
}
