// Reads the file again: another sheet, header row, separator or encoding.

import { get, path, remove } from "../api.js";
import { button, field, select } from "../controls.js";
import { h } from "../dom.js";
import { address } from "../places.js";
import { filePicker, readingFields, sourceOf, upload } from "../work/upload.js";

/** The first reading was a slip, unless something has been made of it. */
async function dropIfUnused(id) {
  const [{ version }, jobs] = await Promise.all([
    get(path`datasets/${id}`),
    get("jobs", { query: { dataset_id: id, limit: 1 } }),
  ]);
  if (version > 1 || jobs.items.length) return false;
  await remove(path`datasets/${id}`, { shown: false });
  return true;
}

export function rereading(dataset) {
  const source = sourceOf(dataset);
  const take = (file) => {
    const options = Object.fromEntries(new FormData(panel));
    const name = dataset.sheets.length > 1 && `${file.name} (${options.sheet})`.slice(-200);
    upload(panel, file, { ...options, name }, async ({ id }) => {
      const isReplaced = source && (await dropIfUnused(dataset.id));
      location[isReplaced ? "replace" : "assign"](address({ dataset: id }));
    });
  };
  const picker = filePicker(take, { tabindex: -1, "aria-hidden": "true" });
  const sheets =
    dataset.sheets.length > 1 ? field("Sheet", select("sheet", dataset.sheets, dataset.sheet)) : null;
  const again = source
    ? button("Read the file again", () => take(source.file))
    : [
        button("Choose the file again", () => picker.click()),
        h("span.hint", "The server keeps its rows, not the file."),
      ];
  const panel = h("form.stack", readingFields(source?.options, sheets), h("div.row", again, picker));
  return h("details", h("summary", sheets ? "Read another sheet" : "Read the file another way"), panel);
}
