// Lets others see the report, and other programs use the model.

import { Problem, get, path, send } from "../api.js";
import { form } from "../attempts.js";
import { field, input, select, submit } from "../controls.js";
import { fill, h, own, titled } from "../dom.js";
import { when } from "../format.js";
import { copyable, newKey } from "../keys/making.js";

const LIFETIMES = [
  [86_400, "A day"],
  [3600, "An hour"],
  [900, "15 minutes"],
];

function linkCard({ job }) {
  const made = h("div");
  const share = async (values) => {
    const links = await send("POST", path`jobs/${job.id}/links`, { query: Object.fromEntries(values) });
    const hint = `It works until ${when(links.expires_at)}, or until your key is revoked.`;
    fill(made, copyable("Link to the report", new URL(links.report, document.baseURI).href, hint));
  };
  return titled(
    "Share the report",
    "Anyone with the link can read the full report, with no key. To share it for longer, download it.",
    form("row.inline", share, field("For how long", select("seconds", LIFETIMES)), submit("Make a link", "")),
    made,
  );
}

async function aliasCard({ modelId }) {
  const [state, made] = [h("div.stack", { role: "status" }), h("div")];
  const known = h("datalist", { id: "aliases" });
  const keyMaker = ({ name }) => {
    const make = async () => fill(made, await newKey({ scope: "publishable", model_id: name, name }));
    return form(
      "row",
      make,
      h("p", "The alias ", h("strong", own(name)), " names this model."),
      submit("Make a key for a web page", "small"),
    );
  };
  const show = async () => {
    const { items } = await get("aliases");
    fill(
      known,
      items.map(({ name }) => h("option", { value: name })),
    );
    return fill(state, items.filter(({ model_id }) => model_id === modelId).map(keyMaker));
  };
  const point = async (values) => {
    const name = values.get("name").trim();
    if (!/^\w[\w.@-]{0,63}$/.test(name)) {
      throw new Problem({
        field: "name",
        detail: "Use up to 64 Latin letters, digits and _ . @ -, with no spaces.",
      });
    }
    await send("PUT", path`aliases/${name}`, { json: { model_id: modelId } });
    await show();
  };
  const name = field("Alias", input("name", "", { list: "aliases", placeholder: "Such as segments" }));
  return titled(
    "Score people from a web page or a survey platform",
    "They name the model by an alias. After a refit, give the new model the same alias, and they follow.",
    form("row.inline", point, name, known, submit("Point it at this model", "")),
    await show(),
    made,
  );
}

export async function sharingPanel(view) {
  return [linkCard(view), view.modelId && (await aliasCard(view))];
}
