// Places a new respondent, from answers in the original units and words.

import { Problem, get, path, send } from "../api.js";
import { form } from "../attempts.js";
import { button, checklist, field, input, select, submit } from "../controls.js";
import { fill, h, own } from "../dom.js";
import { percent } from "../format.js";
import { questionsOf } from "./questions.js";

// A control named after a column, such as "append", would hide the form's own method of that name.
const PREFIX = "answer:";

function answerFields(questions, wording, legend) {
  const control = ({ name, answers, choices, isRanked }) => {
    if (choices && !isRanked) return h("div.whole", checklist(PREFIX + name, name, choices));
    const box = answers ? select(PREFIX + name, [["", "No answer"], ...answers]) : input(PREFIX + name, "");
    return field(name, box, choices ? `In order, with semicolons: ${choices.join("; ")}` : wording.get(name));
  };
  return h("fieldset", legend && h("legend", legend), h("div.fields.questions", questions.map(control)));
}

function answersIn(fieldset) {
  const answers = new Map();
  for (const { name, value, type, checked } of fieldset.querySelectorAll("input, select")) {
    const column = name.slice(PREFIX.length);
    if (type !== "checkbox" && value.trim()) answers.set(column, value);
    else if (checked) answers.set(column, [...(answers.get(column) ?? []), value]);
  }
  return Object.fromEntries(answers);
}

function meters(probabilities = {}, colours = {}) {
  const meter = ([label, share]) => {
    const bar = h("span", { style: { width: `${100 * share}%`, background: colours[label] } });
    return h(
      "div.chance",
      own(label),
      h("span.share", h("span.meter", bar), h("span.number", percent(share))),
    );
  };
  return Object.entries(probabilities).map(meter);
}

function outcome(assignments, colours) {
  const last = assignments.at(-1);
  const odds =
    last.accuracy != null
      ? ` At this length, such guesses were right ${percent(last.accuracy)} of the time.`
      : "";
  const states = assignments.map(({ state }) => state).filter(Boolean);
  const names = (all, between) => all.map((name, n) => [n > 0 && between, own(name)]);
  return h(
    "div.finding",
    states.length > 0 && h("h3", names(states, " → ")),
    states.length === 1 && meters(last.probabilities, colours.states),
    last.far && h("p", "These answers are unusual: farther from their state than 99% of the data."),
    last.missing.length > 0 && h("p.hint", "Scored without ", names(last.missing, ", "), "."),
    last.next_question && h("p", "The most telling question to ask next is ", own(last.next_question), "."),
    last.trajectory && h("h3", "On the path of ", own(last.trajectory)),
    meters(last.trajectory_probabilities, colours.trajectories),
    last.finished === false && h("p.hint", `An early guess, as the sequence is not complete.${odds}`),
  );
}

export async function scoringPanel({ modelId, result, outline: { colours } }) {
  const model = await get(path`models/${modelId}`);
  const questions = questionsOf(model);
  const wording = new Map(Object.entries(result.wording ?? {}));
  const { time: { name: time } = {}, times = [], id } = model.layout?.time ? model.layout : {};
  // Where people have times of their own, each occasion asks for its time.
  const asked = time && !times.length ? [{ name: time }, ...questions] : questions;
  const occasions = h("div.stack");
  const answer = h("div", { role: "status" });
  let edition = 0;
  const clear = () => {
    fill(answer);
    return ++edition;
  };
  const addOccasion = () => {
    const n = occasions.children.length;
    occasions.append(
      answerFields(
        asked,
        wording,
        time && (times.length ? [own(time), ": ", own(times[n])] : `Occasion ${n + 1}`),
      ),
    );
    if (n > 0) occasions.lastChild.querySelector("input, select").focus();
    more.hidden = !time || n + 1 === times.length;
    clear();
  };
  const more = button("Add the next time", addOccasion);
  const score = async () => {
    const scored = clear();
    const key = (n) => time && { [id]: "new", [time]: times[n] };
    const rows = [...occasions.children].map((fieldset, n) => ({ ...key(n), ...answersIn(fieldset) }));
    const query = { next_question: Boolean(model.answers) && !model.layout };
    const { assignments } = await send("POST", path`models/${modelId}/assign`, { json: { rows }, query });
    if (scored !== edition) return;
    const detail = assignments.find(({ error }) => error)?.error;
    if (detail) {
      const cause = !time && questions.find(({ name }) => detail.includes(`'${name}'`));
      throw new Problem({ detail, field: PREFIX + cause?.name });
    }
    fill(answer, outcome(assignments, colours));
  };
  addOccasion();
  occasions.addEventListener("input", clear);
  occasions.addEventListener("click", ({ target }) => target.matches("button") && clear());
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
