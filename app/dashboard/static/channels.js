// A network whose devices choose among channels.

import { get, page } from "./api.js";
import { Chart, bottomAxis, colour, heatMap, line, namedAxis, plain } from "./chart.js";
import { cursorPager } from "./controls.js";
import { deviceCard } from "./device.js";
import { badge, card, fill, h, table, tile, zoomable } from "./elements.js";
import { count, percent, time } from "./format.js";
import { linkWith } from "./place.js";

const DEVICES = 20;
const HEIGHT = 410;
const MOST_LINES = 7; // there are no more colours that can be told apart
const DELIVERY_AXIS = { tickformat: ".0%", hoverformat: ".1%", range: [-0.03, 1.03] };

export function channelsPart(id, events) {
  const [channelTable, devicePager] = [h("div", { id: "channels" }), h("div")];
  const delivery = new Chart("delivery", "Delivery per channel over time", events);
  const devices = new Chart("devices", "Estimated delivery by device and channel", {
    plotly_click: ({ points }) => (location.hash = linkWith({ device: points[0].customdata })),
  });
  const estimates = new Chart("estimates", "One device's estimated delivery per channel");
  const one = deviceCard(id, ["channels"], "Its estimates, with 95% intervals.", estimates.element);

  async function load(query, network) {
    const [channels, grid] = await Promise.all([
      get(["networks", id, "channels"]),
      page(["networks", id, "device-channels"], { cursor: query.after, limit: DEVICES }),
    ]);
    const readable = grid.rows.filter((row) => !row.error);
    const byDevice = Map.groupBy(readable, (row) => row.id);
    const showDevice = await one.load(query, readable[0]?.id);
    return async (timeline) => {
      fill(channelTable, ranking(channels));
      const shown = `${count(byDevice.size)} of ${count(network.devices)} devices`;
      fill(devicePager, cursorPager(shown, "after", grid.next));
      await drawEstimates(estimates, ...showDevice());
      await drawDelivery(delivery, network.channels, timeline);
      await drawDevices(devices, byDevice);
    };
  }

  const cards = [
    card(
      "Delivery per channel",
      zoomable("The share acknowledged, over all devices."),
      delivery.element,
    ),
    card("Channels", "The best first, by estimate less any cost.", channelTable),
    card(
      "Devices by channel",
      "Each device's estimates; ● is in use, and × on its blacklist. Click a row to look closer.",
      devices.element,
      devicePager,
    ),
    one.card,
  ];
  return { cards, history: ["networks", id, "history"], facts, load };
}

function facts(network) {
  const { blacklist, last_feedback_at: at } = network;
  const listed = blacklist.length > 6 ? `${blacklist.length} channels` : blacklist.join(", ");
  const confidence = `at ${100 * network.blacklist_confidence}% confidence`;
  const feedback = at == null ? "no feedback yet" : ["last feedback", time(at)];
  return [
    tile(
      "Recent delivery",
      percent(network.recent_delivery),
      `${percent(network.delivery)} in all`,
    ),
    tile("Blacklist", listed || "None", confidence, listed.length > 10 && "long"),
    tile("Devices", count(network.devices), network.algorithm),
    tile("Transmissions", count(network.plays), feedback),
  ];
}

function ranking(channels) {
  const tried = (show) => (row) => row.plays > 0 && show(row);
  const columns = [
    ["Channel", (row) => String(row.channel), "id"],
    ["Estimate", (row) => (row.plays ? percent(row.estimate) : "untried"), "number"],
    ["Interval", tried((row) => `${whole(row.low)}–${whole(row.high)}%`), "number wide"],
    channels.some((row) => row.cost) && ["Cost", (row) => row.cost.toFixed(3), "number"],
    ["Share", (row) => `${whole(row.share)}%`, "number"],
    ["Devices", (row) => count(row.devices), "number"],
    ["Evidence (UTC)", tried((row) => time(row.evidence_at).slice(0, -3)), "number wide"],
  ];
  const why = (row) =>
    row.blacklisted && [badge("blacklisted"), ` ${row.reason} (${time(row.evidence_at)})`];
  const byRank = channels.toSorted((a, b) => a.rank - b.rank);
  return table(columns, byRank, why);
}

