// The span of history on show: one that the address fixes, or a period up to the latest traffic.

import { pages } from "./api.js";
import { choices, link } from "./controls.js";
import { download } from "./csv.js";
import { fill, h } from "./elements.js";
import { time } from "./format.js";
import { here, linkWith } from "./place.js";
import { POINTS, Timeline } from "./timeline.js";

const HOUR = 3600;
const PERIODS = new Map([
  ["1h", HOUR],
  ["6h", 6 * HOUR],
  ["1d", 24 * HOUR],
  ["7d", 7 * 24 * HOUR],
  ["30d", 30 * 24 * HOUR],
]);

const chosen = ({ period }) => (PERIODS.has(period) ? period : "1d");
const spanning = (start, end) => ({ start: Math.max(Math.floor(start), 0), end: Math.ceil(end) });

/** As the history routes take it. */
export function spanOf(query) {
  const [start, end, at] = [query.start ?? 0, query.end, query.at].map(Number);
  const last = PERIODS.get(chosen(query));
  if (start < end) return { start, end };
  return at ? spanning(at - last / 2, at + last / 2) : { last };
}

export function periodLinks(query) {
  const option = (period) => [
    period,
    { period, start: null, end: null },
    !query.end && period === chosen(query),
  ];
  return choices("Period", [...PERIODS.keys()].map(option));
}

export class Period {
  #links = h("div", { class: "controls" });
  #summary = h("summary");
  #failure = h("p", { class: "notice bad", role: "alert", hidden: true });
  #inputs = {};
  #filledFor;
  #route;
  #shown;

  /** With `looksBack`, a time can be chosen as well as a span. */
  constructor(looksBack) {
    const field = (name, label, required) => {
      this.#inputs[name] = h("input", { type: "datetime-local", step: 1, required });
      return h("label", {}, label, this.#inputs[name]);
    };
    const form = h(
      "form",
      { class: "controls", submit: (event) => this.#submit(event), input: () => this.#check() },
      field("start", "From", true),
      field("end", "To", true),
      looksBack && field("at", "Look back to"),
      h("button", {}, "Show"),
    );
    const csv = h("button", { click: () => this.#download(), title: "All of this span" }, "CSV");
    this.controls = h("div", { class: "controls", hidden: true }, this.#links, csv);
    this.details = h("details", { class: "span" }, this.#summary, form);
    this.content = [this.details, this.#failure];
    // For a chart over time.
    this.events = { plotly_relayout: zoom };
    if (looksBack) this.events.plotly_click = ({ points }) => this.#lookBack(points[0].customdata);
  }

  /** The span's history, which has no rows while it is unavailable. */
  async load(route, query) {
    const asked = spanOf(query);
    this.#route = route;
    this.controls.hidden = false;
    let span = asked;
    const rows = [];
    try {
      for await (const response of pages(route, { ...asked, points: POINTS })) {
        rows.push(...(await response.json()));
        span = spanning(...["X-Start", "X-End"].map((name) => response.headers.get(name)));
      }
    } catch (error) {
      if (error.status !== 503) throw error;
      return new Timeline([], span, "History is unavailable just now. Decisions aren't affected.");
    }
    if (!asked.last) return new Timeline(rows, span, "No traffic in this span.");
    const lack = "No history yet. A point appears for each minute with traffic.";
    // A short history is spread over the whole chart.
    const start = Math.max(span.start, Math.floor(rows[0]?.began ?? 0));
    return new Timeline(rows, rows.length ? { ...span, start } : asked, lack);
  }

  show(query, { span }) {
    const { start, end } = (this.#shown = span);
    const moved = (by) => end + by > 0 && linkWith(spanning(start + by, end + by));
    const arrow = (text, label, href) => link(text, href, { class: "button", "aria-label": label });
    fill(
      this.#links,
      arrow("‹", "Earlier", moved(start - end)),
      periodLinks(query),
      arrow("›", "Later", !spanOf(query).last && moved(end - start)),
    );
    fill(this.#summary, end ? `${time(start)} to ${time(end)} UTC` : "Choose a span");
    if (this.details.open && this.#filledFor === location.hash) return; // it may be being edited
    this.#filledFor = location.hash;
    for (const [name, input] of Object.entries(this.#inputs)) {
      input.valueAsNumber = 1000 * Math.ceil({ start, end, at: query.at }[name]);
    }
    this.#check();
  }

  #lookBack(at) {
    location.hash = linkWith({ ...this.#shown, at });
  }

  #check() {
    const { start, end } = this.#inputs;
    end.setCustomValidity(start.valueAsNumber >= end.valueAsNumber ? "It must be after From." : "");
  }

  #submit(event) {
    event.preventDefault();
    const times = Object.entries(this.#inputs).map(([name, { valueAsNumber }]) => [
      name,
      valueAsNumber / 1000,
    ]);
    location.hash = linkWith(Object.fromEntries(times));
  }

  async #download() {
    this.#failure.hidden = true;
    await download(this.#route, spanOf(here().query)).catch((error) => {
      this.#failure.textContent = `The download failed: ${error.message}.`;
      this.#failure.hidden = false;
    });
  }
}

function zoom(change) {
  const [start, end] = [0, 1].map((side) => Date.parse(`${change[`xaxis.range[${side}]`]}Z`));
  if (start < end) location.hash = linkWith(spanning(start / 1000, end / 1000));
}
