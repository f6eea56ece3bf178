// The table's row for a column, and for a question, which corrects all of its columns at once.

import { button, field, input, select } from "../controls.js";
import { fill, h, own } from "../dom.js";
import { commaSeparated, count, counted, itemName } from "../format.js";
import { levelsEditor } from "./levels.js";

const TYPES = [
  ["number", "Number"],
  ["ordinal", "Ordered scale"],
  ["category", "Category"],
  ["text", "Text"],
  ["datetime", "Date"],
];
const ROLES = [
  ["answer", "Answer"],
  ["descriptor", "Descriptor"],
  ["id", "Person's id"],
  ["metadata", "Background"],
];
const NOTATIONS = {
  number: ["decimal", "Decimal mark", [".", "A point: 1.5"], [",", "A comma: 1,5"]],
  datetime: ["date_order", "Order in dates", ["dmy", "Day first"], ["mdy", "Month first"]],
};
export const QUESTION_KINDS = [
  ["battery", "Items on one scale"],
  ["multiple", "Tick boxes"],
  ["ranking", "Ranking"],
];

const forAll = (columns, options) => ({
  columns: Object.fromEntries(columns.map(({ name }) => [name, options])),
});

/** What all the values are; undefined if they differ. */
const shared = (values) =>
  new Set(values.map((value) => JSON.stringify(value))).size === 1 ? values[0] : undefined;

export function codesField(label, id, codes, edit, placeholder) {
  const oninput = ({ target }) => edit(commaSeparated(target.value));
  return field(label, input(null, codes?.join(", "), { id, placeholder, oninput }));
}

function notationField(sheet, columns) {
  const [option, label, ...choices] = NOTATIONS[shared(columns.map(({ type }) => type))] ?? [];
  if (!option) return null;
  const said = shared(columns.map(({ name }) => sheet.dataset.column_options[name]?.[option]));
  const onchange = ({ target }) => sheet.save(forAll(columns, { [option]: target.value || null }));
  return field(label, select(null, [["", "As in the file"], ...choices], said, { onchange }));
}

function editorFields(sheet, columns, place) {
  const edit = (options) => sheet.edits.add(forAll(columns, options));
  const codes = (label, option) => {
    const said = shared(columns.map(({ name }) => sheet.dataset.column_options[name]?.[option] ?? []));
    const typed = (values) => edit({ [option]: values });
    return codesField(label, `${option}-${place}`, said, typed, said ? "None" : "They differ");
  };
  const use = (levels) => sheet.save(forAll(columns, { levels }));
  return [
    codes("Codes for no answer", "missing_values"),
    codes("Codes that are real answers", "valid_values"),
    notationField(sheet, columns),
    levelsEditor(
      { levels: shared(columns.map(({ levels }) => levels)) },
      place,
      (levels) => edit({ levels }),
      use,
    ),
  ];
}

function summaryOf({ name, levels, type }, firstRows) {
  const brief = (cell) => (/^-?\d+\.\d{5,}$/.test(cell) ? Number(cell).toFixed(3) : `${cell}`);
  const seen = [...new Set(firstRows.map((row) => row[name]).filter((cell) => cell != null && cell !== ""))];
  const between = levels && type === "ordinal" ? " < " : ", ";
  const shown = levels?.slice(0, 12) ?? seen.slice(0, 4).map(brief);
  return shown.map((text, n) => [n > 0 && between, own(text)]);
}

