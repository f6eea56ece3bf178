// The server's sentences name options as a request does. Here they get the names of the console's fields.

const FIELDS = {
  "data.variables": "Variables",
  "data.id": "Person",
  "data.time": "Time",
  "data.time_order": "Order of the times",
  "data.state": "A column of states",
  "data.sequence_columns": "A column for each time",
  "data.repeated": "Measurements side by side",
  "data.gaps": "Gaps in a sequence",
  "data.standardize": "Standardize",
  "data.missing": "Missing answers",
  "data.weight": "Survey weights",
  "data.frequency": "Counts of identical rows",
  "data.where": "Filters",
  "data.reverse": "Items to reverse",
  "data.scales": "Scales",
  where: "Filters",
  evidence: "Testing of the clusters",
  min_share: "Min share",
  missing_values: "Codes for no answer",
  valid_values: "Codes that are real answers",
};
// What stands in straight quotes is the user's own: a column or an answer.
const NAMES = /(?<!\w)'[^']*'|`([^`]+)`|\b(data\.[a-z_]+|min_share)\b/g;

export function plain(text) {
  return text?.replace(NAMES, (whole, ticked, bare) => {
    const name = ticked ?? bare;
    if (Object.hasOwn(FIELDS, name)) return `“${FIELDS[name]}”`;
    return ticked ? `“${ticked.replaceAll("_", " ")}”` : whole;
  });
}
