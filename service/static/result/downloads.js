// The report, the tables and the models as files.

import { download, get, path } from "../api.js";
import { attempt, form } from "../attempts.js";
import { button, field, select, submit } from "../controls.js";
import { h } from "../dom.js";

const FORMATS = [
  ["csv", "CSV"],
  ["xlsx", "Excel"],
  ["sav", "SPSS"],
  ["parquet", "Parquet"],
];
const FOR_CLIENT = { audience: "client" };

function saver(content, style, where, saveAs, query) {
  const place = h(
    "div",
    button(content, () => attempt(place, () => download(where, query, saveAs)), style),
  );
  return place;
}

export function reportButton(job) {
  return saver("Download the report", "primary", path`jobs/${job.id}/report`, "report.html");
}

export async function downloadsPanel({ job, models }) {
  const { tables } = await get(path`jobs/${job.id}/tables`);
  const card = (title, explanation, ...file) =>
    saver([h("strong", title), h("span.hint", explanation)], "choice", ...file);
  const members = ["observations", "subjects"].find((name) => tables.includes(name));
  const files = h(
    "div.choices",
    card(
      "Report",
      "One page with the charts and a methods paragraph.",
      path`jobs/${job.id}/report`,
      "report.html",
    ),
    members &&
      card(
        "Your data with its clusters",
        "Every row and column, as CSV.",
        path`jobs/${job.id}/tables/${members}`,
        "clustered.csv",
        { format: "csv", include: "all" },
      ),
    card("Excel workbook", "Every figure and table.", path`jobs/${job.id}/workbook`, "result.xlsx"),
    card(
      "Report for a client",
      "Without the internals.",
      path`jobs/${job.id}/report`,
      "client_report.html",
      FOR_CLIENT,
    ),
    card(
      "Workbook for a client",
      "Sheets to read, and nobody's row.",
      path`jobs/${job.id}/workbook`,
      "client_workbook.xlsx",
      FOR_CLIENT,
    ),
    models.map(([part, id]) =>
      card(
        `Model of the ${part.replace("_", " ")}`,
        "JSON, to score people elsewhere.",
        path`models/${id}`,
        `${part}_model.json`,
      ),
    ),
  );
  const saveTable = (values) => {
    const { name, format } = Object.fromEntries(values);
    return download(path`jobs/${job.id}/tables/${name}`, { format }, `${name}.${format}`);
  };
  const names = tables.map((name) => [name, name.replaceAll("_", " ")]);
  const oneTable = form(
    "row.inline",
    saveTable,
    field("Table", select("name", names, members)),
    field("Format", select("format", FORMATS)),
    submit("Download", ""),
  );
  return [files, h("section.card.stack", h("h2", "One table"), oneTable)];
}
