// Puts a column's answers in order, from lowest to highest.

import { button } from "../controls.js";
import { h, own, refill } from "../dom.js";

const MAX_LEVELS = 15;

/** Null for a column that has no short list of answers. `moved` and `use` are given the levels in their order. */
export function levelsEditor({ levels }, place, moved, use) {
  if (!levels || levels.length < 2 || levels.length > MAX_LEVELS) return null;
  const order = [...levels];
  const items = h("ol.levels");

  function render() {
    const mover = (text, from, by, sign, word) => {
      const move = () => {
        if (order[from + by] === undefined) return;
        order.splice(from + by, 0, ...order.splice(from, 1));
        moved([...order]);
        render();
      };
      const id = `${word}-${place}-${levels.indexOf(text)}`;
      return button(sign, move, "icon", { id, "aria-label": `Move ${text} ${word}` });
    };
    const item = (text, n) =>
      h("li", own(text), mover(text, n, -1, "↑", "up"), mover(text, n, 1, "↓", "down"));
    return refill(items, order.map(item));
  }

  return h(
    "div",
    h("p.label", "Answers, from lowest to highest"),
    render(),
    button("Use as a scale in this order", () => use(order), "small"),
  );
}
