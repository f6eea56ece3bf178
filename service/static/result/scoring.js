// Places a new respondent, from answers in the original units and words.

import { Problem, get, path, send } from "../api.js";
import { form } from "../attempts.js";
import { button, field, input, select, submit } from "../controls.js";
import { fill, h } from "../dom.js";
import { percent } from "../format.js";

// A control named after a column, such as "append", would hide the form's own method of that name.
const PREFIX = "answer:";

/** Each column that the model reads, with the answers that it knows, if they are few. */
function questions(model) {
  const preparation = (model.states_model ?? model).preparation;
  if (!preparation) return model.layout.columns.map(({ name }) => ({ name, answers: model.states }));
  const items = preparation.variables.flatMap(({ items, categories, codes }) =>
    items.map(({ column }) => ({ name: column.name, answers: (!codes && categories) || column.levels })),
  );
  const groups = preparation.scaling?.groups;
  const all = groups ? [...items, { name: groups.column.name, answers: groups.names }] : items;
  const time = model.layout?.time?.name;
  return [...new Map(all.filter(({ name }) => name !== time).map((item) => [item.name, item])).values()];
}

function answerFields(model, legend) {
  const control = ({ name, answers }) =>
    answers ? select(PREFIX + name, [["", "No answer"], ...answers]) : input(PREFIX + name, "");
  const fields = questions(model).map((question) => field(question.name, control(question)));
  return h("fieldset", legend && h("legend", legend), h("div.fields.questions", fields));
}

function answersIn(fieldset) {
  return Object.fromEntries(
    [...fieldset.elements]
      .filter(({ value }) => value.trim())
      .map(({ name, value }) => [name.slice(PREFIX.length), value]),
  );
}

function meter(share, colour) {
  const bar = h("span", { style: { width: `${100 * share}%`, background: colour } });
  return h("span.share", h("span.meter", bar), h("span.number", percent(share)));
}

function outcome(assignments, colours) {
  const last = assignments.at(-1);
  const chances = Object.entries(colours.states).filter(([label]) =>
    Object.hasOwn(last.probabilities, label),
  );
  const chance = ([label, colour]) =>
    h("div.chance", h("span", label), meter(last.probabilities[label], colour));
  const odds =
    last.accuracy != null
      ? ` At this length, such guesses were right ${percent(last.accuracy)} of the time.`
      : "";
  const states = assignments.map(({ state }) => state).filter(Boolean);
  return h(
    "div.finding",
    states.length > 0 && h("h3", states.join(" → ")),
    states.length === 1 && chances.map(chance),
    last.far && h("p", "These answers are unusual: farther from their state than 99% of the data."),
    last.missing.length > 0 && h("p.hint", `Scored without ${last.missing.join(", ")}.`),
    last.trajectory && h("h3", `On the path of ${last.trajectory}`),
    last.trajectory &&
      !last.finished &&
      h("p.hint", `An early guess, as the sequence is not complete.${odds}`),
  );
}

export async function scoringPanel({ result, stages, outline: { colours } }) {
  const { model_id, times } = result[stages.at(-1)];
  const model = await get(path`models/${model_id}`);
  const time = model.layout?.time?.name;
  const occasions = h("div.stack");
  const answer = h("div", { role: "status" });
  const addOccasion = () => {
    const n = occasions.children.length;
    occasions.append(answerFields(model, time && `${time}: ${times[n]}`));
    if (n > 0) occasions.lastChild.elements[0].focus();
    more.hidden = !time || n + 1 === times.length;
  };
  const more = button("Add the next time", addOccasion);
  const score = async () => {
    fill(answer);
    const key = (n) => time && { [model.layout.id]: "new", [time]: times[n] };
    const rows = [...occasions.children].map((fieldset, n) => ({ ...answersIn(fieldset), ...key(n) }));
    const { assignments } = await send("POST", path`models/${model_id}/assign`, { json: { rows } });
    const detail = assignments.find(({ error }) => error)?.error;
    if (detail) {
      const cause = !time && questions(model).find(({ name }) => detail.includes(`'${name}'`));
      throw new Problem({ detail, field: PREFIX + cause?.name });
    }
    fill(answer, outcome(assignments, colours));
  };
  addOccasion();
  const lead = h("p.hint", "Enter the answers as they would appear in your file. Nothing is stored.");
  return form(
    "card.stack",
    score,
    h("div", h("h2", "Score a new respondent"), lead),
    occasions,
    h("div.row", submit("Score"), more),
    answer,
  );
}
