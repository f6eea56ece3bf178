// The analysis form's content. It is kept in the tab, so that Back and reloading give it back.

import { get, path } from "../api.js";
import { h } from "../dom.js";
import { merged } from "../patches.js";
import { address } from "../places.js";
import { formFrom } from "./spec.js";

const UNNAMED = /^(State|Trajectory) \d+$/;
const prefix = (dataset) => `draft ${dataset} `;
const rolesOf = ({ columns }) => columns.map(({ name, role }) => [name, role]);

/** Drafts may quote ids and answers, in their filters. */
export function dropDrafts(dataset) {
  for (const name of Object.keys(sessionStorage)) {
    if (name.startsWith(prefix(dataset))) sessionStorage.removeItem(name);
  }
}

/** Leads to the form as it was for the job `like`, or else to an empty one. */
export function settingsLink(text, dataset, like, style = "") {
  const onclick = () => sessionStorage.removeItem(prefix(dataset) + (like ?? ""));
  return h(`a.button.${style}`, { href: address({ dataset, step: "setup", like }), onclick }, text);
}

/** The names that the job's clusters have been given since it ran, as a patch of its spec. */
async function savedNames(job) {
  const result = job.summary ? await get(path`jobs/${job.id}/result`) : {};
  const isNamed = (stage) => result[stage]?.labels.some((label) => !UNNAMED.test(label));
  const named = ["states", "trajectories"].filter(isNamed);
  const patch = Object.fromEntries(named.map((stage) => [stage, { labels: result[stage].labels, k: null }]));
  const { given_states, states } = result.trajectories ?? {};
  const pairs = given_states?.map((cell, n) => [cell, states[n]]).filter(([cell, name]) => cell !== name);
  if (!pairs) return patch;
  // The names are of the columns that were read, even if those were found automatically.
  const { sequence_columns } = job.spec.data;
  return { ...patch, data: { sequence_columns, state_labels: Object.fromEntries(pairs) } };
}

async function start(dataset, { like, example }) {
  const job = like && (await get(path`jobs/${like}`));
  if (job?.spec.job_id) return start(dataset, { like: job.spec.job_id });
  if (job?.spec.data) {
    const then = await get(path`datasets/${job.dataset_id}`, { query: { version: job.dataset_version } });
    const spec = merged(job.given_spec ?? job.spec, await savedNames(job));
    const found = job.spec.data.sequence_columns && { source: "wide" };
    return { ...formFrom(spec, dataset), ...found, roles: rolesOf(then) };
  }
  const examples = example ? (await get("examples")).items : [];
  return formFrom(examples.find(({ name }) => name === example)?.spec ?? {}, dataset);
}

/** A variable that has since been set aside under Columns is no longer ticked. */
function followRoles(form, dataset) {
  const before = new Map(form.roles);
  const isSetAside = ({ name, role }) => role !== "answer" && before.has(name) && before.get(name) !== role;
  const aside = dataset.columns.filter(isSetAside).map(({ name }) => name);
  form.spec.data.variables &&= form.spec.data.variables.filter((name) => !aside.includes(name));
  form.roles = rolesOf(dataset);
}

/** `form` is what `formFrom` makes. `get` and `set` take the dotted path of an option in its spec. */
export async function openDraft(dataset, place) {
  const name = prefix(dataset.id) + (place.like ?? "");
  const draft = {
    dataset,
    form: JSON.parse(sessionStorage.getItem(name)) ?? (await start(dataset, place)),
    keep: () => sessionStorage.setItem(name, JSON.stringify(draft.form)),
    get: (option) => option.split(".").reduce((part, step) => part?.[step], draft.form.spec) ?? undefined,
    set(option, value) {
      const steps = option.split(".");
      const last = steps.pop();
      steps.reduce((part, step) => (part[step] ??= {}), draft.form.spec)[last] = value;
      draft.keep();
    },
  };
  followRoles(draft.form, dataset);
  return draft;
}
