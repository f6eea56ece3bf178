// Calls the public API with the user's key.

import { showCurl } from "./curl.js";

const STORED_KEY = "clusterwise-key";

export const key = {
  get: () => sessionStorage.getItem(STORED_KEY),
  /** Drafts go with the old key, as they are of its workspace. */
  set(value) {
    if (value !== key.get()) sessionStorage.clear();
    sessionStorage.setItem(STORED_KEY, value);
  },
};

/** An RFC 9457 problem from the server, or a fault found before asking it. */
export class Problem extends Error {
  constructor({ detail, field, errors, status, mend }) {
    super(mend?.cause ?? detail);
    this.status = status;
    this.actions = mend?.actions ?? [];
    this.faults = mend || !errors ? [{ field, detail: this.message }] : errors;
  }
}

/** path`jobs/${id}` escapes what is put into it. */
export function path(fixed, ...values) {
  return String.raw({ raw: fixed }, ...values.map(encodeURIComponent));
}

/** `shown` marks a call that the user asked for, which is then displayed as a curl command. */
export async function request(method, where, options = {}) {
  const { query = {}, json, file, headers, shown, saveAs, secret = key.get() } = options;
  const url = new URL(`v1/${where}`, document.baseURI);
  url.search = new URLSearchParams(Object.entries(query).filter(([, value]) => value));
  if (shown) showCurl({ method, url, json, file, saveAs });
  let response;
  try {
    response = await fetch(url, {
      method,
      body: file ?? (json && JSON.stringify(json)),
      headers: {
        Authorization: `Bearer ${secret}`,
        "Content-Type": file ? "application/octet-stream" : "application/json",
        ...headers,
      },
    });
  } catch {
    throw new Problem({ detail: "The server cannot be reached. Check that it is running, and try again." });
  }
  if (response.ok) return response;
  const unexplained = { detail: `The server answered with status ${response.status}.` };
  throw new Problem({ ...(await response.json().catch(() => unexplained)), status: response.status });
}

export const get = async (where, options) => (await request("GET", where, options)).json();

export const send = async (method, where, options) =>
  (await request(method, where, { shown: true, ...options })).json();

export const remove = (where, options) => request("DELETE", where, { shown: true, ...options });

export async function download(where, query, saveAs) {
  const response = await request("GET", where, { query, saveAs, shown: true });
  const href = URL.createObjectURL(await response.blob());
  Object.assign(document.createElement("a"), { href, download: saveAs }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
