// Numbers as people read them.

export function figure(value, decimals) {
  if (value == null) return "–";
  const digits = { minimumFractionDigits: decimals, maximumFractionDigits: decimals };
  return value.toLocaleString("en", digits).replace("-", "−");
}

export const count = (value) => figure(value, 0);

export const percent = (share, decimals = 0) => `${figure(100 * share, decimals)}%`;

export const counted = (value, one, many = `${one}s`) => `${count(value)} ${value === 1 ? one : many}`;

export const commaSeparated = (text) =>
  text
    .split(",")
    .map((word) => word.trim())
    .filter(Boolean);

export const lines = (text) =>
  text
    .split("\n")
    .map((line) => line.trim())
    .filter(Boolean);

export const when = (instant) =>
  new Date(instant).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

/** It leaves a title such as k-means as it is. */
export const capitalised = (title) => (/^.-/.test(title) ? title : title[0].toUpperCase() + title.slice(1));

/** A name from the API, such as min_share, as words. */
export const worded = (name) => capitalised(name.replaceAll("_", " "));

/** An item's name without its question's, where it is written as `question [item]`. */
export const itemName = (name, question) =>
  name.startsWith(`${question} [`) && name.endsWith("]") ? name.slice(question.length + 2, -1) : name;
