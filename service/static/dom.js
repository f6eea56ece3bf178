// Builds elements. Strings only ever become text nodes, so nothing in a user's data can act as markup.

/** h("p.note", {id: "x", onclick}, "text", child, [more]); empty children are skipped. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes.filter(Boolean));
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

/** Refills an element, and puts the focus back on the control that has the same id. */
export function refill(element, ...children) {
  const focused = document.activeElement?.id;
  fill(element, children);
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
  return element;
}

/** A user's words within ours. Set apart, a right-to-left name cannot turn the sentence around. */
export const own = (text) => h("bdi", text);

export function heading(title, lead) {
  return h("div.heading", h("h1", { tabindex: -1 }, own(title)), lead && h("p.lead", lead));
}

/** A card under a title and a line that explains it. */
export function titled(title, lead, ...children) {
  return h("section.card.stack", h("div", h("h2", title), h("p.hint", lead)), children);
}

export function table(columns, rows, style = "") {
  const head = h(
    "tr",
    columns.map((column) => (column instanceof Node ? column : h("th", column))),
  );
  return h("div.scroller", { tabindex: 0 }, h(`table.${style}`, h("thead", head), h("tbody", rows)));
}

export function list(items) {
  return h(
    "ul",
    items.map((item) => h("li", item)),
  );
}
