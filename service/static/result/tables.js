// The outline's tables. A row that is a candidate can be run in full.

import { path, send } from "../api.js";
import { attempt } from "../attempts.js";
import { button, tick } from "../controls.js";
import { fill, h, own, table } from "../dom.js";
import { go } from "../places.js";
import { plain } from "../wording.js";

const MAX_UNFOLDED = 12;

export const swatch = (colour) => h("span.swatch", { style: { background: colour } });

/** `head` is shown beside the value where a narrow screen makes a card of the row. */
export function cell(tag, { text, aside, colour, is_prose, tone }, place, head) {
  const style = is_prose || place === 0 || (colour && tag === "td") ? "words" : "number";
  const content = [
    colour && swatch(colour),
    colour ? own(text) : text,
    aside && [" ", h("span.hint", aside)],
  ];
  return h(`${tag}.${style}.${tone ?? ""}`, { "data-head": head }, content);
}

function fitButton(job, stage, candidate) {
  const place = h("td.number.action");
  const fit = async () => {
    const started = await send("POST", path`jobs/${job.id}/candidates/${candidate}/fit`, {
      query: { stage },
    });
    go({ job: started.id });
  };
  const label = { "aria-label": `Fit ${candidate}` };
  return fill(place, candidate && button("Fit", () => attempt(place, fit), "small", label));
}

export function tableCard(job, { title, columns, rows, note, stage }) {
  const canFit = rows.some(({ candidate }) => candidate);
  const heads = () => [
    ...columns.map((head, place) => cell("th", head, place)),
    ...(canFit ? [h("th.action", h("span.unseen", "Action"))] : []),
  ];
  const line = ({ cells, mood, candidate }) =>
    h(
      `tr.${mood ?? ""}`,
      // The reason for passing over a candidate may name an option.
      cells.map((value, place) =>
        cell("td", mood === "passed" ? { ...value, text: plain(value.text) } : value, place),
      ),
      canFit && fitButton(job, stage, candidate),
    );
  const chosen = rows.filter(({ mood, candidate }) => mood === "chosen" && candidate);
  const isFolded = rows.length > MAX_UNFOLDED && chosen.length > 0;
  const body = h("div");
  const show = (all) => fill(body, table(heads(), (all ? rows : chosen).map(line)));
  return h(
    "section.card.stack",
    { onchange: ({ target }) => show(target.checked) },
    title &&
      h("div.row.apart", h("h2", title), isFolded && tick("all", "yes", false, `Show all ${rows.length}`)),
    show(!isFolded),
    note && h("p.hint", note),
  );
}
