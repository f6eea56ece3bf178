// Changes to JSON documents, and the mends that make them.

import { path, send } from "./api.js";

const isObject = (value) => value?.constructor === Object;

/** RFC 7396; but options meant for one method go to each of a selection's. */
export function merged(document, patch) {
  if (!isObject(patch)) return patch;
  if (Array.isArray(document) && document.every(isObject)) return document.map((each) => merged(each, patch));
  const parts = new Map(Object.entries(isObject(document) ? document : {}));
  for (const [name, value] of Object.entries(patch)) {
    if (value === null) parts.delete(name);
    else parts.set(name, merged(parts.get(name), value));
  }
  return Object.fromEntries(parts);
}

export const correctDataset = (id, json) => send("PATCH", path`datasets/${id}`, { json });
