// Finds one respondent's rows and clusters, and erases them.

import { Problem, get, path, remove } from "../api.js";
import { form } from "../attempts.js";
import { button, field, input, submit } from "../controls.js";
import { confirm } from "../dialogs.js";
import { fill, h, own, table, titled } from "../dom.js";
import { counted, when } from "../format.js";
import { address } from "../places.js";
import { dropDrafts } from "../setup/draft.js";
import { jobName } from "./entries.js";

const MAX_ROWS = 50;
const MAX_JOBS = 10;

/** A row for each of the latest fits that placed the respondent. */
async function memberships(dataset, id) {
  const { items } = await get("jobs", { query: { dataset_id: dataset.id, status: "succeeded" } });
  const line = async (job) => {
    const [name, column] =
      job.kind === "trajectories" ? ["subjects", "trajectory"] : ["observations", "state"];
    const { rows } = await get(path`jobs/${job.id}/tables/${name}`, { query: { id, limit: MAX_ROWS } });
    const link = h("a", { href: address({ job: job.id }) }, own(jobName(job)));
    const clusters = rows.map((row, n) => [n > 0 && ", ", own(row[column] ?? "left out")]);
    return rows.length > 0 && h("tr", h("td", link), h("td", when(job.created_at)), h("td", clusters));
  };
  const fits = items.filter(({ summary }) => summary).slice(0, MAX_JOBS);
  return (await Promise.all(fits.map(line))).filter(Boolean);
}

function cellsTable({ columns, rows }) {
  const line = (name) =>
    h(
      "tr",
      h("th.words", own(name)),
      rows.map((row) => h("td", own(`${row[name] ?? ""}`))),
    );
  return table(["Column", ...rows.map((_, n) => `Row ${n + 1}`)], columns.map(line));
}

export function respondentCard(dataset) {
  const found = h("div.stack", { role: "status" });
  const erase = async (id) => {
    const erased = await (await remove(path`datasets/${dataset.id}/respondents/${id}`)).json();
    dropDrafts(dataset.id);
    const analyses = counted(erased.n_jobs, "analysis", "analyses");
    const deleted = erased.deleted_jobs.length;
    fill(
      found,
      h("p", `Erased ${counted(erased.n_rows, "row")}, here and in ${analyses}.`),
      deleted > 0 && h("p", `Deleted ${counted(deleted, "follow-up")} that could have shown their answers.`),
    );
  };
  const lookUp = async (values) => {
    const id = values.get("id").trim();
    fill(found);
    if (!id) throw new Problem({ field: "id", detail: "Enter an id." });
    const page = await get(path`datasets/${dataset.id}/rows`, {
      query: { id, limit: MAX_ROWS },
      shown: true,
    });
    if (!page.n_rows) throw new Problem({ field: "id", detail: "Nobody in this dataset has that id." });
    const placed = await memberships(dataset, id);
    const consequence =
      "Their rows leave every version of the dataset, and every result and model made from it. " +
      "If a cluster holds nobody else, the follow-ups that describe it are deleted, with their models.";
    const ask = () => confirm(["Erase ", own(id), "?"], consequence, "Erase the respondent", () => erase(id));
    fill(
      found,
      placed.length > 0 && table(["Analysis", "Date", "Cluster"], placed),
      h("details", h("summary", `Their answers (${counted(page.n_rows, "row")})`), cellsTable(page)),
      h("div", button("Erase this respondent", ask, "danger")),
    );
  };
  const idColumn = dataset.columns.find(({ purpose }) => purpose === "id");
  const lead = idColumn
    ? ["By their value in ", own(idColumn.name), "."]
    : "This dataset has no column of ids. Under Columns, give one the role “Person's id”.";
  const finder = form("row.inline", lookUp, field("Respondent's id", input("id", "")), submit("Look up", ""));
  return titled("Look up or erase a respondent", lead, idColumn && [finder, found]);
}
