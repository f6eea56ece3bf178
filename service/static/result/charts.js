// The server's charts. They are shown as images, in which nothing can run.

import { download, path, request } from "../api.js";
import { attempt } from "../attempts.js";
import { button, select } from "../controls.js";
import { fill, h } from "../dom.js";

const UNITS = [
  ["standardized", "Standardized"],
  ["original", "Original units"],
];

const MIN_SCALE = 0.85;

/** Below this its labels cannot be read, so a narrow screen scrolls it instead. */
function limitShrinking(image) {
  image.style.minWidth = `${MIN_SCALE * image.naturalWidth}px`;
}

export function chartFigure(job, chart) {
  const where = path`jobs/${job.id}/charts/${chart.name}`;
  const picture = h("div.picture", h("p.hint", `Drawing “${chart.title}”…`));
  const units =
    chart.has_units && select("units", UNITS, null, { "aria-label": "Units", onchange: () => draw() });
  const load = async () => {
    const response = await request("GET", where, { query: { format: "svg", units: units.value } });
    const src = URL.createObjectURL(await response.blob());
    const image = h("img", { src, alt: chart.title, onload: () => limitShrinking(image) });
    fill(picture, h("div.scroller", { tabindex: 0 }, image));
  };
  const draw = async () => {
    URL.revokeObjectURL(picture.querySelector("img")?.src);
    fill(picture, h("p.hint", `Drawing “${chart.title}”…`));
    if (units) units.disabled = true;
    if (!(await attempt(picture, load)))
      picture.firstChild.replaceWith(button(`Draw “${chart.title}” again`, draw));
    if (units) units.disabled = false;
  };
  const saver = (format) => {
    const save = () => download(where, { format, units: units.value }, `${chart.name}.${format}`);
    const label = `Download “${chart.title}” as ${format.toUpperCase()}`;
    return button(format.toUpperCase(), () => attempt(caption, save), "link", { "aria-label": label });
  };
  const caption = h(
    "figcaption",
    h("p.hint", chart.caption),
    h("div.row", units, saver("svg"), saver("png")),
  );
  return { element: h("figure.card", picture, caption), draw };
}
