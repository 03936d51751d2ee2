// A cell's Q-table, against occupancy.

import { Chart, overhead, upright } from "./chart.js";
import { card } from "./elements.js";

/** The query for a table that a chart can hold, however large the cell. */
export const STATES = { points: 400 };

const BUSY_AXIS = { title: "Occupancy (units busy)", showgrid: false, zeroline: false };

export function policyCards() {
  const advantage = new Chart("advantage", "Q(admit) minus Q(reject) against occupancy");
  const visits = new Chart("visits", "Calls at each occupancy");

  async function draw(cell, states, looks) {
    if (!cell || !states) {
      for (const chart of [advantage, visits]) chart.say("No Q-table from that time is available.");
      return;
    }
    const byClass = Map.groupBy(states, (state) => state.call_type);
    const traces = (y, more) =>
      [...looks].flatMap(([name, look]) => {
        const rows = byClass.get(name);
        return rows
          ? { ...look, x: rows.map((row) => row.busy), y: rows.map(y), ...more(look) }
          : [];
      });
    const x = { ...BUSY_AXIS, range: [-0.5, cell.capacity + 0.5] };
    const marks = thresholdMarks(cell, looks);

    const difference = (row) => (row.q_admit == null ? null : row.q_admit - row.q_reject);
    const curves = traces(difference, () => ({
      mode: cell.capacity > 60 ? "lines" : "lines+markers",
    })).filter((curve) => curve.y.some((y) => y != null));
    // A class that is always admitted lies far below zero, and would flatten the others.
    const crosses = (curve) => curve.y.some((y) => y > 0);
    for (const curve of curves) {
      curve.visible = crosses(curve) || !curves.some(crosses) || "legendonly";
    }
    const y = { title: "Extra cost of admitting", hoverformat: ".3~g" };
    if (curves.length) await advantage.draw(curves, { x, y, ...marks });
    else advantage.say("No Q-values: the policy is fixed, or has seen too few calls.");

    if (!states.some((row) => row.visits)) return visits.say("No calls yet.");
    // A large cell's row stands for all the states up to the next.
    const perState = (row, index, rows) => row.visits / (rows[index + 1]?.busy - row.busy || 1);
    const bars = ({ line }) =>
      cell.capacity > 200
        ? { stackgroup: "all", line: { ...line, width: 1 } }
        : { type: "bar", marker: { color: line.color } };
    const layout = { x, y: { title: "Calls" }, barmode: "stack", ...marks };
    await visits.draw(traces(perState, bars), layout);
  }

  const cards = [
    card("Q(admit) − Q(reject)", "Below zero, admitting costs less.", advantage.element),
    card("Visits", "The calls that found the cell in each state.", visits.element),
  ];
  return { cards, draw };
}

/** A line where each class is first refused. The tile's is named, and shaded from there on. */
function thresholdMarks({ threshold, threshold_class: named, thresholds, capacity }, looks) {
  const shade = { type: "rect", yref: "paper", y0: 0, y1: 1, layer: "below", line: { width: 0 } };
  const lines = Object.entries(thresholds)
    .filter(([name, each]) => each < capacity || name === named)
    .map(([name, each]) => upright(each - 0.5, looks.get(name).line.color));
  const x0 = threshold - 0.5;
  return {
    shapes: [{ ...shade, x0, x1: capacity + 0.5, fillcolor: "#e69f0022" }, ...lines],
    annotations: [overhead(`${named}: threshold ${threshold}`, x0, threshold > capacity / 2)],
  };
}
