// How many units a cell needs.

import { occasionally } from "./api.js";
import { Chart, overhead, upright } from "./chart.js";
import { choices } from "./controls.js";
import { card, fill, h } from "./elements.js";
import { count, number, percent, sentence, time } from "./format.js";

const FACTORS = ["1", "1.25", "1.5", "2"];
const [LEAST_DECADE, MARGIN] = [-5, 0.1];

export function planCard(id) {
  const chart = new Chart("plan", "Blocking against capacity");
  const [controls, verdict] = [h("div", { class: "controls" }), h("p", { id: "verdict" })];
  let cell, looks;
  const ask = occasionally((plan, why) => {
    fill(verdict, plan && conclusion(plan));
    return plan ? draw(chart, plan, cell.capacity, looks) : chart.say(sentence(why));
  });

  function refresh(query, ...latest) {
    [cell, looks] = latest;
    const { traffic, target, factor = "1" } = query;
    fill(
      controls,
      choices("Traffic to plan for", [
        ["Present load", { traffic: null }, !traffic],
        ["Busy hour", { traffic: "busy-hour" }, Boolean(traffic)],
      ]),
      choices(
        "Factor on the load",
        FACTORS.map((each) => [`×${each}`, { factor: each }, each === factor]),
      ),
      choices("Caps to meet", [
        ["Its caps", { target: null }, !target],
        ["1% for all", { target: "0.01" }, target === "0.01"],
      ]),
    );
    ask(["cells", id, "planning"], { traffic, load_factor: factor, max_blocking: target });
  }

  const explanation = "Blocking at other capacities. Dashes are complete sharing, and dots a cap.";
  return { card: card("Plan", explanation, controls, verdict, chart.element), refresh };
}

function conclusion({ traffic, max_blocking: caps, least_capacity: least, rows }) {
  const erlangs = Object.values(traffic.erlangs).reduce((sum, each) => sum + each);
  const hour = traffic.busy_hour == null ? "" : ` (the hour from ${time(traffic.busy_hour)} UTC)`;
  const units = (needed) =>
    needed == null ? "more than can be planned" : `${count(needed)} units`;
  const load = `At ${number(erlangs)} erlangs${hour}`;
  if (!Object.keys(caps).length) return `${load}. No class has a cap to size the cell by.`;
  const sharing = `, or ${units(least.complete_sharing)} with complete sharing.`;
  // A cap can be met by shutting the other classes out.
  const price = Object.entries(rows.find((row) => row.capacity === least.policy)?.blocking ?? {})
    .filter(([name]) => !Object.hasOwn(caps, name))
    .map(([name, blocking]) => `${percent(blocking)} of ${name}`);
  return [
    `${load}, the caps need `,
    h("strong", {}, units(least.policy)),
    sharing,
    price.length > 0 && ` At ${count(least.policy)}, it would refuse ${price.join(" and ")}.`,
  ];
}

function draw(chart, { rows, max_blocking: caps }, capacity, looks) {
  const x = rows.map((row) => row.capacity);
  const traces = [...looks].flatMap(([name, look]) => {
    if (!Object.hasOwn(rows[0].blocking, name)) return [];
    const curve = (value) => ({ ...look, x, y: rows.map(value), mode: "lines" });
    const beside = (value, label, dash) => ({
      ...curve(value),
      name: `${look.name}, ${label}`,
      line: { ...look.line, width: 1.25, dash },
      showlegend: false,
    });
    return [
      curve((row) => row.blocking[name]),
      beside((row) => row.sharing_blocking[name], "sharing", "dash"),
      ...(Object.hasOwn(caps, name) ? [beside(() => caps[name], "cap", "dot")] : []),
    ];
  });
  const least = Math.min(LEAST_DECADE, ...Object.values(caps).map((cap) => Math.log10(cap) - 1));
  const present = x[0] <= capacity && capacity <= x.at(-1);
  return chart.draw(traces, {
    x: { title: "Capacity (units)", showgrid: false },
    y: {
      title: "Calls refused",
      type: "log",
      range: [least, MARGIN],
      dtick: 1,
      tickformat: ".3~p",
    },
    shapes: present ? [upright(capacity)] : [],
    annotations: present ? [overhead("now", capacity, true)] : [],
  });
}
