// The workspace's keys and aliases; for an operator, the workspaces.

import { get, key, path, remove, send } from "../api.js";
import { form, keyLink } from "../attempts.js";
import { button, field, input, select, submit } from "../controls.js";
import { confirm } from "../dialogs.js";
import { fill, h, heading, own, titled } from "../dom.js";
import { when } from "../format.js";
import { pagedList } from "../paging.js";
import { reload } from "../places.js";
import { entry } from "../work/entries.js";
import { newKey } from "./making.js";

const SCOPES = { full: "Full", read: "Read-only", publishable: "Publishable", operator: "Operator's" };
const MANAGED = { full: ["read", "publishable"], operator: ["full", "read", "publishable"] };
const ALL = { query: { limit: 1000 } };

function deleter(verb, name, consequence, where) {
  const work = () => remove(where).then(reload);
  const ask = () => confirm([`${verb} `, own(name), "?"], consequence, verb, work);
  return button(verb, ask, "link", { "aria-label": `${verb} ${name}` });
}

function keyEntry(made, caller) {
  const name = made.name || made.id;
  const facts = [
    SCOPES[made.scope],
    caller.scope === "operator" && made.workspace_id,
    made.model_id && `scores with ${made.model_id}`,
    made.dataset_id && `posts to ${made.dataset_id}`,
    made.id === caller.id && "in use here",
    made.revoked_at ? `revoked ${when(made.revoked_at)}` : when(made.created_at),
  ];
  const consequence = "Whatever uses it, and the links that it shared, stop working at once.";
  const canRevoke = !made.revoked_at && MANAGED[caller.scope].includes(made.scope);
  return entry(own(name), facts, canRevoke && deleter("Revoke", name, consequence, path`keys/${made.id}`));
}

async function reachFields(caller) {
  if (caller.scope === "operator") {
    const { items } = await get("workspaces", ALL);
    const workspaces = items.map(({ id }) => id);
    return [
      field("Scope", select("scope", ["full", "read"].map(scoped))),
      field("Workspace", select("workspace_id", workspaces)),
    ];
  }
  const [aliases, datasets] = await Promise.all([get("aliases"), get("datasets", ALL)]);
  const none = ["", "None"];
  const forPages = h(
    "div.contents",
    { hidden: true },
    field("Scores with the alias", select("model_id", [none, ...aliases.items.map(({ name }) => name)])),
    field(
      "Posts to the dataset",
      select("dataset_id", [none, ...datasets.items.map(({ id, name }) => [id, name ?? id])]),
    ),
  );
  const onchange = ({ target }) => {
    forPages.hidden = target.value !== "publishable";
    for (const control of forPages.querySelectorAll("select")) control.value = "";
  };
  return [field("Scope", select("scope", MANAGED.full.map(scoped), null, { onchange })), forPages];
}

const scoped = (scope) => [scope, SCOPES[scope]];

async function keysCard(caller) {
  const [listed, made] = [h("div"), h("div")];
  const list = async () => fill(listed, await pagedList("keys", { entry: (each) => keyEntry(each, caller) }));
  const make = async (values) => {
    fill(made, await newKey(Object.fromEntries([...values].filter(([, value]) => value))));
    await list();
  };
  const fields = h("div.fields", field("What it is for", input("name", "")), await reachFields(caller));
  const lead =
    "A read-only key sees everything. A publishable one can stand in a web page, to score or post answers.";
  return titled(
    "Keys",
    lead,
    form("stack", make, fields, h("div", submit("Make a key", "")), made),
    await list(),
  );
}

async function aliasesCard() {
  const { items } = await get("aliases");
  const consequence = "Pages and hooks that name it can no longer score.";
  const alias = ({ name, model_id, updated_at }) =>
    entry(
      own(name),
      [model_id, when(updated_at)],
      deleter("Remove", name, consequence, path`aliases/${name}`),
    );
  const lead =
    "An alias names a model, so that pages follow a refit. Make or move one on a result's Share tab.";
  return titled("Aliases", lead, items.length > 0 && h("ul.entries", items.map(alias)));
}

async function workspacesCard() {
  const consequence = "Its keys, datasets, analyses and models are deleted.";
  const workspace = ({ id, created_at }) =>
    entry(own(id), [when(created_at)], deleter("Delete", id, consequence, path`workspaces/${id}`));
  const make = (values) => send("POST", "workspaces", { json: { id: values.get("id") } }).then(reload);
  return titled(
    "Workspaces",
    "Each has its own data and keys.",
    form("row.inline", make, field("Id", input("id", "")), submit("Make a workspace", "")),
    await pagedList("workspaces", { entry: workspace }),
  );
}

export async function keysScreen(caller) {
  const isOperator = caller.scope === "operator";
  const cards = await Promise.all([
    MANAGED[caller.scope] && keysCard(caller),
    isOperator ? workspacesCard() : aliasesCard(),
  ]);
  const forget = () => {
    key.set("");
    reload();
  };
  const lead = isOperator
    ? "An operator's key manages workspaces and keys. To analyse data, make a full key and enter that."
    : `This tab uses a ${SCOPES[caller.scope].toLowerCase()} key of the workspace ${caller.workspace_id}.`;
  const mine = h("div.row", keyLink("Enter another key"), button("Forget this key", forget, "link"));
  return h("div", heading("Keys", lead), h("div.stack", mine, cards));
}
