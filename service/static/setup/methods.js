// The fields that choose a method and its options, built from the server's catalogue.

import { columnEntries } from "../controls.js";
import { h } from "../dom.js";
import { capitalised, worded } from "../format.js";
import { plain } from "../wording.js";
import { AUTOMATIC, LITERAL, choice, fold, ticks, typed, words } from "./fields.js";

const OF_EVERY_METHOD = ["k", "labels"];
const YES_OR_NO = [
  [true, "Yes"],
  [false, "No"],
];

/** The control that suits an option's JSON Schema. */
function optionField(draft, option, schema) {
  const [label, hint] = [worded(option.split(".")[1]), plain(schema.description)];
  const forms = (schema.anyOf ?? [schema]).filter(({ type }) => type !== "null");
  const none = [null, undefined, "auto"].includes(schema.default) ? AUTOMATIC : `Default: ${schema.default}`;
  const { type, items, minimum, maximum } = forms[0];
  if (forms.every((form) => form.enum)) {
    const values = forms.flatMap((form) => form.enum).filter((value) => value !== "auto");
    return choice(
      draft,
      option,
      label,
      values.map((value) => [value, `${value}`.replaceAll("_", " ")]),
      { none, hint },
    );
  }
  if (type === "boolean")
    return choice(draft, option, label, YES_OR_NO, {
      none: schema.default === false ? "Default: no" : AUTOMATIC,
      hint,
    });
  if (type === "integer" && maximum - minimum < 5) {
    return choice(
      draft,
      option,
      label,
      Array.from({ length: maximum - minimum + 1 }, (_, n) => minimum + n),
      { none, hint },
    );
  }
  if (items?.type === "string") {
    return h("div.whole.last", ticks(draft, option, label, columnEntries(draft.dataset)), h("p.hint", hint));
  }
  if (items?.anyOf) return words(draft, option, label, { none: "One on each line", hint });
  // The hint shows such words with spaces.
  const known = forms.flatMap((form) => form.enum ?? []);
  const read = (text) => known.find((word) => word === text.replaceAll(" ", "_")) ?? LITERAL.read(text);
  return typed(draft, option, label, { ...LITERAL, read, none, hint });
}

/** The options that count under this method and distance, with their schemas. */
function ownOptions(draft, stage, entry, distances) {
  const distance = distances.find(({ name, option }) => name === draft.get(`${stage}.${option}`));
  const isIdle = (name) =>
    entry.distances.length > 0 &&
    distances.some(({ settings }) => settings.includes(name)) &&
    !distance?.settings.includes(name);
  return Object.entries(entry.options.properties).filter(([name]) => name !== "method" && !isIdle(name));
}

function dropIdleOptions(draft, stage, entry, distances) {
  const own = entry ? ownOptions(draft, stage, entry, distances) : [];
  // Each method's `model` has codes of its own.
  const allows = (schema, value) => {
    const forms = (schema.anyOf ?? [schema]).filter(({ type }) => type !== "null");
    return forms.some((form) => !form.enum || form.enum.includes(value));
  };
  for (const [name, value] of Object.entries(draft.get(stage))) {
    const schema = own.find(([other]) => other === name)?.[1];
    const isKept = name === "method" || OF_EVERY_METHOD.includes(name) || (schema && allows(schema, value));
    if (!isKept) draft.set(`${stage}.${name}`, undefined);
  }
}

function numberFields(draft, stage, entry) {
  const number = typed(draft, `${stage}.k`, `Number of ${stage}`, { hint: "Such as 3, or 2-8" });
  const names = words(draft, `${stage}.labels`, `Names of the ${stage}`, {
    none: "Optional",
    hint: "One on each line, lowest first. They fix the number.",
  });
  return entry?.finds_k ? [] : [number, names];
}

/** `none` says what becomes of the stage if no method is chosen; with `isOptional`, it then has no options. */
export function methodFields(draft, stage, applies, catalogue, { none = AUTOMATIC, isOptional } = {}) {
  const entries = applies.offered[stage];
  const entry = applies.method[stage];
  const distances = catalogue.distances.filter((distance) => distance.stage === stage);
  const { option: distanceOption } = distances[0];
  // With no method chosen, the options are those that are set, as the first method to take them has them.
  const isSet = (name) => draft.get(`${stage}.${name}`) !== undefined;
  const implied = () => {
    const all = entries
      .flatMap((each) => ownOptions(draft, stage, each, distances))
      .filter(([name]) => isSet(name));
    return all.filter(([name], n) => all.findIndex(([other]) => other === name) === n);
  };
  const then = () => {
    const now = entries.find(({ name }) => name === draft.get(`${stage}.method`));
    if (now || entry) dropIdleOptions(draft, stage, now, distances);
    if (now?.finds_k) for (const name of OF_EVERY_METHOD) draft.set(`${stage}.${name}`, undefined);
    draft.render();
  };
  if (!entry && draft.get(`${stage}.method`)) draft.set(stage, { k: draft.get(`${stage}.k`) });
  const titles = entries.map(({ name, title }) => [name, capitalised(title)]);
  const method = choice(draft, `${stage}.method`, `Method for the ${stage}`, titles, {
    none,
    then,
    hint: entry?.assumes,
  });
  method.classList.add("double");
  if (isOptional && !entry) return h("div.fields", method);

  const options = entry ? ownOptions(draft, stage, entry, distances) : implied();
  const alike = distances.map(({ name, title, alike }) => [name, `${capitalised(title)}: ${alike}`]);
  // With no method chosen, sequences are still compared by a distance.
  const isComparedAnyway = !entry && stage === "trajectories";
  const distance =
    (isComparedAnyway || options.some(([name]) => name === distanceOption)) &&
    choice(
      draft,
      `${stage}.${distanceOption}`,
      `What makes two ${stage === "states" ? "rows" : "paths"} alike`,
      alike,
      { then },
    );
  const further = options.filter(([name]) => ![...OF_EVERY_METHOD, distanceOption].includes(name));
  // What is particular to the method comes first.
  const takers = ([name]) => entries.filter(({ options }) => name in options.properties).length;
  further.sort((a, b) => takers(a) - takers(b));
  const fields = further.map(([name, schema]) => optionField(draft, `${stage}.${name}`, schema));
  const holds = further.some(([name]) => isSet(name));
  return h(
    "div.stack",
    { "data-field": stage },
    h("div.fields", method, numberFields(draft, stage, entry), distance && h("div.whole", distance)),
    further.length > 0 && fold(draft, "", `Options for the ${stage}`, holds, h("div.fields", fields)),
  );
}
