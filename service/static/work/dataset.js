// One dataset, with its analyses and its respondents.

import { h, heading, titled } from "../dom.js";
import { counted, when } from "../format.js";
import { pagedList } from "../paging.js";
import { address, go } from "../places.js";
import { settingsLink } from "../setup/draft.js";
import { datasetButtons, datasetName, jobEntry } from "./entries.js";
import { respondentCard } from "./respondent.js";

export async function datasetScreen(dataset) {
  const analyses = await pagedList("jobs", {
    query: { dataset_id: dataset.id },
    entry: (job) => jobEntry(job),
    search: "Search the analyses",
    empty: "There are none yet.",
  });
  const size = `${counted(dataset.n_rows, "row")} and ${counted(dataset.columns.length, "column")}`;
  return h(
    "div",
    h("a.up", { href: "#" }, "All your work"),
    heading(datasetName(dataset), `${size}, added ${when(dataset.created_at)}`),
    h(
      "div.stack",
      h(
        "div.row",
        settingsLink("New analysis", dataset.id, null, "primary"),
        h("a.button", { href: address({ dataset: dataset.id }) }, "Check the columns"),
        datasetButtons(dataset, "", () => go({})),
      ),
      titled("Analyses", null, analyses),
      respondentCard(dataset),
    ),
  );
}
