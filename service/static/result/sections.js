// A section of the server's outline: text, tables and charts, whatever the kind of job.

import { h, list } from "../dom.js";
import { chartFigure } from "./charts.js";
import { clustersForm } from "./clusters.js";
import { tableCard } from "./tables.js";

const TEXT = {
  paragraph: ({ text }) => h("p", text),
  heading: ({ text }) => h("h3", text),
  code: ({ text }) => h("pre", text),
  bullets: ({ items }) => list(items),
};

/** One after another, so that the first is there soonest. */
async function drawAll(figures) {
  for (const { draw } of figures) await draw();
}

export function sectionPanel(view, { blocks }, renamed) {
  const cards = [];
  const figures = [];
  for (const block of blocks) {
    if (block.type === "chart") {
      figures.push(chartFigure(view.job, block));
      cards.push(figures.at(-1).element);
    } else if (block.type === "table") {
      const isClusters = block.is_key && block.stage;
      cards.push(isClusters ? clustersForm(view, block, renamed) : tableCard(view.job, block));
    } else {
      if (!cards.at(-1)?.matches(".prose")) cards.push(h("section.card.prose"));
      cards.at(-1).append(TEXT[block.type](block));
    }
  }
  drawAll(figures);
  return cards;
}
