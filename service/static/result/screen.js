// Step 4: the result, with a tab for each thing that can be done with it.

import { get, path } from "../api.js";
import { fill, h, heading } from "../dom.js";
import { address } from "../places.js";
import { downloadsPanel, reportButton } from "./downloads.js";
import { findings } from "./findings.js";
import { outcomesPanel } from "./outcomes.js";
import { scoringPanel } from "./scoring.js";
import { sectionPanel } from "./sections.js";
import { tabs } from "./tabs.js";

async function load(job) {
  const [result, outline] = await Promise.all([
    get(path`jobs/${job.id}/result`),
    get(path`jobs/${job.id}/outline`),
  ]);
  return { job, result, outline, stages: ["states", "trajectories"].filter((stage) => result[stage]) };
}

function panels(view, renamed) {
  const hasClusters = view.stages.length > 0;
  return [
    ...view.outline.sections.map((section) => [section.tab, () => sectionPanel(view, section, renamed)]),
    hasClusters && ["Outcomes", () => outcomesPanel(view)],
    hasClusters && ["Score", () => scoringPanel(view)],
    ["Download", () => downloadsPanel(view)],
  ].filter(Boolean);
}

export async function resultScreen(job) {
  const view = await load(job);
  const body = h("div");
  const renamed = async (stage) => {
    fill(body, tabs(panels(await load(job), renamed), view.stages.indexOf(stage)));
    body.querySelector("[aria-selected=true]").focus();
  };
  const back = job.spec.job_id
    ? h("a.button", { href: address({ job: job.spec.job_id }) }, "Back to the clusters")
    : job.dataset_id &&
      h(
        "a.button",
        { href: address({ dataset: job.dataset_id, step: "setup", like: job.id }) },
        "Change the settings",
      );
  return h(
    "div",
    h(
      "div.row.apart.titled",
      heading(view.outline.title),
      h("div.row", back, reportButton(job)),
    ),
    findings(view.outline),
    fill(body, tabs(panels(view, renamed))),
  );
}
