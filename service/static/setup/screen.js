// Choose the analysis, or leave it automatic.

import { send } from "../api.js";
import { form } from "../attempts.js";
import { catalogue } from "../catalogue.js";
import { submit } from "../controls.js";
import { h, heading, own, refill } from "../dom.js";
import { correctDataset, merged } from "../patches.js";
import { go } from "../places.js";
import { datasetName } from "../work/entries.js";
import { filtersFold, layoutCards, moreFold, scalesFold, timeFields, variablesFields } from "./data.js";
import { openDraft } from "./draft.js";
import { methodFields } from "./methods.js";
import { checkedNames, formFrom, selectionFrom, specFrom, whatApplies } from "./spec.js";

const GOALS = [
  ["states", "Groups of similar rows", "Segments, profiles or classes. We call them states."],
  ["trajectories", "Paths over time", "Groups of people who change alike."],
];
const GIVEN_STATES = { none: "None: use the states as they are", isOptional: true };

function parts(draft, known) {
  const applies = whatApplies(draft.form, known);
  const card = (title, ...children) => h("section.card.stack", title && h("h2", title), children);
  const times = applies.isOverTime && card(null, timeFields(draft));
  const states = applies.isMeasured || !applies.trajectories ? {} : GIVEN_STATES;
  return [
    card(null, layoutCards(draft, "goal", "What are you looking for?", GOALS)),
    applies.trajectories && times,
    applies.isMeasured && card("Variables", variablesFields(draft)),
    applies.states && card("States", methodFields(draft, "states", applies, known, states)),
    applies.trajectories ? card("Trajectories", methodFields(draft, "trajectories", applies, known)) : times,
    filtersFold(draft),
    applies.isMeasured && scalesFold(draft),
    moreFold(draft, applies),
  ];
}

export async function setupScreen(dataset, place) {
  const [draft, known] = await Promise.all([openDraft(dataset, place), catalogue()]);
  const body = h("div.stack");
  draft.render = () => refill(body, parts(draft, known));
  const spec = () => specFrom(draft.form, draft.dataset, whatApplies(draft.form, known));
  const run = async (_, pressed) => {
    const json = pressed?.value === "compare" ? selectionFrom(spec(), known) : checkedNames(spec());
    go({ job: (await send("POST", "jobs", { json })).id });
  };
  const menders = {
    dataset: async (patch) => (draft.dataset = await correctDataset(dataset.id, patch)),
    spec(patch) {
      const mended = formFrom(merged(spec(), patch), draft.dataset);
      // A spec does not show that the columns of states are to be found automatically.
      const source = draft.form.source === "wide" && !patch.data ? "wide" : mended.source;
      Object.assign(draft.form, mended, { source });
      draft.keep();
      draft.render();
    },
  };
  const actions = h(
    "div.actions",
    submit("Run the analysis"),
    submit("Compare candidates first", "", { value: "compare" }),
  );
  const lead = [
    "For ",
    own(datasetName(dataset)),
    ". What you leave automatic is decided for you, and listed with the result.",
  ];
  return h(
    "div",
    heading("Choose the analysis", lead),
    form("stack", { run, menders }, draft.render(), actions),
  );
}
