// What was found and how far to trust it.

import { h, list } from "../dom.js";
import { plain } from "../wording.js";

function finding({ title, verdict, headline, paragraphs }) {
  return h(
    `section.finding.${verdict ?? ""}`,
    h("h2", title),
    headline && h("p.verdict", headline),
    paragraphs.map((text) => h("p", text)),
  );
}

export function findings({ variables, findings, warnings }) {
  return h(
    "div.stack",
    variables && h("p.hint", variables),
    h("div.findings", findings.map(finding)),
    warnings.length > 0 && h("section.warnings", h("h2", "Take care"), list(warnings.map(plain))),
  );
}
