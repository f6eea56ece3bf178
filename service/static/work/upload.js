// Sends a file. The last one stays in this page, so that another of its sheets can be read without asking for it.

import { send } from "../api.js";
import { attempt } from "../attempts.js";
import { field, input } from "../controls.js";
import { h } from "../dom.js";
import { merged } from "../patches.js";
import { go } from "../places.js";

let last = {};

/** {file, options}, if the dataset came from the last file. */
export const sourceOf = (dataset) => (last.dataset === dataset.id ? last : null);

/** Shows in `place` why the file was refused, if it was. `then` is given the dataset. */
export function upload(place, file, options, then = ({ id }) => go({ dataset: id })) {
  const work = async () => {
    const dataset = await send("POST", "datasets", { file, query: { filename: file.name, ...options } });
    last = { dataset: dataset.id, file, options };
    await then(dataset);
  };
  return attempt(place, work, { upload: (patch) => (options = merged(options, patch)) });
}

export function readingFields(options = {}, sheetField = null) {
  const automatic = (label, name, hint) =>
    field(label, input(name, options[name], { placeholder: "Automatic" }), hint);
  return h(
    "div.fields",
    sheetField ?? automatic("Sheet", "sheet", "Its name or number"),
    automatic("Header row", "header_row", "The row of column names; 0 if there is none"),
    automatic("Separator", "separator", "One character, or tab"),
    automatic("Encoding", "encoding", "Such as cp1252"),
  );
}

export function filePicker(take, attributes) {
  const onchange = () => {
    if (picker.files[0]) take(picker.files[0]);
    picker.value = ""; // so that the same file can be chosen again
  };
  const picker = h("input.unseen", { type: "file", onchange, ...attributes });
  return picker;
}

export function filePanel() {
  const take = (file) => file && upload(panel, file, Object.fromEntries(new FormData(panel)));
  const zone = h(
    "label.drop",
    {
      ondragover: () => zone.classList.add("over"),
      ondragleave: () => zone.classList.remove("over"),
      ondrop: (event) => {
        zone.classList.remove("over");
        take(event.dataTransfer.files[0]);
      },
    },
    filePicker(take),
    h("strong.idle", "Drop a file here, or ", h("u", "choose one")),
    h("strong.working", "Reading the file…"),
    h(
      "span.hint",
      "CSV, Excel, SPSS, Stata, Parquet or JSON. Qualtrics and SurveyMonkey exports work as they are.",
    ),
  );
  const panel = h(
    "form.stack",
    zone,
    h("details", h("summary", "Options for reading the file"), readingFields()),
  );
  return panel;
}
