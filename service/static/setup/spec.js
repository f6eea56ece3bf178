// From a job's spec to the content of the analysis form, and back.

import { Problem } from "../api.js";
import { commaSeparated } from "../format.js";

const STAGES = ["states", "trajectories"];
const OF_MEASUREMENTS = ["variables", "standardize", "missing", "reverse", "scales", "repeated"];
const OF_PEOPLE = ["time", "time_order", "gaps", "state", "sequence_columns", "state_labels", "repeated"];

const isSet = (value) =>
  value != null && value !== "" && !(value instanceof Object && !Object.keys(value).length);
const setParts = (options) =>
  Object.fromEntries(Object.entries(options ?? {}).filter(([, value]) => isSet(value)));

function filtersFrom(where) {
  const tests = (wanted) => (wanted?.constructor === Object ? setParts(wanted) : { in: wanted });
  return Object.entries(where ?? {}).flatMap(([column, wanted]) =>
    Object.entries(tests(wanted)).map(([test, values]) => ({ column, test, values: [values].flat() })),
  );
}

function whereFrom(filters, { columns }) {
  const where = new Map();
  for (const { column, test, values } of filters) {
    if (!column || !values.length) {
      throw new Problem({
        field: "data.where",
        detail: "Give each filter a column and a value, or remove it.",
      });
    }
    const isNumeric = columns.find(({ name }) => name === column)?.type === "number";
    const cells = values.map((value) => (isNumeric && Number.isFinite(+value) ? +value : value));
    const earlier = where.get(column) ?? {};
    const wanted = ["min", "max"].includes(test) ? cells[0] : [...(earlier[test] ?? []), ...cells];
    where.set(column, { ...earlier, [test]: wanted });
  }
  return Object.fromEntries(where);
}

function bundlesFrom(rows, field) {
  const names = rows.map(({ name }) => name.trim());
  if (
    names.includes("") ||
    new Set(names).size < names.length ||
    rows.some(({ columns }) => !columns.length)
  ) {
    throw new Problem({
      field,
      detail: "Give each one a name of its own and tick its columns, or remove it.",
    });
  }
  return Object.fromEntries(rows.map(({ columns }, n) => [names[n], columns]));
}

/** Of a selection's options for a stage, what they all share. */
function sharedOptions(given) {
  const [first = {}, ...others] = [given ?? {}].flat();
  const isShared = ([name, value]) =>
    others.every((other) => JSON.stringify(other[name]) === JSON.stringify(value)) &&
    !(["method", "model", "distance", "dissimilarity"].includes(name) && Array.isArray(value));
  return Object.fromEntries(Object.entries(setParts(first)).filter(isShared));
}

/** The spec's options, and beside them what can be half filled in: filters, scales and repeated measurements. */
export function formFrom(given, { questions }) {
  const expanded = (names) =>
    names?.flatMap((name) => questions.find((question) => question.name === name)?.columns ?? name);
  const bundles = (named) =>
    Object.entries(named ?? {}).map(([name, of]) => ({ name, columns: expanded(of) }));
  const { where, scales, repeated, ...data } = setParts(given.data);
  for (const name of ["variables", "sequence_columns", "reverse"]) {
    if (Array.isArray(data[name])) data[name] = expanded(data[name]);
  }
  data.state &&= [data.state].flat();
  const stages = Object.fromEntries(STAGES.map((stage) => [stage, sharedOptions(given[stage])]));
  return {
    goal: given.kind === "trajectories" || given.trajectories ? "trajectories" : "states",
    source: data.sequence_columns ? "wide" : data.state ? "long" : "variables",
    spec: { name: given.name, evidence: given.evidence, seed: given.seed, data, ...stages },
    filters: filtersFrom(where),
    scales: bundles(scales),
    repeated: bundles(repeated),
    open: [],
  };
}

/** Which parts of the form count, and the methods that each stage can have. */
export function whatApplies({ goal, source, spec }, { methods }) {
  const among = (stage, passes) => methods.filter((entry) => entry.stage === stage && passes(entry));
  const chosen = (stage, entries) => entries.find(({ name }) => name === spec[stage].method);
  const isOverTime =
    goal === "trajectories" ||
    chosen(
      "states",
      among("states", () => true),
    )?.follows_people;
  const isMeasured = !isOverTime || source === "variables";
  const offered = {
    states: among("states", ({ follows_people }) => goal === "states" || isMeasured || follows_people),
    trajectories: among("trajectories", ({ reads }) => isMeasured || reads === "states"),
  };
  const method = Object.fromEntries(STAGES.map((stage) => [stage, chosen(stage, offered[stage])]));
  const trajectories = goal === "trajectories";
  const states = !(trajectories && method.trajectories?.reads === "measurements");
  return { isOverTime, isMeasured, offered, method, states, trajectories };
}

