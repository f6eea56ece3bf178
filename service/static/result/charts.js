// The server's charts. They are shown as images, in which nothing can run.

import { download, path, request } from "../api.js";
import { attempt } from "../attempts.js";
import { button, select } from "../controls.js";
import { fill, h } from "../dom.js";

const UNITS = [
  ["standardized", "Standardized"],
  ["original", "Original units"],
];

export function chartFigure(job, chart) {
  const where = path`jobs/${job.id}/charts/${chart.name}`;
  const picture = h("div.picture", h("p.hint", `Drawing “${chart.title}”…`));
  const units =
    chart.has_units && select("units", UNITS, null, { "aria-label": "Units", onchange: () => draw() });
  const draw = () =>
    attempt(picture, async () => {
      const response = await request("GET", where, { query: { format: "svg", units: units.value } });
      const src = URL.createObjectURL(await response.blob());
      URL.revokeObjectURL(picture.firstChild.src);
      fill(picture, h("img", { src, alt: chart.title }));
    });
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
