// A new file, an example, or earlier work.

import { get, path, request } from "../api.js";
import { attempt } from "../attempts.js";
import { button } from "../controls.js";
import { h, heading } from "../dom.js";
import { pagedList } from "../paging.js";
import { go } from "../places.js";
import { tabs } from "../tabs.js";
import { datasetEntry, jobEntry } from "./entries.js";
import { filePanel, upload } from "./upload.js";

function examplesPanel(examples) {
  const open = async ({ name }) => {
    const content = await (await request("GET", path`examples/${name}`)).blob();
    await upload(trouble, new File([content], `${name}.csv`), {}, ({ id }) =>
      go({ dataset: id, example: name }),
    );
  };
  const card = (example) =>
    button(
      [h("strong", example.title), h("span.hint", example.description)],
      () => attempt(panel, () => open(example)),
      "choice",
    );
  const trouble = h("div");
  const panel = h("section", h("h2", "Or try an example"), h("div.choices", examples.map(card)), trouble);
  return panel;
}

function allAnalyses() {
  const datasets = new Map();
  const datasetOf = (id) => datasets.get(id) ?? datasets.set(id, get(path`datasets/${id}`)).get(id);
  const entry = async (job) => jobEntry(job, job.dataset_id && (await datasetOf(job.dataset_id)));
  return pagedList("jobs", { entry, search: "Search the analyses", empty: "There are no analyses yet." });
}

function workPanel() {
  const datasets = {
    entry: datasetEntry,
    search: "Search the datasets",
    empty: "There are no datasets yet.",
  };
  const lists = [
    ["Datasets", () => pagedList("datasets", datasets)],
    ["Analyses", allAnalyses],
  ];
  return h("section.work", h("h2", "Your work"), tabs(lists));
}

export async function homeScreen() {
  const examples = await get("examples");
  return h(
    "div",
    heading("Find the groups in your data", "And learn whether they are really there."),
    filePanel(),
    examplesPanel(examples.items),
    workPanel(),
  );
}
