// The clusters with their sizes, and their names to edit.

import { path, send } from "../api.js";
import { form } from "../attempts.js";
import { button, field, input, submit } from "../controls.js";
import { h, table } from "../dom.js";
import { cell, swatch } from "./tables.js";

function namesForm(job, stage, renamed, content, ...more) {
  const rename = async (values) => {
    await send("PATCH", path`jobs/${job.id}/labels`, { json: { [stage]: values.getAll("label") } });
    await renamed();
  };
  const hint = h("span.hint", "They carry over to every chart, table and download.");
  return form("card.stack", rename, content, h("div.row", submit("Save the names", ""), more, hint));
}

export function clustersForm({ job, result }, { stage, columns, rows, note }, renamed) {
  const { labels, suggested_labels: suggested } = result[stage];
  const boxes = labels.map((label) =>
    input("label", label, { "aria-label": `Name of ${label}`, maxlength: 120 }),
  );
  const editable = ({ colour }, n) =>
    h("td", h("div.named", { "data-field": `${stage}.${n}` }, swatch(colour), boxes[n]));
  // A last row for the noise has no name to edit.
  const line = ({ cells }, n) =>
    h(
      "tr",
      cells.map((value, place) =>
        place === 0 && n < labels.length ? editable(value, n) : cell("td", value, place, columns[place].text),
      ),
    );
  const heads = columns.map((head, place) => cell("th", head, place));
  const suggest = () => boxes.forEach((box, n) => (box.value = suggested[n]));
  const content = [table(heads, rows.map(line), "clusters"), note && h("p.hint", note)];
  return namesForm(job, stage, renamed, content, suggested && button("Suggest names", suggest));
}

/** For states that came with the data, often as codes. */
export function givenStatesForm({ job, result }, renamed) {
  const { states, given_states, gap_state } = result.trajectories;
  const named = (state, n) =>
    state !== gap_state && field(given_states?.[n] ?? state, input("label", state, { maxlength: 120 }));
  const form = namesForm(job, "states", renamed, h("div.fields", states.map(named)));
  form.classList.remove("card");
  return h("details.card", h("summary", "Name the states"), form);
}
