// Analyses that build on a result: other solutions, a short form, a later wave and a simulation.

import { Problem, get, path } from "../api.js";
import { attempt } from "../attempts.js";
import { checklist, field, input, select } from "../controls.js";
import { fill, h, titled } from "../dom.js";
import { commaSeparated } from "../format.js";
import { pagedList } from "../paging.js";
import { countsIn } from "../setup/spec.js";
import { datasetName, jobEntry } from "../work/entries.js";
import { questionsOf } from "./questions.js";
import { NONE, literal, starter } from "./starter.js";

function comparisonCard({ job, stages }) {
  const spec = (values) => {
    const k = values.has("k") ? countsIn(values.get("k"), "k") : undefined;
    return { kind: "comparison", job_id: job.id, k: k && [k].flat() };
  };
  const numbers = field("Numbers of clusters", input("k", "", { placeholder: "Automatic" }), "Such as 3-5");
  return titled(
    "Compare solutions",
    `Sets ${stages.length ? "other numbers of clusters" : "the recommended candidates"} side by side, with who moves where.`,
    starter(job, "Compare the solutions", spec, stages.length > 0 && h("div.fields", numbers)),
  );
}

function shortFormCard({ job }, names) {
  const spec = (values) => ({
    kind: "short_form",
    job_id: job.id,
    items: literal(values.get("items")),
    keep: values.getAll("keep"),
    exclude: values.getAll("exclude"),
  });
  const lists = h(
    "div.stack",
    checklist("keep", "Always ask", names),
    checklist("exclude", "Never ask", names),
  );
  return titled(
    "Short form",
    "The few questions that best place a new respondent. It joins the report and the workbook.",
    starter(
      job,
      "Find the short form",
      spec,
      h("div.fields", field("Number of questions", input("items", "", { placeholder: "Automatic" }))),
      h("details", h("summary", "Questions to keep or avoid"), lists),
    ),
  );
}

async function trackingCard({ job }, model_id, names) {
  const { items } = await get("datasets", { query: { limit: 1000 } });
  const own = h("div.fields", { "data-field": "columns" });
  let renamed = [];
  const describe = async (id) => {
    fill(own);
    renamed = [];
    if (!id) return;
    const { columns, questions } = await get(path`datasets/${id}`);
    const known = [...columns, ...questions].map(({ name }) => name);
    const offered = (passes) => [NONE, ...columns.filter(passes).map(({ name }) => name)];
    const lacking = names.filter((name) => !known.includes(name));
    const counterpart = (name, n) =>
      field(name, select(`column-${n}`, [["", "Not asked"], ...known]), "Its name in that dataset");
    renamed = lacking;
    fill(
      own,
      field(
        "Survey weights",
        select(
          "weight",
          offered(({ type }) => type === "number"),
        ),
      ),
      field(
        "Counts of identical rows",
        select(
          "frequency",
          offered(({ type }) => type === "number"),
        ),
      ),
      field(
        "Also for each",
        select(
          "by",
          offered(({ role }) => role !== "id"),
        ),
        "Such as a wave or a market",
      ),
      lacking.map(counterpart),
    );
  };
  const spec = (values) => {
    const given = (name) => values.get(name) || undefined;
    if (!given("dataset_id")) throw new Problem({ field: "dataset_id", detail: "Choose the later wave." });
    const columns = Object.fromEntries(renamed.map((name, n) => [name, given(`column-${n}`)]));
    return {
      kind: "tracking",
      model_id,
      dataset_id: given("dataset_id"),
      columns,
      weight: given("weight"),
      frequency: given("frequency"),
      by: given("by"),
    };
  };
  const waves = [["", "Choose…"], ...items.map((dataset) => [dataset.id, datasetName(dataset)])];
  const onchange = ({ target }) => attempt(own, () => describe(target.value));
  return titled(
    "Track a later wave",
    "Have the states' sizes changed, and do they still describe people? Upload the wave first.",
    starter(job, "Track", spec, field("Later wave", select("dataset_id", waves, null, { onchange })), own),
  );
}

function simulationCard({ job }) {
  const spec = (values) => {
    const sizes = commaSeparated(values.get("n")).map(literal);
    return {
      kind: "simulation",
      job_id: job.id,
      n: sizes.length ? sizes : undefined,
      replicates: literal(values.get("replicates")),
    };
  };
  const fields = h(
    "div.fields",
    field("Sample sizes", input("n", "", { placeholder: "As in this analysis" }), "Such as 200, 500"),
    field("Data sets at each size", input("replicates", "", { placeholder: "100" })),
  );
  const lead = "Simulates data like this, with and without the states, to see how often they are found.";
  return titled("How large a sample does it take?", lead, starter(job, "Simulate", spec, fields));
}

export async function followUpsPanel(view) {
  const { job, result, stages, modelId } = view;
  const earlier = await pagedList("jobs", {
    query: { source_id: job.id },
    entry: (each) => jobEntry(each),
    empty: "None yet.",
  });
  const isOfRows = modelId && !result.trajectories;
  const model = isOfRows && (await get(path`models/${modelId}`));
  const questions = model && !model.layout && questionsOf(model);
  const names = questions && questions.map(({ name }) => name);
  return [
    (stages.length > 0 || result.selection) && comparisonCard(view),
    names && result.states && shortFormCard(view, names),
    names && (await trackingCard(view, modelId, names)),
    names && result.states && simulationCard(view),
    titled("Analyses that build on this one", null, earlier),
  ];
}
