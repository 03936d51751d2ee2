// History's intervals on a time axis. Each is drawn over the time that it covers, and silence is a
// gap.

import { upright } from "./chart.js";
import { time } from "./format.js";

export const POINTS = 200;

const [SHORTEST_SILENCE, LONGEST_PAUSE] = [180, 3600];

export class Timeline {
  #runs = []; // of intervals with no silence between them
  #lack;

  /** `lack` says why, if there are no rows. An interval may have a row for each channel. */
  constructor(rows, span, lack) {
    [this.rows, this.span, this.#lack] = [rows, span, lack];
    const groups = [...Map.groupBy(rows, (row) => `${row.at} ${row.since}`).values()];
    const intervals = groups.map((rows) => ({ rows, from: rows[0].began, at: rows[0].at }));
    const pauses = intervals.map(({ from }, index) => from - intervals[index - 1]?.at);
    // Samples are further apart where a controller reports seldom, or a worker is busy.
    const usual = pauses.slice(1).sort((a, b) => a - b)[(pauses.length - 2) >> 1] ?? 0;
    const silence = Math.max(SHORTEST_SILENCE, this.#slice, Math.min(3 * usual, LONGEST_PAUSE));
    for (const [index, interval] of intervals.entries()) {
      if (pauses[index] <= silence) interval.from = intervals[index - 1].at;
      else this.#runs.push([]);
      this.#runs.at(-1).push(interval);
    }
  }

  /** The least time that can be seen. */
  get #slice() {
    return (this.span.end - this.span.start) / POINTS;
  }

  /** `traces` gives them, if there is anything to draw. `at` is marked. */
  draw(chart, traces, layout, at) {
    if (!this.rows.length) return chart.say(this.#lack);
    const range = [time(this.span.start), time(this.span.end)];
    const x = {
      title: "Time (UTC)",
      type: "date",
      showgrid: false,
      fixedrange: false,
      tickangle: 0,
      nticks: 6,
    };
    return chart.draw(traces(), {
      x: { ...x, range, uirevision: String(range) },
      shapes: at == null ? [] : [upright(time(at))],
      ...layout,
    });
  }

  /** A line of steps. `value` and `text` are given an interval's rows. */
  line(value, look, text) {
    const points = this.#runs.flatMap((run) => [
      { ...run[0], x: run[0].from },
      ...run.map((interval) => ({ ...interval, x: interval.at })),
      { x: run.at(-1).at },
    ]);
    const y = points.map(({ rows }) => (rows && value(...rows)) ?? null);
    // A line too short to see gets a dot.
    const reach = (index, way) =>
      y[index + way] == null ? points[index].x : reach(index + way, way);
    const size = y.map((_, index) => (reach(index, 1) - reach(index, -1) < this.#slice ? 5 : 0));
    return {
      showlegend: Boolean(look.name),
      hoverinfo: look.name ? "all" : "x+y",
      ...look,
      x: points.map((point) => time(point.x)),
      y,
      customdata: points.map((point) => point.at),
      mode: "lines+markers",
      line: { ...look.line, shape: "vh" },
      marker: { size, opacity: 1, line: { width: 0 } },
      ...(text && {
        text: points.map(({ rows }) => (rows ? text(...rows) : "")),
        hovertemplate: "%{text}",
      }),
    };
  }

  /** Shading from `low` to `high` in each interval where they differ. */
  band(low, high, { legendgroup, line: { color } }) {
    const corners = this.#runs.flat().flatMap(({ rows, from, at }) => {
      const [bottom, top] = [low(...rows), high(...rows)];
      const left = Math.min(from, at - this.#slice / 2);
      if (!(bottom < top) || bottom == null) return [];
      return [
        [left, bottom],
        [left, top],
        [at, top],
        [at, bottom],
        [at, null],
      ];
    });
    return {
      legendgroup,
      x: corners.map(([x]) => time(x)),
      y: corners.map(([, y]) => y),
      mode: "none",
      fill: "toself",
      fillcolor: `${color}55`,
      hoverinfo: "skip",
      showlegend: false,
    };
  }

  /** For a heat map: the edges of its columns, and the rows of each. A silence has none. */
  columns() {
    const [edges, columns] = [[], []];
    for (const run of this.#runs) {
      if (edges.length) columns.push([]);
      const visible = Math.min(run[0].from, run.at(-1).at - this.#slice / 2);
      edges.push(Math.max(visible, edges.at(-1) ?? 0), ...run.map(({ at }) => at));
      columns.push(...run.map(({ rows }) => rows));
    }
    return { edges: edges.map(time), columns };
  }
}
