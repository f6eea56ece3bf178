// A platform's whole flow, on types generated from /openapi.json. It uses no cast but on parsed JSON.

import createClient from "openapi-fetch";
import type { components, paths, webhooks } from "./api.js";

type Schemas = components["schemas"];
type Delivered = webhooks["job-ended"]["post"]["requestBody"]["content"]["application/json"];

declare const process: { argv: string[] };
const [baseUrl, key] = process.argv.slice(2);
const clientOf = (secret: string) => createClient<paths>({ baseUrl, headers: { Authorization: `Bearer ${secret}` } });
const api = clientOf(key);

async function ok<T>(call: Promise<{ data?: T; error?: unknown }>): Promise<T> {
  const { data, error } = await call;
  if (data === undefined) throw new Error(JSON.stringify(error));
  return data;
}

async function run(body: Schemas["JobSpec"]) {
  let job = await ok(api.POST("/v1/jobs", { body }));
  const path = { job_id: job.id };
  while (!job.finished_at) job = await ok(api.GET("/v1/jobs/{job_id}", { params: { path, header: { prefer: "wait=30" } } }));
  return { job, path, result: await ok(api.GET("/v1/jobs/{job_id}/result", { params: { path } })) };
}

const rows = Array.from({ length: 90 }, (_, i) => ({
  id: `p${i}`,
  a: 6 * (i % 3) + Math.sin(i),
  b: 6 * (i % 3) + Math.cos(2 * i),
  spend: 10 * (i % 3) + Math.sin(3 * i),
}));
const { id: dataset_id } = await ok(api.POST("/v1/datasets", { body: { rows }, params: { query: { name: "TypeScript" } } }));
await ok(api.PATCH("/v1/datasets/{dataset_id}", { params: { path: { dataset_id } }, body: { columns: { a: { missing_values: [99] } } } }));

const data = { variables: ["a", "b"] };
const fit = await run({ kind: "states", dataset_id, data, states: { k: 3 }, evidence: "none" });
if (fit.result.kind !== "states" || fit.job.spec.kind !== "states") throw new Error("another kind");
const sizes: number[] = fit.result.states.sizes;
const variables: string[] | null | undefined = fit.job.spec.data?.variables;

const grid = await run({ kind: "selection", dataset_id, data, states: { method: ["kmeans", "ward.D2"], k: [2, 3] } });
const candidates = grid.result.kind === "selection" ? grid.result.selection.candidates.length : 0;
const outcomes = await run({ kind: "outcomes", job_id: fit.job.id, outcomes: ["spend"] });
const compared = outcomes.result.kind === "outcomes" ? Object.keys(outcomes.result.outcomes ?? {}) : [];

const table = await ok(api.GET("/v1/jobs/{job_id}/tables/{name}", { params: { path: { ...fit.path, name: "observations" } } }));
const firstId: string | number | boolean | null = typeof table === "string" ? null : table.rows[0].id;

const { token } = await ok(api.POST("/v1/jobs/{job_id}/links", { params: { path: fit.path } }));
const browser = createClient<paths>({ baseUrl });
const stream = await ok(browser.GET("/v1/jobs/{job_id}/events", { params: { path: fit.path, query: { token } }, parseAs: "text" }));
const event: Schemas["Job"] = JSON.parse(stream.split("data: ")[1]);
const chart = await ok(browser.GET("/v1/jobs/{job_id}/charts/{name}", { params: { path: { ...fit.path, name: "profiles" }, query: { token } } }));
const isVegaLite = typeof chart !== "string" && chart.$schema.includes("vega-lite");

await ok(api.PUT("/v1/aliases/{name}", { params: { path: { name: "ts" } }, body: { model_id: fit.result.states.model_id ?? "" } }));
const { secret } = await ok(api.POST("/v1/keys", { body: { scope: "publishable", model_id: "ts" } }));
const scored = await ok(clientOf(secret).POST("/v1/models/{model_id}/assign", { params: { path: { model_id: "ts" } }, body: [{ a: 12, b: 12 }] }));
const [assignment] = scored.assignments;
const state = "state" in assignment ? assignment.state : null;

const { error } = await api.POST("/v1/jobs", { body: { kind: "states", dataset_id, states: { k: 0 } } });
const mends = error?.mend?.actions.map((action) => action.target);

export const verdictOf = (delivered: Delivered) => delivered.data.summary?.verdict;
export const refused: Schemas["JobSpec"][] = [
  // @ts-expect-error k-means has no covariance model
  { kind: "states", dataset_id, states: { method: "kmeans", model: "VVV" } },
  // @ts-expect-error an outcomes job names a job
  { kind: "outcomes", dataset_id },
];

console.log(JSON.stringify({ sizes, variables, candidates, compared, firstId, status: event.status, isVegaLite, state, mends }));
