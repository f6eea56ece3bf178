// A section of the server's outline: text, tables and charts, whatever the kind of job.

import { h, list } from "../dom.js";
import { plain } from "../wording.js";
import { chartFigure } from "./charts.js";
import { clustersForm, givenStatesForm } from "./clusters.js";
import { tableCard } from "./tables.js";

const TEXT = {
  paragraph: ({ text }) => h("p", plain(text)),
  heading: ({ text }) => h("h3", text),
  code: ({ text }) => h("pre", text),
  bullets: ({ items }) => list(items.map(plain)),
};

/** One after another, so that the first is there soonest. */
async function drawAll(figures) {
  for (const { element, draw } of figures) {
    await draw();
    if (!element.isConnected) return; // the user has left
  }
}

export function sectionPanel(view, { name, blocks }, renamed) {
  const cards = [];
  const figures = [];
  for (const block of blocks) {
    if (block.type === "chart") {
      figures.push(chartFigure(view.job, block));
      cards.push(figures.at(-1).element);
    } else if (block.type === "table") {
      const isClusters = block.is_key && view.stages.includes(name);
      cards.push(isClusters ? clustersForm(view, block, renamed) : tableCard(view.job, block));
      const { states, trajectories } = view.result;
      if (isClusters && !states && trajectories.states.length) cards.push(givenStatesForm(view, renamed));
    } else {
      if (!cards.at(-1)?.matches(".prose")) cards.push(h("section.card.prose"));
      cards.at(-1).append(TEXT[block.type](block));
    }
  }
  drawAll(figures);
  return cards;
}
