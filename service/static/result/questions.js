// What a stored model asks of a respondent.

const asked = (column, answers) => ({ name: column.name, answers: answers ?? column.levels });

function itemsOf(variables = []) {
  return variables.flatMap(({ items, categories, codes }) =>
    items.map(({ column }) => asked(column, codes ? null : categories)),
  );
}

/** Where a file lists several choices in one cell, that cell is what is asked. */
function measurements({ variables, questions = [], scaling, medians, covariates }) {
  const source = (item) => {
    const listed = questions.find(({ columns, choices }) => choices && columns.includes(item.name));
    return listed
      ? { name: listed.name, choices: listed.choices, isRanked: listed.kind === "ranking" }
      : item;
  };
  const groups = [scaling?.groups, medians?.groups]
    .filter(Boolean)
    .map(({ column, names }) => asked(column, names));
  return [...itemsOf(variables).map(source), ...groups, ...itemsOf(covariates?.variables)];
}

/** {name, and `answers` if one of a few is given, or `choices` if several are} for each column, but the time. */
export function questionsOf(model) {
  const { layout } = model;
  const { preparation } = model.states_model ?? model;
  const states = (n) => layout.channels?.[n].states ?? model.given_states ?? model.states;
  const own = preparation
    ? measurements(preparation)
    : layout.columns.map((column, n) => asked(column, states(n)));
  const all = [...own, ...itemsOf(layout?.covariates?.variables)].filter(
    ({ name }) => name !== layout?.time?.name,
  );
  return [...new Map(all.map((question) => [question.name, question])).values()];
}