/** [the row, and its editor below it, which is built when it is first opened] */
function rows(sheet, { name, label, question, style, columns, place, values, fields, kept }) {
  const choice = (option, options, word) => {
    const now = shared(columns.map((column) => column[option]));
    const offered = options.filter(([value]) => value !== "id" || columns.length === 1);
    const onchange = async ({ target }) => {
      const isSaved = await sheet.save({ ...kept, ...forAll(columns, { [option]: target.value }) }, cell);
      if (!isSaved && target.value === "ordinal") show(true); // its answers need an order
      target.value = now ?? ""; // still on show only if the change was refused
    };
    const attributes = { id: `${option}-${place}`, "aria-label": `${word} of ${name}`, onchange };
    return h("td", select(null, now ? offered : [["", "Mixed"], ...offered], now, attributes));
  };
  const editor = h("tr.editor", { "aria-label": `Editing ${name}` });
  const show = (isOpen) => {
    sheet.open[isOpen ? "add" : "delete"](place);
    opener.ariaExpanded = isOpen;
    editor.hidden = !isOpen;
    if (isOpen && !editor.firstChild) {
      fill(editor, h("td", { colspan: 5 }, h("div.fields", fields(), editorFields(sheet, columns, place))));
    }
  };
  const attributes = { id: `edit-${place}`, "aria-label": `Edit ${name}` };
  const opener = button("Edit", () => show(editor.hidden), "link", attributes);
  const isInDoubt = columns.some(({ problem, suspect_codes }) => problem || suspect_codes.length);
  const cell = h(
    "td.values",
    { "data-field": `columns.${name}` },
    h("div.brief", h("div.clipped", values), opener),
    isInDoubt && h("span.badge.no_gap", "Needs a decision, above"),
  );
  show(sheet.open.has(place));
  const row = h(
    `tr.${style}`,
    h(
      "th",
      { scope: "row" },
      own(question ? itemName(name, question) : name),
      label && label !== name && h("div.hint.clipped", { title: label, dir: "auto" }, label),
    ),
    choice("type", TYPES, "Type"),
    choice("role", ROLES, "Role"),
    h("td.number", columns.length === 1 && count(columns[0].n_missing)),
    cell,
  );
  return [row, editor];
}

function wordingField(label, edit) {
  return field(
    "Wording",
    input(null, label, { oninput: ({ target }) => edit({ label: target.value.trim() || null }) }),
  );
}

function columnRows(sheet, column, question) {
  const { name, label } = column;
  const fields = () => wordingField(label, (options) => sheet.edits.add(forAll([column], options)));
  const [place, values] = [sheet.dataset.columns.indexOf(column), summaryOf(column, sheet.firstRows)];
  return rows(sheet, {
    name,
    label,
    question,
    style: question ? "item" : "",
    columns: [column],
    place,
    values,
    fields,
  });
}

function questionRows(sheet, { name, label, kind }, columns) {
  const said = (options) => ({ questions: { [name]: options } });
  const onchange = ({ target }) => sheet.save(said({ kind: target.value }));
  const fields = () => [
    wordingField(label, (options) => sheet.edits.add(said(options))),
    h(
      "div",
      field("Kind of question", select(null, QUESTION_KINDS, kind, { onchange })),
      button("Take the question apart", () => sheet.save(said({ columns: [] })), "link"),
    ),
  ];
  const values = `${Object.fromEntries(QUESTION_KINDS)[kind]}: ${counted(columns.length, "column")}`;
  const place = `question-${sheet.dataset.columns.indexOf(columns[0])}`;
  // Unless it is declared, a question is found only among answers, and would fall apart under another role.
  const kept = said({ kind });
  return [
    rows(sheet, { name, label, style: "question", columns, place, values, fields, kept }),
    columns.map((column) => columnRows(sheet, column, name)),
  ];
}

/** `sheet` has the `dataset`, its `firstRows`, the `edits`, the set of `open` editors, and `save(more, place)`. */
export function tableRows(sheet) {
  const { columns, questions } = sheet.dataset;
  const questionOf = ({ name }) =>
    questions.find((each) => each.name === name || each.columns.includes(name));
  const parts = columns.map((column) => questionOf(column) ?? column);
  const itemsOf = (question) => columns.filter(({ name }) => question.columns.includes(name));
  return [...new Set(parts)].map((part) =>
    part.columns ? questionRows(sheet, part, itemsOf(part)) : columnRows(sheet, part),
  );
}
