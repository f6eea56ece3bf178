// A dataset or an analysis as a line in a list, and the buttons that rename and delete it.

import { get, path, remove, send } from "../api.js";
import { catalogue } from "../catalogue.js";
import { button } from "../controls.js";
import { askName, confirm } from "../dialogs.js";
import { h, own } from "../dom.js";
import { counted, when, worded } from "../format.js";
import { address, reload } from "../places.js";
import { dropDrafts } from "../setup/draft.js";

const KINDS = { states: "Groups", selection: "Candidates", comparison: "Solutions side by side" };
const VERDICTS = {
  separated: "Separated",
  no_gap: "Not separated",
  no_evidence: "No evidence of groups",
};
const LATEST = 3;

export const jobName = (job) => job.name ?? KINDS[job.kind] ?? worded(job.kind);
export const datasetName = (dataset) => dataset.name ?? "Unnamed dataset";

export function entry(title, facts, actions, ...below) {
  const shown = facts.filter(Boolean).map((fact) => h("span", fact));
  return h(
    "li",
    h("div.entry", h("div", h("div.title", title), h("p.hint.facts", shown)), h("div.row", actions)),
    below,
  );
}

function keeping(where, noun, name, shown, consequence, style, deleted) {
  const rename = (given) => send("PATCH", where, { json: { name: given } }).then(reload);
  const erase = () => remove(where).then(deleted);
  const named = (verb, onclick) => button(verb, onclick, style, { "aria-label": `${verb} ${shown}` });
  return [
    named("Rename", () => askName(`Rename the ${noun}`, name, rename)),
    named("Delete", () => confirm(["Delete ", own(shown), "?"], consequence, `Delete the ${noun}`, erase)),
  ];
}

export function jobButtons(job, style, deleted = reload) {
  const consequence =
    "Its result and models go too, and so do the analyses that build on it. The data stays.";
  return keeping(path`jobs/${job.id}`, "analysis", job.name, jobName(job), consequence, style, deleted);
}

export function datasetButtons(dataset, style, deleted = reload) {
  const consequence = "Every row is erased from the server, with all the analyses and models made from it.";
  const done = () => {
    dropDrafts(dataset.id);
    deleted();
  };
  return keeping(
    path`datasets/${dataset.id}`,
    "dataset",
    dataset.name,
    datasetName(dataset),
    consequence,
    style,
    done,
  );
}

/** `dataset` is named where the list is not that of one dataset. */
export async function jobEntry(job, dataset) {
  const { method, k, verdict } = job.summary ?? {};
  const { methods } = await catalogue();
  const facts = [
    dataset && own(datasetName(dataset)),
    job.status !== "succeeded" && h("span.badge", worded(job.status)),
    job.name && (KINDS[job.kind] ?? worded(job.kind)),
    methods.find(({ name }) => name === method)?.title ?? method,
    k && `k = ${k}`,
    verdict && h(`span.badge.${verdict}`, VERDICTS[verdict] ?? worded(verdict)),
    when(job.created_at),
  ];
  return entry(h("a", { href: address({ job: job.id }) }, own(jobName(job))), facts, jobButtons(job, "link"));
}

export async function datasetEntry(dataset) {
  const jobs = await get("jobs", { query: { dataset_id: dataset.id, limit: LATEST } });
  const href = address({ dataset: dataset.id, step: "data" });
  return entry(
    h("a", { href }, own(datasetName(dataset))),
    [counted(dataset.n_rows, "row"), when(dataset.created_at)],
    datasetButtons(dataset, "link"),
    jobs.items.length > 0 && h("ul.entries", await Promise.all(jobs.items.map((job) => jobEntry(job)))),
    jobs.next_cursor && h("a.hint.further", { href }, "All its analyses"),
  );
}
