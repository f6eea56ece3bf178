// Check and correct how the columns were read.

import { Problem, get, path } from "../api.js";
import { attempt, form, mendButtons } from "../attempts.js";
import { button, checklist, field, input, select, submit } from "../controls.js";
import { h, heading, own, refill, table } from "../dom.js";
import { counted } from "../format.js";
import { correctDataset, merged } from "../patches.js";
import { address, leaving } from "../places.js";
import { plain } from "../wording.js";
import { datasetName } from "../work/entries.js";
import { Edits } from "./edits.js";
import { rereading } from "./rereading.js";
import { QUESTION_KINDS, codesField, tableRows } from "./rows.js";

function remarks({ dataset, save }) {
  const remark = ({ cause, actions }) => {
    const buttons = mendButtons(actions, { dataset: (patch) => save(patch, item) }, (apply) => apply());
    const item = h("li", plain(cause), buttons.length > 0 && h("div.row", buttons));
    return item;
  };
  const urgentFirst = dataset.remarks.toSorted((a, b) => b.actions.length - a.actions.length);
  return h(
    "section.notes.stack",
    h("h2", "How the file was read"),
    h("ul", urgentFirst.map(remark)),
    rereading(dataset),
  );
}

function tableCodes({ dataset, edits }) {
  const codes = (label, option, placeholder) =>
    codesField(
      label,
      option,
      dataset.options[option],
      (values) => edits.add({ [option]: values }),
      placeholder,
    );
  return h(
    "div.fields.wide",
    codes("Codes that mean “no answer”, in any column", "missing_values", "Such as -99, Don't know"),
    codes("Codes that are real answers, in any column", "valid_values", "None"),
  );
}

function questionMaker({ dataset, send }) {
  const make = (values) => {
    const [name, columns] = [values.get("name").trim(), values.getAll("columns")];
    if (!columns.length) throw new Problem({ field: "columns", detail: "Tick the question's columns." });
    if (!name && columns.length > 1)
      throw new Problem({ field: "name", detail: "Give the question a name." });
    return send({
      questions: { [columns.length > 1 ? name : columns[0]]: { kind: values.get("kind"), columns } },
    });
  };
  const names = dataset.columns.map(({ name }) => name);
  return h(
    "details.card",
    h("summary", "Group columns into a question"),
    form(
      "stack",
      make,
      h(
        "div.fields",
        field("Name of the question", input("name", "")),
        field("Kind", select("kind", QUESTION_KINDS)),
      ),
      checklist("columns", "Its columns, or the one that lists several choices in a cell", names),
      h("div", submit("Make the question", "")),
    ),
  );
}

export async function columnsScreen(dataset, place) {
  const { rows: firstRows } = await get(path`datasets/${dataset.id}/rows`, { query: { limit: 12 } });
  const body = h("div.stack");
  const pending = h("div.row", { hidden: true });
  const edits = new Edits(() => (pending.hidden = edits.isEmpty));
  let saving = Promise.resolve();

  /** Nothing can be typed meanwhile, as the answer replaces every field. */
  async function send(more) {
    const focused = document.activeElement;
    body.inert = true;
    try {
      sheet.dataset = await correctDataset(dataset.id, edits.body(more));
    } finally {
      body.inert = false;
      focused.focus({ preventScroll: true });
    }
    edits.clear();
    render();
  }

  function save(more, where = screen) {
    const menders = { dataset: (patch) => (more = merged(more, patch)) };
    return (saving = attempt(where, () => send(more), menders));
  }

  const sheet = { dataset, firstRows, edits, open: new Set(), send, save };
  const saveTyped = async () => (await saving, edits.isEmpty || save());

  function render() {
    const heads = ["Column", "Type", "Role", h("th.number", "Missing"), "Values"];
    const onkeydown = ({ key, target }) => key === "Enter" && target.type === "text" && saveTyped();
    const card = h(
      "div.card.stack",
      { onkeydown },
      tableCodes(sheet),
      table(heads, tableRows(sheet), "columns"),
    );
    refill(body, remarks(sheet), card, questionMaker(sheet));
  }

  const discard = () => {
    edits.clear();
    screen.querySelector(":scope > .error")?.remove();
    render();
  };
  pending.append(button("Save the changes", saveTyped), button("Discard them", discard, "link"));
  leaving.save = saveTyped;
  render();
  const size = `${counted(dataset.n_rows, "row")} and ${counted(dataset.columns.length, "column")}`;
  const roles = "Answers are clustered, descriptors describe the clusters, and background is left alone.";
  const screen = h(
    "div",
    heading("Check the columns", [own(datasetName(dataset)), ` has ${size}. ${roles}`]),
    body,
    h(
      "div.actions",
      h("a.button.primary", { href: address({ ...place, step: "setup" }) }, "Continue"),
      pending,
    ),
  );
  return screen;
}
