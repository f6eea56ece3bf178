// The fields that say which data is analysed, and how it is prepared.

import { cards, columnEntries, isUsable, tick } from "../controls.js";
import { h } from "../dom.js";
import { LITERAL, choice, fold, ticks, typed, words } from "./fields.js";
import { bundleRows, filterRows } from "./rows.js";

const SOURCES = [
  ["variables", "Measurements", "A row for each person and time, or a column for each measure and time."],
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
  ["error", "Refuse them"],
];
const GAP_RULES = [
  ["carry", "Carry the last state on"],
  ["close", "Close the gap"],
  ["drop", "Leave the person out"],
  ["error", "Refuse them"],
];
const EVIDENCE = [
  ["thorough", "Thorough (slower)"],
  ["none", "None (quickest)"],
];

const namesOf = ({ columns }, passes = () => true) => columns.filter(passes).map(({ name }) => name);

/** Cards for `goal` or `source`, which decide what else the form asks. */
export function layoutCards(draft, part, legend, options) {
  return cards(part, legend, options, draft.form[part], ({ target }) => {
    draft.form[part] = target.value;
    draft.keep();
    draft.render();
  });
}

export function variablesFields(draft) {
  const { dataset, form } = draft;
  const chosen = draft.get("data.variables");
  const onchange = ({ target }) => {
    const usual = namesOf(
      dataset,
      ({ type, role }) => role === "answer" && ["number", "ordinal"].includes(type),
    );
    draft.set("data.variables", target.checked ? undefined : usual);
    draft.render();
  };
  const automatic = tick(null, null, !chosen, "Choose the variables for me");
  Object.assign(automatic.firstChild, { id: "automatic", onchange });
  const made = [...form.scales, ...form.repeated].map(({ name }) => name.trim()).filter(Boolean);
  const entries = [...new Set([...made, ...columnEntries(dataset)])];
  return h(
    "div.stack",
    { "data-field": "data.variables" },
    automatic,
    chosen
      ? ticks(draft, "data.variables", "Variables", entries)
      : h("p.hint", "The largest set of rating items; failing that, tick boxes or the numeric answers."),
  );
}

export function timeFields(draft) {
  const { dataset, form } = draft;
  const usual = (wanted) =>
    namesOf(dataset, ({ purpose }) => purpose === wanted).map((name) => `Automatic: ${name}`)[0];
  const column = (part, label) =>
    choice(draft, `data.${part}`, label, namesOf(dataset), { none: usual(part) });
  const mayHoldStates = namesOf(dataset, ({ role }) => role !== "id");
  const holdingStates = {
    long: () => ticks(draft, "data.state", "The column of states, or several for channels", mayHoldStates),
    wide: () =>
      ticks(
        draft,
        "data.sequence_columns",
        "The columns of states. With none ticked, they are found for you",
        mayHoldStates,
      ),
    variables: () =>
      fold(
        draft,
        "",
        "Measurements side by side",
        form.repeated.length,
        h("p.hint", "Columns named like joy_t1 and joy_t2 are matched for you. Match others here."),
        bundleRows(draft, "repeated", "measure", "Its columns, one for each time"),
      ),
  };
  return [
    layoutCards(draft, "source", "What does the data hold?", SOURCES),
    h(
      "div.fields",
      column("id", "Person"),
      form.source !== "wide" && [
        column("time", "Time"),
        words(draft, "data.time_order", "Order of the times", {
          hint: "One on each line, such as Spring and Autumn.",
        }),
      ],
      choice(draft, "data.gaps", "Gaps in a sequence", GAP_RULES, { none: "A state of their own" }),
    ),
    holdingStates[form.source](),
  ];
}

export function filtersFold(draft) {
  const lead = h("p.hint", "Only rows that pass every filter are analysed.");
  return fold(draft, "card", "Filters", draft.form.filters.length, lead, filterRows(draft));
}

export function scalesFold(draft) {
  const isScored = (column) => isUsable(column) && column.type !== "category";
  return fold(
    draft,
    "card",
    "Scales and reversed items",
    draft.form.scales.length || Object.keys(draft.get("data.reverse") ?? []).length,
    h("p.hint", "A scale is the mean of its items, and is clustered in their place."),
    bundleRows(draft, "scales", "scale", "Its items"),
    ticks(draft, "data.reverse", "Items to reverse", columnEntries(draft.dataset, isScored)),
  );
}

export function moreFold(draft, { isMeasured, isOverTime }) {
  const numbers = namesOf(draft.dataset, ({ type }) => type === "number");
  const within = namesOf(draft.dataset, ({ type }) => type === "category").map((by) => [
    { by },
    `Within each ${by}`,
  ]);
  const options = ["data.weight", "data.frequency", "data.standardize", "data.missing", "evidence", "seed"];
  const fields = h(
    "div.fields",
    choice(draft, "data.weight", "Survey weights", numbers, { none: "None" }),
    !isOverTime &&
      choice(draft, "data.frequency", "Counts of identical rows", numbers, {
        none: "None",
        hint: "Unlike weights, they set the sample's size.",
      }),
    isMeasured && [
      choice(draft, "data.standardize", "Standardize", [...SCALINGS, ...within]),
      choice(draft, "data.missing", "Missing answers", MISSING_RULES),
    ],
    choice(draft, "evidence", "Testing of the clusters", EVIDENCE, { none: "Standard" }),
    typed(draft, "seed", "Random seed", { ...LITERAL, none: "0" }),
    typed(draft, "name", "Name of the analysis", { none: "Optional" }),
  );
  return fold(draft, "card", "More options", options.some(draft.get), fields);
}
