// One cell: what it has learned, and how that has changed.

import { get, nullOn } from "./api.js";
import { line, plain } from "./chart.js";
import { badge, fill, grid, h, heading, notice, tile } from "./elements.js";
import { amount, count, number, percent, time } from "./format.js";
import { Period, spanOf } from "./period.js";
import { linkWith } from "./place.js";
import { planCard } from "./plan.js";
import { STATES, policyCards } from "./policy.js";
import { savingCard } from "./saving.js";
import { classesIn, trendCards } from "./trends.js";

export function cellView(id) {
  const route = ["cells", id];
  const period = new Period(true);
  const [tiles, notices] = [h("dl", { class: "tiles" }), h("div")];
  const [trends, policy] = [trendCards(period.events), policyCards()];
  const [saving, plan] = [savingCard([...route, "history", "saving"]), planCard(id)];

  async function load(query) {
    const past = (table, more) =>
      get([...route, "history", table], { at: query.at, ...more }).catch(nullOn(404, 422, 503));
    const live = await get(route);
    const [cell, states, timeline] = await Promise.all([
      query.at ? past("status") : live,
      query.at ? past("q-table", STATES) : get([...route, "q-table"], STATES),
      period.load([...route, "history"], query),
    ]);
    return async () => {
      const names = [live, cell ?? live].flatMap((each) => Object.keys(each.classes));
      const looks = looksOf([...names, ...classesIn(timeline.rows)]);
      period.show(query, timeline);
      fill(tiles, cell && facts(cell));
      fill(notices, query.at && lookingBack(cell), cell?.shadow && shadowTrial(cell));
      saving.refresh(spanOf(query));
      plan.refresh(query, live, looks);
      await trends.draw(timeline, looks, cell?.at);
      await policy.draw(cell, states, looks);
    };
  }

  return {
    title: id,
    load,
    content: [
      heading("Cell", id, period.controls),
      ...period.content,
      notices,
      tiles,
      grid(trends.cards, policy.cards, saving.card, plan.card),
    ],
  };
}

/** A class looks the same in every chart. */
function looksOf(names) {
  const look = (name, index) => ({ name: plain(name), legendgroup: name, line: line(index) });
  return new Map([...new Set(names)].map((name, index) => [name, look(name, index)]));
}

function facts(cell) {
  const ofCapacity = (units) => `${count(units)} of ${count(cell.capacity)}`;
  const last = cell.updated_at == null ? "no calls yet" : ["last call", time(cell.updated_at)];
  return [
    tile(`Threshold: ${cell.threshold_class}`, ofCapacity(cell.threshold), cell.algorithm),
    cell.calls &&
      tile("Units busy", ofCapacity(cell.busy), [
        Object.entries(cell.busy_by_class)
          .map(([name, units]) => `${name} ${count(units)}`)
          .join(" · "),
        `${count(cell.calls.held)} calls held · ${count(cell.calls.lapsed)} lapsed`,
      ]),
    Object.keys(cell.classes).map((name) => classTile(cell, name)),
    tile("Decisions", count(cell.decisions), last),
  ];
}

function classTile({ classes, thresholds, rates, blocking, caps }, name) {
  const cap = classes[name].max_blocking && caps[name];
  const style = cap && (cap.state === "met" ? "good" : "bad");
  const lowest = cap?.lowest_blocking;
  const details = [
    cap && badge(`${percent(classes[name].max_blocking)} cap ${cap.state}`, style),
    lowest != null && `lowest reachable ${percent(lowest)}`,
    `threshold ${count(thresholds[name])} · weight\u00a0${number(classes[name].weight)}`,
    `${number(rates[name])} calls/s`,
  ];
  return tile(`Blocking: ${name}`, percent(blocking[name]), details, style);
}

function lookingBack(cell) {
  const text = cell
    ? `The figures, Q-values and visits are as of ${time(cell.at)} UTC. `
    : "The cell's state at that time isn't available. ";
  const now = linkWith({ at: null, start: null, end: null });
  return notice(text, h("a", { href: now }, "Back to now"));
}

function shadowTrial({ shadow, cost }) {
  const differed = `${percent(shadow.differed_share)} of ${count(shadow.calls)} calls`;
  const saving = shadow.estimated_saving;
  const whole = shadow.active ? ` of a cost of ${amount(cost)}` : "";
  return notice(
    shadow.active ? "In shadow mode: the advice has" : "Now live. In its trial, the advice",
    ` differed from what was done on ${differed}.`,
    saving != null && ` Following it would have saved about ${amount(saving)}${whole}.`,
  );
}
