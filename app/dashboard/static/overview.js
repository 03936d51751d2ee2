// Cells and networks, the worst first.

import { nullOn, page } from "./api.js";
import { cursorPager, pager, searchBox } from "./controls.js";
import { badge, card, empty, fill, h, notice, table } from "./elements.js";
import { count, percent, time } from "./format.js";
import { Health } from "./health.js";
import { periodLinks, spanOf } from "./period.js";
import { linkTo, linkWith } from "./place.js";
import { savingCard } from "./saving.js";

const PAGE = 15;

const name = (kind, flag) => (row) => [
  h("a", { href: linkTo([kind, row.id]) }, row.id),
  row.error ? badge("unreadable") : flag(row),
];

function blocking(row) {
  const classes = Object.keys(row).filter((field) => field.startsWith("blocking_"));
  const show = (field) => `${field.slice("blocking_".length)} ${percent(row[field])}`;
  return classes.map(show).join(" · ");
}

const COLUMNS = {
  cells: [
    ["Cell", name("cells", (row) => row.over_cap && badge("over cap")), "id"],
    ["Weight refused", (row) => percent(row.cost_share), "number"],
    ["Threshold", (row) => `${count(row.threshold)} of ${count(row.capacity)}`, "number"],
    ["Blocking", blocking, "wide"],
    ["Algorithm", (row) => row.algorithm, "wide"],
    ["Decisions", (row) => count(row.decisions), "number wide"],
    ["Last call (UTC)", (row) => time(row.updated_at), "number wide"],
  ],
  networks: [
    ["Network", name("networks", (row) => row.only_successes && badge("no losses")), "id"],
    ["Recent delivery", (row) => percent(row.recent_delivery), "number"],
    ["Channels", (row) => count(row.channel_count), "number"],
    ["Algorithm", (row) => row.algorithm, "wide"],
    ["Transmissions", (row) => count(row.plays), "number wide"],
    ["Last feedback (UTC)", (row) => time(row.last_feedback_at), "number wide"],
  ],
};

export function overview() {
  const health = new Health();
  const firstPages = { cells: null, networks: null, cellsAfter: null, networksAfter: null };
  const search = searchBox("Search by id", "search", firstPages);
  const [notices, periods] = [h("div"), h("div", { class: "controls" })];
  const lists = { cells: h("div", { id: "cells" }), networks: h("div", { id: "networks" }) };
  const saving = savingCard(["overview", "saving"], periods);

  async function load(query) {
    search.follow();
    const kinds = Object.keys(lists);
    const offset = (kind) => Math.max(parseInt(query[kind]) || 0, 0);
    const wanted = { search: query.search, limit: PAGE };
    const ranked = (kind) => page(["overview", kind], { ...wanted, cursor: offset(kind) });
    const unranked = (kind) => page([kind], { ...wanted, cursor: query[`${kind}After`] });
    const [storeUp, ranking] = await Promise.all([
      health.refresh(),
      Promise.all(kinds.map(ranked)).catch(nullOn(503)),
    ]);
    const pages = ranking ?? (await Promise.all(kinds.map(unranked)).catch(nullOn(503)));
    return async () => {
      health.show(storeUp, ranking !== null);
      const fallback = "History is unavailable, so the lists are in order of id.";
      fill(notices, !ranking && pages && notice(fallback));
      for (const [index, kind] of kinds.entries()) {
        const found = pages?.[index];
        fill(lists[kind], found ? list(kind, found, offset(kind), query) : empty("Unavailable."));
      }
      fill(periods, periodLinks(query));
      saving.refresh(spanOf(query));
    };
  }

  return {
    title: "Overview",
    load,
    failed: () => health.showUnknown(),
    content: [
      h("div", { class: "heading" }, h("h1", {}, "Overview"), search.element),
      health.element,
      notices,
      card(
        "Cells",
        "The active first: those over a cap, then by the share of weight refused.",
        lists.cells,
      ),
      card("Networks", "The active first, by the lowest recent delivery.", lists.networks),
      saving.card,
    ],
  };
}

function list(kind, { rows, next, total }, offset, query) {
  const shown = rows.length ? table(COLUMNS[kind], rows) : nothing(kind, next || total, query);
  if (total === null) return [shown, cursorPager("", `${kind}After`, next)];
  const before = Math.max(Math.min(offset, total) - PAGE, 0);
  return [
    shown,
    pager(
      rows.length > 0 && `${count(offset + 1)}–${count(offset + rows.length)} of ${count(total)}`,
      ["Previous", offset > 0 && linkWith({ [kind]: before })],
      ["Next", next && linkWith({ [kind]: next })],
    ),
  ];
}

function nothing(kind, elsewhere, { search }) {
  if (elsewhere) return empty("None on this page.");
  if (search) return empty(`No ${kind} match “${search}”.`);
  const [put, demo] = [`PUT /${kind}/{id}`, "guardband-sim demo --watch"].map((text) =>
    h("code", {}, text),
  );
  return empty(`No ${kind} yet. Make one with `, put, ", or try ", demo, ".");
}
