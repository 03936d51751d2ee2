// A cell over time.

import { Chart, line } from "./chart.js";
import { card, zoomable } from "./elements.js";
import { count, number } from "./format.js";

const NEUTRAL = 6;

/** Also those that have since been renamed or removed. */
export function classesIn(rows) {
  const fields = new Set(rows.flatMap(Object.keys));
  return [...fields].flatMap((field) => field.match(/^offered_(.*)/s)?.[1] ?? []);
}

export function trendCards(events) {
  const [threshold, blocking, load, cost, busy] = [
    ["threshold", "Thresholds over time"],
    ["blocking", "Blocking over time"],
    ["load", "Estimated arrivals a second over time"],
    ["cost", "Cost per call over time"],
    ["busy", "Units held by counted calls over time"],
  ].map((names) => new Chart(...names, events));
  const busyCard = card(
    "Counted calls",
    "The units held, and the calls that lapsed.",
    busy.element,
  );
  busyCard.hidden = true;

  async function draw(timeline, looks, at) {
    const { rows } = timeline;
    busyCard.hidden = rows.every((row) => row.busy == null);
    const perClass = (traces) => () =>
      classesIn(rows).flatMap((name) =>
        traces((field) => (row) => row[`${field}_${name}`], looks.get(name)),
      );
    const plot = (chart, traces, y) =>
      timeline.draw(chart, traces, { y: { rangemode: "tozero", ...y } }, at);
    const ranged = (value, low, high, look, format) => {
      const range = (row) =>
        format(low(row)) === format(high(row))
          ? ""
          : ` (${format(low(row))} to ${format(high(row))})`;
      const text = (row) => format(value(row)) + range(row);
      return [timeline.band(low, high, look), timeline.line(value, look, text)];
    };

    const thresholds = perClass((of, look) =>
      ranged(of("threshold"), of("lowest_threshold"), of("highest_threshold"), look, count),
    );
    const all = thresholds().flatMap((trace) => trace.y.filter((value) => value != null));
    const [low, high] = [Math.min(...all), Math.max(...all)];
    const margin = Math.max((high - low) / 20, 0.5);
    await plot(threshold, thresholds, {
      title: "Units busy",
      range: [low - margin, high + margin],
      dtick: high - low < 6 ? 1 : undefined,
      tickformat: ",d",
    });

    const blockings = perClass((of, look) => {
      const dotted = { ...look, name: `${look.name} cap`, line: { ...look.line, dash: "dot" } };
      const cap = rows.some(of("cap")) ? [timeline.line(of("cap"), dotted)] : [];
      return [timeline.line(of("blocking"), look), ...cap];
    });
    await plot(blocking, blockings, { title: "Calls refused", tickformat: ".2~%" });

    const rates = perClass((of, look) =>
      ranged(of("rate"), of("rate"), of("highest_rate"), look, number),
    );
    await plot(load, rates, { title: "Calls a second" });

    const perCall = (row) => (row.decisions ? row.cost / row.decisions : null);
    const costs = () => [timeline.line(perCall, { line: line(NEUTRAL) })];
    await plot(cost, costs, { title: "Cost per call", hoverformat: ".3~g" });

    const counted = () => [
      timeline.line((row) => row.busy, { name: "units held", line: line(NEUTRAL) }),
      timeline.line((row) => row.lapsed, { name: "calls lapsed", line: line(4) }),
    ];
    if (!busyCard.hidden) await plot(busy, counted, { title: "Units or calls" });
  }

  const cards = [
    card(
      "Threshold",
      zoomable("A class is admitted below it; shading is its range. Click to look back."),
      threshold.element,
    ),
    card("Blocking", "The share of each class's calls refused.", blocking.element),
    card("Estimated load", "The rates that the learner acts on; shading is a peak.", load.element),
    card("Cost", "The weight of the calls refused, per call asked about.", cost.element),
    busyCard,
  ];
  return { cards, draw };
}
