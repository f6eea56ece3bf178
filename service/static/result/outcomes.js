// Asks how the clusters differ on columns that did not make them.

import { Problem, get, path } from "../api.js";
import { checklist, columnEntries, field, isUsable, select } from "../controls.js";
import { fill, h, titled } from "../dom.js";
import { NONE, literal, starter } from "./starter.js";

const CORRECTIONS = [
  ["", "Automatic"],
  ["true", "Yes"],
  ["false", "No"],
];

export async function outcomesPanel({ job, result, stages }) {
  const dataset = await get(path`datasets/${job.dataset_id}`);
  const { variables, sequence_columns, state, id, time, weight, frequency, scales, repeated } = job.spec.data;
  const bundled = Object.values({ ...scales, ...repeated });
  const used = [variables, sequence_columns, state, id, time, weight, frequency, bundled].flat(2);
  const isFree = (column) =>
    isUsable(column) && !used.includes(column.name) && !used.includes(`${column.name}_z`);
  const entries = columnEntries(dataset, isFree);
  const title = "Do the clusters differ on anything else?";
  if (!entries.length)
    return titled(title, "Every column went into the clusters, so none is left to compare.");

  const base = { kind: "outcomes", job_id: job.id };
  const chosen = (values) => {
    const [outcomes, covariates] = [values.getAll("outcomes"), values.getAll("covariates")];
    const by = values.get("by") || undefined;
    if (!outcomes.length && !covariates.length && !by) {
      throw new Problem({ field: "outcomes", detail: "Tick at least one column." });
    }
    const [reference, corrected] = [literal(values.get("reference")), literal(values.get("corrected"))];
    return { ...base, outcomes, covariates, by, reference, corrected, stage: values.get("stage") };
  };
  const labelsOf = (stage) => result[stage].labels.map((label, n) => [n + 1, label]);
  const references = h("div.contents");
  const showReferences = (stage) =>
    fill(references, field("Odds are against", select("reference", labelsOf(stage))));
  const groups = dataset.columns.filter((column) => isFree(column) && column.levels).map(({ name }) => name);
  const onchange = ({ target }) => showReferences(target.value);
  const options = h(
    "div.fields",
    field("Clusters", select("stage", stages, stages.at(-1), { onchange })),
    showReferences(stages.at(-1)),
    field("Cross with the groups of", select("by", [NONE, ...groups])),
    field("Undo classification error", select("corrected", CORRECTIONS)),
  );
  const predictors = checklist("covariates", "Columns that may predict membership", entries);
  return [
    titled(
      "Who is in each cluster?",
      "A table of every descriptor and unclustered answer. It joins the report and the workbook.",
      starter(job, "Make the profile table", () => base),
    ),
    titled(
      title,
      "With a figure for each cluster, and tests between them.",
      starter(
        job,
        "Compare",
        chosen,
        checklist("outcomes", "Columns to compare", entries),
        h("details", h("summary", "Covariates and options"), h("div.stack", predictors, options)),
      ),
    ),
  ];
}
