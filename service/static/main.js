// Shows the screen that the address names.

import { Problem, get, key, path } from "./api.js";
import { keyLink } from "./attempts.js";
import { columnsScreen } from "./columns/screen.js";
import { button } from "./controls.js";
import { fill, h, heading } from "./dom.js";
import { keyScreen, ownKey } from "./keys/entry.js";
import { keysScreen } from "./keys/screen.js";
import { address, here, leaving, reload } from "./places.js";
import { progressScreen } from "./result/progress.js";
import { resultScreen } from "./result/screen.js";
import { setupScreen } from "./setup/screen.js";
import { datasetScreen } from "./work/dataset.js";
import { homeScreen } from "./work/home.js";

const DATASET_STEPS = { data: datasetScreen, columns: columnsScreen, setup: setupScreen };
let visit = new AbortController();

/** {screen, step, dataset: the id of the one in hand} */
async function screenFor(place, signal) {
  if (!key.get() || place.ask === "key") return { screen: keyScreen() };
  const own = await ownKey();
  showScope(own.scope);
  if (place.page === "keys" || own.scope === "operator") return { screen: await keysScreen(own) };
  if (place.job) {
    const job = await get(path`jobs/${place.job}`);
    const screen = job.status === "succeeded" ? await resultScreen(job) : progressScreen(job, signal);
    return { screen, step: "result", dataset: job.dataset_id };
  }
  if (!place.dataset) return { screen: await homeScreen(), step: "data" };
  const dataset = await get(path`datasets/${place.dataset}`);
  const step = Object.hasOwn(DATASET_STEPS, place.step) ? place.step : "columns";
  return { screen: await DATASET_STEPS[step](dataset, place), step, dataset: dataset.id };
}

function troubleScreen(problem) {
  if (!(problem instanceof Problem)) throw problem;
  if ([401, 403].includes(problem.status)) return { screen: keyScreen(problem) };
  const isGone = problem.status === 404;
  const cause = isGone ? "It has been deleted, or belongs to another key's workspace." : problem.message;
  const screen = h(
    "div.narrow",
    heading(isGone ? "That is not here" : "That did not work"),
    h("p.error", { role: "alert" }, cause),
    h(
      "div.row",
      h("a.button", { href: "#" }, "Back to your work"),
      isGone ? keyLink("Enter another key") : button("Try again", reload),
    ),
  );
  return { screen };
}

function showScope(scope) {
  const banner = document.getElementById("scope");
  banner.hidden = scope !== "read";
  fill(banner, "This key can look, but not change anything. ", keyLink("Enter another key"));
}

function showSteps(current, place, dataset) {
  const carried = { dataset, example: place.example, like: place.job ?? place.like };
  const steps = [
    ["data", "Data", dataset ? { ...carried, step: "data" } : {}],
    ["columns", "Columns", dataset && carried],
    ["setup", "Analysis", dataset && { ...carried, step: "setup" }],
    ["result", "Result", carried.like && { job: carried.like }],
  ];
  const link = ([step, name, target]) =>
    h("li", h("a", { href: target && address(target), "aria-current": step === current && "step" }, name));
  fill(document.getElementById("steps"), current && steps.map(link));
}

async function show(event) {
  if (leaving.save && !(await leaving.save())) return history.replaceState(null, "", event.oldURL);
  leaving.save = null;
  visit.abort();
  const { signal } = (visit = new AbortController());
  const { key: given, ...place } = here();
  if (given) {
    key.set(given);
    history.replaceState(null, "", address(place));
  }
  const main = document.getElementById("screen");
  main.inert = true;
  document.getElementById("scope").hidden = true;
  const { screen, step, dataset } = await screenFor(place, signal).catch(troubleScreen);
  if (signal.aborted) return;
  main.inert = false;
  showSteps(step, place, dataset);
  const title = fill(main, screen).querySelector("h1");
  document.title = `${title.textContent} · clusterwise`;
  title.focus({ preventScroll: true });
  scrollTo(0, 0);
}

addEventListener("hashchange", show);
// A file that misses the drop zone would otherwise replace the page.
for (const type of ["dragover", "drop"]) addEventListener(type, (event) => event.preventDefault());
show();
