// The result, with a tab for each thing that can be done with it.

import { Problem, get, path } from "../api.js";
import { fill, h, heading, own } from "../dom.js";
import { when } from "../format.js";
import { address, go } from "../places.js";
import { settingsLink } from "../setup/draft.js";
import { tabs } from "../tabs.js";
import { datasetName, jobButtons } from "../work/entries.js";
import { downloadsPanel, reportButton } from "./downloads.js";
import { findings } from "./findings.js";
import { followUpsPanel } from "./follow_ups.js";
import { outcomesPanel } from "./outcomes.js";
import { scoringPanel } from "./scoring.js";
import { sectionPanel } from "./sections.js";
import { sharingPanel } from "./sharing.js";

async function load(job) {
  const [result, outline] = await Promise.all([
    get(path`jobs/${job.id}/result`),
    get(path`jobs/${job.id}/outline`),
  ]);
  const stages = ["states", "trajectories"].filter((stage) => result[stage]);
  const parts = [...stages, "short_form"].filter((part) => result[part]?.model_id);
  const models = parts.map((part) => [part, result[part].model_id]);
  return { job, result, outline, stages, models, modelId: models.at(-1)?.[1] };
}

function panels(view, renamed) {
  return [
    ...view.outline.sections.map((section) => [section.tab, () => sectionPanel(view, section, renamed)]),
    view.stages.length > 0 && ["Outcomes", () => outcomesPanel(view)],
    view.modelId && ["Score", () => scoringPanel(view)],
    (view.modelId || view.result.selection) && ["Follow up", () => followUpsPanel(view)],
    ["Share", () => sharingPanel(view)],
    ["Download", () => downloadsPanel(view)],
  ].filter(Boolean);
}

/** Null if it has been deleted. */
const found = (where) =>
  get(where).catch((problem) =>
    problem instanceof Problem && problem.status === 404 ? null : Promise.reject(problem),
  );

/** The jobs that this one came from. */
async function waysBack(job) {
  const link = (text, id, tab) => h("a.button", { href: address({ job: id, tab }) }, text);
  const selection = job.selection_id && (await found(path`jobs/${job.selection_id}`));
  return [
    job.spec.job_id && link("Back to the clusters", job.spec.job_id),
    job.spec.dataset_id && job.spec.data && settingsLink("Change the settings", job.dataset_id, job.id),
    selection && link("Back to the candidates", selection.id, "Candidates"),
  ];
}

export async function resultScreen(job) {
  const [view, back, dataset] = await Promise.all([
    load(job),
    waysBack(job),
    job.dataset_id && get(path`datasets/${job.dataset_id}`),
  ]);
  const body = h("div");
  const show = (now) => fill(body, findings(now.outline), tabs(panels(now, renamed)));
  const renamed = async () =>
    show(await load(job))
      .querySelector("[aria-selected=true]")
      .focus();
  const home = dataset ? { dataset: dataset.id, step: "data" } : {};
  const { title } = view.outline;
  return h(
    "div",
    h("a.up", { href: address(home) }, dataset ? own(datasetName(dataset)) : "All your work"),
    heading(job.name ?? title, [job.name && `${title}, `, when(job.created_at)]),
    h(
      "div.row.titled",
      reportButton(job),
      back,
      jobButtons(job, "link", () => go(home)),
    ),
    show(view),
  );
}
