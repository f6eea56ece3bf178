// Runs what the user asked for, and shows any error beside its cause.

import { Problem } from "./api.js";
import { button } from "./controls.js";
import { h } from "./dom.js";
import { address, here } from "./places.js";
import { plain } from "./wording.js";

let nextId = 0;

/**
 * `place` is busy meanwhile. An error goes to its field in there, or else to its end. Says whether it worked.
 * `menders` has a function for each target of a mend that can be applied from here, which takes the patch.
 */
export async function attempt(place, work, menders = {}) {
  if (place.ariaBusy === "true") return false;
  clearErrors(place);
  place.ariaBusy = "true";
  try {
    await work();
    return true;
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    const mend = (apply) => attempt(place, async () => (await apply(), work()), menders);
    showProblem(place, error, mendButtons(error.actions, menders, mend));
    return false;
  } finally {
    place.ariaBusy = null;
  }
}

/** A button for each action that one of `menders` can apply. `run` is given the function that applies it. */
export function mendButtons(actions, menders, run) {
  return actions
    .filter(({ target }) => menders[target])
    .map(({ label, target, patch }) => button(label, () => run(() => menders[target](patch)), "small"));
}

export const keyLink = (text) => h("a", { href: address({ ...here(), ask: "key" }) }, text);

/** A form that calls `work` with its values and the button that was pressed. `work` may be {run, menders}. */
export function form(selector, work, ...children) {
  const { run = work, menders } = work;
  const onsubmit = (event) => {
    event.preventDefault();
    attempt(element, () => run(new FormData(element), event.submitter), menders);
  };
  const element = h(`form.${selector}`, { onsubmit, novalidate: true }, children);
  return element;
}

function showProblem(place, problem, mends) {
  const ways = [401, 403].includes(problem.status) ? [keyLink("Enter another key")] : mends;
  // A field that takes several forms gets a complaint for each, of which the first is the likeliest.
  const isFirst = ({ field }, n, faults) => faults.findIndex((fault) => fault.field === field) === n;
  const causes = problem.faults.filter(isFirst).map(({ field, detail }, n) => {
    const offered = n === 0 && ways.length > 0 && h("div.row", ways);
    const message = h("div.error", { role: "alert", id: `error-${nextId++}` }, plain(detail), offered);
    const cause = causeOf(place, field);
    if (cause?.matches(".fields > *")) cause.after(message);
    else (cause ?? place).append(message);
    for (let fold = cause; (fold = fold?.parentElement.closest("details"));) fold.open = true;
    const control = cause?.querySelector("input, select, textarea");
    control?.setAttribute("aria-invalid", "true");
    control?.setAttribute("aria-errormessage", message.id);
    return { control, message };
  });
  causes[0].control?.focus();
  causes[0].message.scrollIntoView({ block: "nearest" });
}

/** The visible field with the longest path that leads to this one. */
function causeOf(place, field) {
  return [...place.querySelectorAll("[data-field]")]
    .filter((element) => `${field}.`.startsWith(`${element.dataset.field}.`) && !element.closest("[hidden]"))
    .sort((a, b) => b.dataset.field.length - a.dataset.field.length)[0];
}

function clearErrors(place) {
  for (const message of place.querySelectorAll(".error")) message.remove();
  for (const control of place.querySelectorAll("[aria-invalid]")) control.removeAttribute("aria-invalid");
}