function counts(text, field) {
  const [, first, last] = text.match(/^(\d{1,3})\s*(?:-|–|to|\.\.|:)\s*(\d{1,3})$/) ?? [];
  if (first && +first <= +last) return Array.from({ length: last - first + 1 }, (_, n) => +first + n);
  if (/^auto/i.test(text)) return undefined;
  if (!/^\d+(\s*,\s*\d+)*$/.test(text)) {
    throw new Problem({
      field,
      detail: "Give a number such as 3, or a range such as 2-8, or leave it empty.",
    });
  }
  return text.includes(",") ? commaSeparated(text).map(Number) : Number(text);
}

/** A number of clusters, or several, from what was typed. */
export const countsIn = (typed, field) => (isSet(typed) ? counts(`${typed}`.trim(), field) : undefined);

function dataFrom({ spec, source, filters, scales, repeated }, dataset, { isOverTime, isMeasured, method }) {
  const idle = [
    ...(isOverTime ? ["frequency"] : OF_PEOPLE),
    ...(isMeasured ? ["state", "sequence_columns"] : OF_MEASUREMENTS),
    ...(isMeasured || method.states ? ["state_labels"] : []),
    ...(source === "wide" ? ["state", "time", "time_order"] : ["sequence_columns"]),
  ];
  const data = {
    ...spec.data,
    state: spec.data.state?.length === 1 ? spec.data.state[0] : spec.data.state,
    where: whereFrom(filters, dataset),
    scales: idle.includes("scales") || bundlesFrom(scales, "data.scales"),
    repeated: idle.includes("repeated") || bundlesFrom(repeated, "data.repeated"),
  };
  for (const name of idle) delete data[name];
  if (data.variables?.length === 0)
    throw new Problem({ field: "data.variables", detail: "Tick at least one variable." });
  if (!isMeasured && source === "long" && !isSet(data.state)) {
    throw new Problem({ field: "data.state", detail: "Tick the column of states." });
  }
  return setParts(data);
}

export function specFrom(form, dataset, applies) {
  const { name, evidence, seed } = form.spec;
  const options = (stage) => {
    const { method, k, ...own } = form.spec[stage];
    const isStale = method && !applies.method[stage]; // chosen for another kind of data
    return setParts({ ...(!isStale && { method, ...own }), k: countsIn(k, `${stage}.k`) });
  };
  return setParts({
    kind: form.goal,
    dataset_id: dataset.id,
    name,
    data: dataFrom(form, dataset, applies),
    states: applies.states && (applies.isMeasured || applies.method.states) ? options("states") : null,
    trajectories: applies.trajectories ? options("trajectories") : null,
    evidence,
    seed,
  });
}

/** Names fix the number of clusters, and are often left from an earlier run. */
export function checkedNames(spec) {
  for (const stage of STAGES) {
    const { labels, k } = spec[stage] ?? {};
    if (!labels || k === undefined || k === labels.length) continue;
    const without = (label, option) => ({ label, target: "spec", patch: { [stage]: { [option]: null } } });
    const actions = [
      without("Leave out the names", "labels"),
      without(`Make ${labels.length} ${stage}`, "k"),
    ];
    const cause = `There are ${labels.length} names, which is not the number of ${stage} asked for.`;
    throw new Problem({ field: `${stage}.labels`, mend: { cause, actions } });
  }
  return spec;
}

/** The comparison around a spec. What was left automatic becomes a list of the usual choices. */
export function selectionFrom(spec, { grids, methods }) {
  const stage = spec.kind;
  const { labels, ...options } = spec[stage] ?? {};
  if (options.method && !Array.isArray(options.k)) delete options.k; // or there would be nothing to compare
  const isFor = ({ method }) => [method].flat().includes(options.method);
  const takes = (method, option) => option in methods.find(({ name }) => name === method).options.properties;
  const suited = (entry) =>
    Object.entries(options).filter(([option]) =>
      [entry.method].flat().every((method) => takes(method, option)),
    );
  const grid = options.method
    ? { ...grids[stage].find(isFor), ...options }
    : grids[stage].map((entry) => ({ ...entry, ...Object.fromEntries(suited(entry)) }));
  return { ...spec, kind: "selection", [stage]: grid };
}
