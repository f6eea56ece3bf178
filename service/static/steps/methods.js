// The fields that choose a method, built from the server's catalogue.

import { get } from "../api.js";
import { field, input, select } from "../controls.js";
import { fill, h } from "../dom.js";

const AUTOMATIC = ["", "Automatic"];
const USUAL_MODELS = {
  EEI: "Equal variances (EEI)",
  VVI: "Varying variances (VVI)",
  EEE: "Equal covariances (EEE)",
  VVV: "Varying covariances (VVV)",
};

const capitalised = (title) => (/^.-/.test(title) ? title : title[0].toUpperCase() + title.slice(1));
const titled = ({ name, title }) => [name, capitalised(title)];
let listed;

/** Shows the name until the catalogue has come. */
export function methodTitle(name) {
  const shown = h("span", name);
  (listed ??= get("methods")).then(
    ({ methods }) => fill(shown, capitalised(methods.find((entry) => entry.name === name)?.title ?? name)),
    () => (listed = undefined),
  );
  return shown;
}

function modelsOf(entry) {
  const option = entry.options.properties.model ?? {};
  const codes = (option.anyOf ?? [option]).find((part) => part.type === "string")?.enum ?? [];
  const usual = Object.entries(USUAL_MODELS).filter(([code]) => codes.includes(code));
  return [...usual, ...codes.filter((code) => !(code in USUAL_MODELS))];
}

function ownFields(stage, catalogue, entry, options) {
  const choice = (label, name, values) =>
    values.length > 0 && field(label, select(`${stage}.${name}`, [AUTOMATIC, ...values], options[name]));
  const offered = catalogue.distances.filter((distance) => distance.stage === stage);
  // With no method chosen, sequences are still compared by a distance.
  const takesOne = entry ? entry.distances.length > 0 : stage === "trajectories";
  const label = stage === "states" ? "Distance" : "What makes two paths alike";
  const described = ({ name, title, alike }) => [name, `${capitalised(title)}: ${alike}`];
  return [
    entry && choice("Model", "model", modelsOf(entry)),
    takesOne && choice(label, offered[0].option, offered.map(described)),
  ];
}

export function methodFields(stage, catalogue, spec) {
  const entries = catalogue.methods.filter((entry) => entry.stage === stage);
  const options = spec[stage]?.length > 1 ? {} : { ...[spec[stage]].flat()[0] };
  const method = select(`${stage}.method`, [AUTOMATIC, ...entries.map(titled)], options.method);
  const own = h("div.contents");
  const about = h("p.hint", { "aria-live": "polite" });
  const describe = () => {
    const entry = entries.find(({ name }) => name === method.value);
    for (const { name, value } of own.querySelectorAll("select")) options[name.split(".")[1]] = value;
    fill(about, entry?.assumes);
    fill(own, ownFields(stage, catalogue, entry, options));
  };
  method.addEventListener("change", describe);
  describe();
  const k = options.k === "auto" ? "" : [options.k].flat().join(", ");
  const labels = input(`${stage}.labels`, options.labels?.join(", "), { placeholder: "Optional" });
  return h(
    "div.stack",
    { "data-field": stage },
    h(
      "div.fields",
      field("Method", method),
      own,
      field(`Number of ${stage}`, input(`${stage}.k`, k, { placeholder: "Automatic" }), "Such as 3, or 2-8"),
      field("Names", labels, "Lowest first, with commas. They fix the number."),
    ),
    about,
  );
}
