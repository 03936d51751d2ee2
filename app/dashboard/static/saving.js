// What was refused, beside what complete sharing would have refused.

import { occasionally } from "./api.js";
import { card, empty, fill, h, table, tile } from "./elements.js";
import { amount, count, percent, sentence } from "./format.js";

const MOST_CLASSES = 16;

const refused = (field) => (row) => [
  count(row[field]),
  row.offered > 0 &&
    row[field] != null &&
    h("span", { class: "hint share" }, percent(row[field] / row.offered)),
];
const COLUMNS = [
  ["Class", (row) => row.call_type, "id"],
  ["Calls", (row) => count(row.offered), "number wide"],
  ["Refused", refused("blocked"), "number"],
  ["With complete sharing", refused("sharing_blocked"), "number"],
];

export function savingCard(route, ...controls) {
  const body = h("div", { id: "saving" });
  const ask = occasionally((sums, why) =>
    fill(body, sums?.decisions ? figures(sums) : empty(sentence(why ?? "no calls in this span"))),
  );
  const explanation = "Beside an estimate for complete sharing, which admits any call that fits.";
  return {
    card: card("What it saved", explanation, controls, body),
    refresh: (span) => ask(route, span),
  };
}

function figures({ cost, sharing_cost: sharing, saving, classes }) {
  const [label, way] = saving < 0 ? ["Lost", "more"] : ["Saved", "less"];
  const share = sharing > 0 && `${percent(Math.abs(saving) / sharing)} ${way}`;
  const busiest = classes.toSorted((a, b) => b.offered - a.offered).slice(0, MOST_CLASSES);
  return [
    h(
      "dl",
      { class: "figures" },
      tile("Cost", amount(cost), "weight refused"),
      tile("Sharing", amount(sharing), "estimated"),
      tile(
        label,
        amount(saving && Math.abs(saving)),
        share,
        saving && (saving > 0 ? "good" : "bad"),
      ),
    ),
    table(COLUMNS, busiest),
  ];
}