const whole = (share) => count(100 * share);

function drawDelivery(chart, configured, timeline) {
  // One that has been removed still has its past.
  const played = timeline.rows.filter((row) => row.plays).map((row) => row.channel);
  const channels = [...new Set([...configured, ...played])];
  const on = (channel, rows) => rows.find((row) => row.channel === channel);
  if (channels.length <= MOST_LINES) {
    const trace = (channel, index) =>
      timeline.line((...rows) => on(channel, rows)?.delivery, {
        name: plain(channel),
        line: line(index, { width: 1.5 }),
      });
    const y = { title: "Delivery", ...DELIVERY_AXIS };
    return timeline.draw(chart, () => channels.map(trace), { y, height: HEIGHT });
  }
  const { edges, columns } = timeline.columns();
  const each = (value) =>
    channels.map((channel) => columns.map((rows) => value(on(channel, rows))));
  const trace = heatMap({
    x: edges,
    z: each((row) => row?.delivery ?? null),
    hovertext: each((row) => row && plain(`Channel ${row.channel}: ${count(row.plays)} sent`)),
    hovertemplate: "%{hovertext}<br>%{x}<br>%{z:.1%}<extra></extra>",
  });
  const y = { ...namedAxis("Channel", channels), autorange: "reversed" };
  const height = Math.max(HEIGHT, 130 + 15 * y.tickvals.length);
  return timeline.draw(chart, () => [trace], { y, height, hovermode: "closest" });
}

const channelAxis = (rows) =>
  bottomAxis(
    "Channel",
    rows.map((row) => row.channel),
  );

function drawDevices(chart, byDevice) {
  if (!byDevice.size) return chart.say("No devices yet. One appears with its first request.");
  const tables = [...byDevice.values()];
  const each = (value) => tables.map((rows) => rows.map(value));
  const trace = heatMap({
    z: each((row) => row.estimate),
    customdata: each((row) => row.id),
    text: each((row) => (row.in_use ? "●" : row.blacklisted ? "×" : "")),
    texttemplate: "%{text}",
    textfont: { size: 12 },
    hovertext: each((row) => plain(`${row.id}, channel ${row.channel}: ${count(row.plays)} sent`)),
    hovertemplate: "%{hovertext}<br>%{z:.1%}<extra></extra>",
    xgap: tables[0].length > 64 ? 0 : 1,
    ygap: 1,
  });
  return chart.draw([trace], {
    x: channelAxis(tables[0]),
    y: { ...namedAxis("Device", [...byDevice.keys()]), autorange: "reversed" },
    height: Math.max(250, 130 + 16 * byDevice.size),
    hovermode: "closest",
  });
}

function drawEstimates(chart, rows, lack) {
  if (!rows) return chart.say(lack);
  const using = rows.find((row) => row.in_use);
  const kind = (row) => (row === using ? "using" : row.blacklisted ? "blacklisted" : "other");
  const trace = (wanted, marker, name = wanted) => {
    const shown = rows.filter((row) => kind(row) === wanted);
    return {
      name,
      x: shown.map((row) => rows.indexOf(row)),
      y: shown.map((row) => row.estimate),
      mode: "markers",
      marker: { size: 9, ...marker },
      text: shown.map((row) => plain(`${row.channel}: ${count(row.acks)} of ${count(row.plays)}`)),
      hovertemplate: "Channel %{text} acknowledged<br>%{y}<extra></extra>",
      error_y: {
        array: shown.map((row) => row.high - row.estimate),
        arrayminus: shown.map((row) => row.estimate - row.low),
        color: marker.color,
        thickness: 1.5,
      },
    };
  };
  const traces = [
    trace("using", { color: colour(2), size: 13 }, plain(`using ${using?.channel}`)),
    trace("other", { color: colour(0) }),
    trace("blacklisted", { color: colour(1), symbol: "x" }),
  ];
  return chart.draw(traces, {
    x: channelAxis(rows),
    y: { title: "Estimated delivery", ...DELIVERY_AXIS },
    height: HEIGHT - 60,
    hovermode: "closest",
  });
}
