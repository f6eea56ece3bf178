// Lists that the user adds rows to: filters, and named sets of columns.

import { button, checklist, columnEntries, field, input, select } from "../controls.js";
import { h } from "../dom.js";
import { commaSeparated } from "../format.js";

const TESTS = [
  ["in", "Is one of"],
  ["not_in", "Is none of"],
  ["min", "Is at least"],
  ["max", "Is at most"],
];
const MAX_LISTED = 40;

/** `fields(row, id, change)` makes a row's controls. `change(parts)` keeps what they say. */
function rowsOf(draft, list, option, noun, blank, fields) {
  const rows = draft.form[list];
  const redo = (work) => () => {
    work();
    draft.keep();
    draft.render();
  };
  const shown = (row, n) => {
    const change = (parts) => {
      Object.assign(row, parts);
      draft.keep();
    };
    const removal = button(
      `Remove this ${noun}`,
      redo(() => rows.splice(n, 1)),
      "link",
    );
    return h(
      "div.added.stack",
      { role: "group", "aria-label": `${noun} ${n + 1}` },
      fields(row, `${list}-${n}`, change),
      h("div", removal),
    );
  };
  const adder = button(
    `Add a ${noun}`,
    redo(() => rows.push(blank)),
    "small",
    { id: `add-${list}` },
  );
  return h("div.stack", { "data-field": option }, rows.map(shown), h("div", adder));
}

export function filterRows(draft) {
  const { columns } = draft.dataset;
  const fields = ({ column, test, values }, id, change) => {
    const chosen = (part) => ({
      id: `${id}-${part}`,
      onchange: ({ target }) => {
        change({ [part]: target.value, values: [] });
        draft.render();
      },
    });
    const { levels, type } = columns.find(({ name }) => name === column) ?? {};
    const isBound = ["min", "max"].includes(test);
    const read = (text) => (isBound ? [text.trim()].filter(Boolean) : commaSeparated(text));
    const oninput = ({ target }) => change({ values: read(target.value) });
    const isListed = levels?.length <= MAX_LISTED && type !== "number" && !isBound;
    return h(
      "div.fields",
      field(
        "Column",
        select(null, [["", "Choose…"], ...columns.map(({ name }) => name)], column, chosen("column")),
      ),
      field("Test", select(null, TESTS, test, chosen("test"))),
      isListed
        ? h(
            "div.whole",
            checklist(`${id}-values`, "Values", levels, values.map(String), (values) => change({ values })),
          )
        : field(isBound ? "Value" : "Values, with commas", input(null, values.join(", "), { oninput })),
    );
  };
  return rowsOf(draft, "filters", "data.where", "filter", { column: "", test: "in", values: [] }, fields);
}

/** `list` is `scales` or `repeated`. */
export function bundleRows(draft, list, noun, legend) {
  const fields = ({ name, columns }, id, change) => {
    const oninput = ({ target }) => change({ name: target.value });
    return [
      h("div.fields", field(`Name of the ${noun}`, input(null, name, { id, oninput }))),
      checklist(`${id}-columns`, legend, columnEntries(draft.dataset), columns, (columns) =>
        change({ columns }),
      ),
    ];
  };
  return rowsOf(draft, list, `data.${list}`, noun, { name: "", columns: [] }, fields);
}
