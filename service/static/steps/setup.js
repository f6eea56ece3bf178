// Step 3: choose the analysis, or leave it automatic.

import { get, path, send } from "../api.js";
import { form } from "../attempts.js";
import { cards, checklist, field, input, select, submit, tick } from "../controls.js";
import { h, heading } from "../dom.js";
import { go } from "../places.js";
import { methodFields } from "./methods.js";
import { specFrom } from "./spec.js";

const AUTOMATIC = ["", "Automatic"];
const GOALS = [
  ["states", "Groups of similar rows", "Segments, profiles or classes. We call them states."],
  ["trajectories", "Paths over time", "Groups of people whose states change alike."],
];
const SOURCES = [
  ["variables", "Measurements", "A row for each person and time. The states are found first."],
  ["long", "A column of states", "A row for each person and time, with the state already known."],
  ["wide", "A column for each time", "A row for each person, with the states side by side."],
];
const SCALINGS = [
  ["global", "Over all rows"],
  ["time", "Within each time"],
  ["range", "To a range of 0 to 1"],
  ["person", "Within each row"],
  ["none", "Not at all"],
];
const MISSING_RULES = [
  ["available", "Use what was answered"],
  ["drop", "Leave the row out"],
  ["median", "Fill with the median"],
];
const GAP_RULES = [
  ["carry", "Carry the last state on"],
  ["close", "Close the gap"],
  ["drop", "Leave the person out"],
];
const EVIDENCE = [
  ["standard", "Standard"],
  ["thorough", "Thorough (slower)"],
  ["none", "None (quickest)"],
];

/** The spec that the form starts from: that of an earlier job, or of an example. */
async function startingSpec({ like, example }) {
  if (like) {
    const { spec } = await get(path`jobs/${like}`);
    // What the server filled in for one method may not suit the next.
    const data = { ...spec.data, missing: null, standardize: null };
    if (spec.data?.missing === "median") data.missing = "median";
    if (!["global", "none"].includes(spec.data?.standardize)) data.standardize = spec.data?.standardize;
    return spec.job_id ? startingSpec({ like: spec.job_id }) : { ...spec, data };
  }
  const examples = example ? (await get("examples")).items : [];
  return examples.find(({ name }) => name === example)?.spec ?? {};
}

function variablesFields(columns, data) {
  const usable = columns.filter(
    ({ type, role }) => role !== "id" && ["number", "ordinal", "category"].includes(type),
  );
  const usual = usable
    .filter(({ type, role }) => role === "answer" && type !== "category")
    .map(({ name }) => name);
  const names = usable.map(({ name }) => name);
  const boxes = checklist("data.variables", "Variables", names, (name) =>
    (data.variables ?? usual).includes(name),
  );
  return h(
    "div.stack",
    { "data-field": "data.variables" },
    tick(
      "automatic",
      "yes",
      !data.variables,
      "Choose the variables for me: every number or scale that is an answer",
    ),
    h("div", { "data-when": "chosen" }, boxes),
  );
}

function timeFields(columns, data) {
  const names = columns.map(({ name }) => name);
  const answers = columns.filter(({ role }) => role === "answer").map(({ name }) => name);
  const usual = (wanted) => columns.find(({ purpose }) => purpose === wanted)?.name;
  const column = (name, chosen, none = "Choose…") => select(name, [["", none], ...names], chosen);
  const when = (condition, element) => (element.setAttribute("data-when", condition), element);
  const [first, last] = [0, -1].map((end) => (data.sequence_columns ?? answers).at(end));
  const order = input("data.time_order", data.time_order?.join(", "), { placeholder: "Automatic" });
  return h(
    "div.fields",
    { "data-field": "data.sequence_columns" },
    field("Person", column("data.id", data.id ?? usual("id"), "Automatic")),
    when("variables long", field("Time", column("data.time", data.time ?? usual("time")))),
    when("long", field("State", column("data.state", data.state))),
    when("variables long", field("Order of the times", order, "Such as Spring, Autumn")),
    when("wide", field("First time", select("first", names, first))),
    when("wide", field("Last time", select("last", names, last))),
  );
}

function moreFields(columns, spec, data) {
  const numbers = columns.filter(({ type }) => type === "number").map(({ name }) => name);
  const gaps = select("data.gaps", [["", "A state of their own"], ...GAP_RULES], data.gaps);
  return h(
    "div.fields",
    field("Survey weights", select("data.weight", [["", "None"], ...numbers], data.weight)),
    h(
      "div",
      { "data-when": "states variables" },
      field("Standardize", select("data.standardize", [AUTOMATIC, ...SCALINGS], data.standardize)),
    ),
    h(
      "div",
      { "data-when": "states variables" },
      field("Missing answers", select("data.missing", [AUTOMATIC, ...MISSING_RULES], data.missing)),
    ),
    h("div", { "data-when": "trajectories" }, field("Gaps in a sequence", gaps)),
    field("Testing of the clusters", select("evidence", EVIDENCE, spec.evidence)),
    field("Random seed", input("seed", spec.seed || "", { placeholder: "0", inputmode: "numeric" })),
  );
}

/** Shows each part whose `data-when` names something that holds. */
function showWhatApplies(element) {
  const { goal, source, automatic } = element.elements;
  const holds = [goal.value, goal.value === "trajectories" && source.value, !automatic.checked && "chosen"];
  for (const part of element.querySelectorAll("[data-when]")) {
    part.hidden = !part.dataset.when.split(" ").some((condition) => holds.includes(condition));
  }
  for (const control of element.querySelectorAll("input, select"))
    control.disabled = !!control.closest("[hidden]");
}

export async function setupScreen(dataset, place) {
  const [spec, catalogue] = await Promise.all([startingSpec(place), get("methods")]);
  const { columns } = dataset;
  const data = spec.data ?? {};
  const goal = spec.kind === "trajectories" || spec.trajectories ? "trajectories" : "states";
  const source = data.sequence_columns ? "wide" : data.state ? "long" : "variables";
  const run = async (values, pressed) => {
    const json = specFrom(values, dataset, catalogue, pressed?.value === "compare");
    go({ job: (await send("POST", "jobs", { json })).id });
  };
  const card = (when, ...children) => h("section.card.stack", { "data-when": when }, children);
  const element = form(
    "stack",
    run,
    card(null, cards("goal", "What are you looking for?", GOALS, goal)),
    card(
      "trajectories",
      cards("source", "What does the data hold?", SOURCES, source),
      timeFields(columns, data),
    ),
    card(
      "states variables",
      h("h2", "States"),
      variablesFields(columns, data),
      methodFields("states", catalogue, spec),
    ),
    card("trajectories", h("h2", "Trajectories"), methodFields("trajectories", catalogue, spec)),
    h("details.card", h("summary", "More options"), moreFields(columns, spec, data)),
    h(
      "div.actions",
      submit("Run the analysis"),
      submit("Compare candidates first", "", { value: "compare" }),
    ),
  );
  element.addEventListener("change", () => showWhatApplies(element));
  showWhatApplies(element);
  return h(
    "div",
    heading(
      "Choose the analysis",
      "What you leave automatic is decided for you, and listed with the result.",
    ),
    element,
  );
}
