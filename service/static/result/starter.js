// The form of any analysis that builds on a result.

import { send } from "../api.js";
import { form } from "../attempts.js";
import { submit } from "../controls.js";
import { h } from "../dom.js";
import { correctDataset, merged } from "../patches.js";
import { go } from "../places.js";
import { LITERAL } from "../setup/fields.js";

export const NONE = ["", "None"];

export const literal = (text) => (text.trim() ? LITERAL.read(text.trim()) : undefined);

/** A form that starts the job which `specOf` makes of its values. */
export function starter(job, verb, specOf, ...fields) {
  const patches = [];
  let spec;
  const run = async (values) => {
    spec = patches.reduce(merged, specOf(values));
    go({ job: (await send("POST", "jobs", { json: spec })).id });
  };
  const menders = {
    spec: (patch) => patches.push(patch),
    dataset: (patch) => correctDataset(spec.dataset_id ?? job.dataset_id, patch),
  };
  const element = form("stack", { run, menders }, fields, h("div", submit(verb, "")));
  element.addEventListener("input", () => patches.splice(0));
  return element;
}
