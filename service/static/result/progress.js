// Follows a job until it ends, and says why if it gave no result.

import { Problem, get, path, send } from "../api.js";
import { attempt, mendButtons } from "../attempts.js";
import { button } from "../controls.js";
import { h, heading } from "../dom.js";
import { percent } from "../format.js";
import { correctDataset, merged } from "../patches.js";
import { address, go, reload } from "../places.js";
import { settingsLink } from "../setup/draft.js";
import { plain } from "../wording.js";
import { jobButtons } from "../work/entries.js";

const isActive = (job) => ["queued", "running"].includes(job.status);

function endedScreen(job) {
  const again = async (patch) => {
    const json = merged({ ...(job.given_spec ?? job.spec), name: job.name }, patch);
    go({ job: (await send("POST", "jobs", { json })).id });
  };
  const menders = {
    spec: again,
    dataset: (patch) => correctDataset(job.dataset_id, patch).then(() => again({})),
  };
  const problem = job.error && new Problem(job.error);
  const mends = problem ? mendButtons(problem.actions, menders, (apply) => attempt(screen, apply)) : [];
  const back = job.spec.job_id
    ? h("a.button.primary", { href: address({ job: job.spec.job_id }) }, "Back to the clusters")
    : job.dataset_id && job.spec.data
      ? settingsLink("Back to the settings", job.dataset_id, job.id, "primary")
      : h("a.button.primary", { href: "#" }, "Back to your work");
  const screen = h(
    "div.narrow",
    heading(job.status === "canceled" ? "The analysis was canceled" : "The analysis found no solution"),
    problem &&
      h("div.failure", { role: "alert" }, plain(problem.message), mends.length > 0 && h("div.row", mends)),
    h(
      "div.actions",
      back,
      jobButtons(job, "link", () => go({ dataset: job.dataset_id, step: "data" })),
    ),
  );
  return screen;
}

async function follow(job, signal, report) {
  while (isActive(job) && !signal.aborted) {
    try {
      job = await get(path`jobs/${job.id}`, { headers: { Prefer: "wait=1" } });
      report(job);
    } catch (problem) {
      if (!(problem instanceof Problem) || problem.status < 500) return;
      report({ ...job, stage: "Waiting for the server to answer" });
      await new Promise((resume) => setTimeout(resume, 2000));
    }
  }
}

export function progressScreen(job, signal) {
  if (!isActive(job)) return endedScreen(job);
  const bar = h("progress", { max: 1, "aria-label": "Progress" });
  const stage = h("span", { role: "status" });
  const share = h("span.hint");
  const report = (now) => {
    bar.value = now.progress;
    stage.textContent = now.stage || (now.status === "queued" ? "Waiting for a worker" : "Starting");
    share.textContent = percent(now.progress);
  };
  const cancel = () => attempt(card, () => send("POST", path`jobs/${job.id}/cancel`));
  const card = h("div.card.stack", h("div.row.apart", stage, share), bar, h("div", button("Cancel", cancel)));
  report(job);
  follow(job, signal, report).then(() => signal.aborted || reload());
  const lead = "You can leave this page: the analysis goes on, and is listed under its dataset.";
  return h("div.narrow", heading("Working on it", lead), card);
}
