// Charts, drawn by Plotly, which is loaded only when the first is needed.

import { empty, fill, h } from "./elements.js";

// Okabe and Ito's palette, which the colour-blind can tell apart.
const COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#333333"];
const DASHES = ["solid", "dashdot", "longdash"];
const INK = "#1c2430";
const MUTED = "#5a6575";

const LONGEST_LABEL = 18;
const NARROW = matchMedia("(max-width: 599px)");
const TOUCH = matchMedia("(pointer: coarse)");

let loading;

function loadPlotly() {
  loading ??= new Promise((load, fail) => {
    const error = () => {
      loading = undefined;
      fail(new Error("the chart library didn't load"));
    };
    document.head.append(h("script", { src: "static/plotly.min.js", load, error }));
  });
  return loading;
}

export const colour = (index) => COLOURS[index % COLOURS.length];

export function line(index, more = {}) {
  const dash = DASHES[Math.floor(index / COLOURS.length) % DASHES.length];
  return { color: colour(index), width: 2, dash, ...more };
}

/** Plotly reads tags in its labels. */
export function plain(text) {
  return String(text).replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

/** An axis of names, placed by position: 1 and "1" are different channels. */
export function namedAxis(title, names, most = 32) {
  const every = Math.ceil(names.length / most);
  const tickvals = [...names.keys()].filter((index) => index % every === 0);
  const ticktext = shortened(tickvals.map((index) => String(names[index]))).map(plain);
  return { title, tickvals, ticktext, showgrid: false, zeroline: false };
}

/** Of long names, the parts that tell any two apart. */
function shortened(names) {
  const sorted = names.toSorted().map((name) => [...name]);
  const forks = sorted.slice(1).map((name, at) => name.findIndex((c, i) => c !== sorted[at][i]));
  return names.map((name) => {
    if (name.length <= LONGEST_LABEL) return name;
    const around = forks.length ? forks : [5, name.length - 4];
    const kept = (c, i) => (around.some((fork) => fork - 5 <= i && i <= fork + 3) ? c : "\0");
    return [...name].map(kept).join("").replace(/\0+/g, "…");
  });
}

/** A dashed line across a chart. */
export function upright(x, color = MUTED) {
  const style = { color, width: 1.5, dash: "dash" };
  return { type: "line", x0: x, x1: x, yref: "paper", y0: 0, y1: 1, line: style };
}

/** Text over the top of a chart, to the left of `x` if it is to end there. */
export function overhead(text, x, endsThere) {
  const place = { x, xanchor: endsThere ? "right" : "left", yref: "paper", y: 1 };
  return { text: plain(text), ...place, yanchor: "bottom", showarrow: false };
}

/** The same along the bottom, where a phone has room for fewer. */
export function bottomAxis(title, names) {
  return namedAxis(title, names, NARROW.matches ? 8 : 32);
}

export function heatMap(more) {
  const colorbar = NARROW.matches
    ? { orientation: "h", x: 1, xanchor: "right", dtick: 0.5 }
    : { title: { text: "Delivery", side: "right", font: { size: 12, color: MUTED } } };
  return {
    type: "heatmap",
    colorscale: "Cividis",
    zmin: 0,
    zmax: 1,
    hoverongaps: false,
    colorbar: { ...colorbar, tickformat: ".0%", thickness: 10, outlinewidth: 0 },
    ...more,
  };
}

export class Chart {
  #plot;
  #message = h("div");
  #drawn;
  #events;

  /** `events` has a listener for each of Plotly's events, by its name. */
  constructor(id, label, events = {}) {
    this.#plot = h("div", { id, role: "img", "aria-label": label });
    this.#events = events;
    this.element = h("div", { class: "chart" }, this.#plot, this.#message);
  }

  say(...text) {
    this.#plot.hidden = true;
    fill(this.#message, empty(text));
  }

  async draw(traces, { x, y, ...layout }) {
    await loadPlotly();
    this.#plot.hidden = false;
    fill(this.#message);
    const drawing = JSON.stringify([traces, x, y, layout, this.#plot.clientWidth]);
    if (!this.#plot.isConnected || drawing === this.#drawn) return;
    const legendAt = layout.annotations ? 1.1 : 1.01;
    const first = !this.#drawn;
    this.#drawn = drawing;
    await Plotly.react(
      this.#plot,
      traces,
      {
        height: 260,
        width: this.#plot.clientWidth,
        margin: { l: 52, r: 12, t: 20, b: 42 },
        font: { family: "system-ui, sans-serif", size: 12, color: INK },
        showlegend: traces.some((trace) => trace.name),
        legend: { orientation: "h", traceorder: "normal", x: 0, y: legendAt, yanchor: "bottom" },
        hovermode: "x unified",
        dragmode: x.fixedrange === false && !TOUCH.matches && "zoom", // a finger scrolls the page
        uirevision: "kept", // a series hidden through the legend stays hidden
        xaxis: axis(x),
        yaxis: axis(y),
        ...layout,
      },
      { displayModeBar: false, doubleClick: false, showTips: false, showAxisDragHandles: false },
    );
    if (first) for (const event of Object.entries(this.#events)) this.#plot.on(...event);
  }
}

export function releaseCharts(parent) {
  for (const plot of parent.querySelectorAll(".js-plotly-plot")) Plotly.purge(plot);
}

function axis({ title, ...more }) {
  const look = { gridcolor: "#edf0f4", zerolinecolor: "#b8c0cc", automargin: true };
  const label = { text: title, standoff: 8, font: { size: 12, color: MUTED } };
  return { title: label, fixedrange: true, ticklabelstandoff: 4, ...look, ...more };
}
