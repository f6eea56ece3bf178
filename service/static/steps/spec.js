// Turns the analysis form's values into a job spec.

import { Problem } from "../api.js";
import { commaSeparated } from "../format.js";

const LISTS = ["data.time_order", "states.labels", "trajectories.labels"];

function counts(text, field) {
  const [, first, last] = text.match(/^(\d{1,3})\s*(?:-|–|to|\.\.|:)\s*(\d{1,3})$/) ?? [];
  if (first && +first <= +last) return Array.from({ length: last - first + 1 }, (_, n) => +first + n);
  if (/^auto/i.test(text)) return "auto";
  if (!/^\d+(\s*,\s*\d+)*$/.test(text)) {
    throw new Problem({
      field,
      detail: "Give a number such as 3, or a range such as 2-8, or leave it empty.",
    });
  }
  return text.includes(",") ? commaSeparated(text).map(Number) : Number(text);
}

function valueOf(field, text) {
  if (field.endsWith(".k")) return counts(text.trim(), field);
  return LISTS.includes(field) ? commaSeparated(text) : text;
}

function chosenColumns(values, dataset) {
  if (values.has("first")) {
    const names = dataset.columns.map(({ name }) => name);
    const [first, last] = ["first", "last"].map((end) => names.indexOf(values.get(end)));
    if (first >= last)
      throw new Problem({ field: "last", detail: "The last time must come after the first." });
    return { sequence_columns: names.slice(first, last + 1) };
  }
  if (values.get("source") === "long") {
    if (!values.get("data.state"))
      throw new Problem({ field: "data.state", detail: "Choose the column of states." });
    return {};
  }
  if (values.has("automatic")) return {};
  const variables = values.getAll("data.variables");
  if (!variables.length)
    throw new Problem({ field: "data.variables", detail: "Tick at least one variable." });
  return { variables };
}

/** What was left automatic becomes a list of the usual choices. */
function grid(usual, { labels, ...options } = {}) {
  if (!options.method) return usual.map((entry) => ({ ...entry, ...options }));
  return { ...usual.find(({ method }) => [method].flat().includes(options.method)), ...options };
}

export function specFrom(values, dataset, catalogue, compare) {
  const stage = values.get("goal");
  const spec = { kind: stage, dataset_id: dataset.id, data: chosenColumns(values, dataset) };
  for (const [field, text] of values) {
    const [part, name] = field.split(".");
    if (name && text.trim() && field !== "data.variables") (spec[part] ??= {})[name] = valueOf(field, text);
  }
  if (values.get("evidence") !== "standard") spec.evidence = values.get("evidence");
  const seed = values.get("seed").trim();
  if (seed) spec.seed = /^\d+$/.test(seed) ? Number(seed) : seed;
  return compare ? { ...spec, kind: "selection", [stage]: grid(catalogue.grids[stage], spec[stage]) } : spec;
}
