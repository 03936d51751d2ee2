// A LoRaWAN network: its settings, what they deliver and cost, and its worst links.

import { page } from "./api.js";
import { Chart, colour, line } from "./chart.js";
import { cursorPager } from "./controls.js";
import { deviceCard, deviceLink } from "./device.js";
import { badge, card, empty, fill, h, hint, table, tile, zoomable } from "./elements.js";
import { count, number, percent, time } from "./format.js";

const LINKS = 10;

const decibels = (value) => (value == null ? number(null) : `${value.toFixed(1)} dB`);
const milliseconds = (seconds) => (seconds == null ? number(null) : `${count(1000 * seconds)} ms`);
const ratio = (part, whole) => (whole && part != null ? part / whole : null);

const flags = (link) => [
  link.below_target && badge("below target"),
  link.refusing && badge("not taking advice"),
  link.shadow && badge("shadow", "plain"),
];
const setting = ({ channel, advice }) => [channel, advice !== channel && hint(`advised ${advice}`)];

const LINK_COLUMNS = [
  ["Device", (link) => [deviceLink(link.id), link.error ? badge("unreadable") : flags(link)], "id"],
  ["Delivery", (link) => percent(link.recent_delivery), "number"],
  ["Setting", setting, "number"],
  ["SNR", (link) => decibels(link.snr), "number wide"],
  ["Margin", (link) => decibels(link.margin_db), "number wide"],
];
const SETTING_COLUMNS = [
  ["Setting", (row) => row.channel],
  ["Devices", (row) => count(row.devices), "number"],
  ["Airtime", (row) => milliseconds(row.airtime), "number"],
  ["Frames", (row) => count(row.plays), "number wide"],
  ["Delivery", (row) => percent(ratio(row.acks, row.plays)), "number"],
];

export function lorawanPart(id, events) {
  const [delivery, airtime, commands] = [
    ["delivery", "Delivery over time"],
    ["airtime", "Airtime of a frame over time"],
    ["commands", "Commands over time"],
  ].map((names) => new Chart(...names, events));
  const spread = new Chart("spread", "Devices at each spreading factor");
  const [settings, links, link] = ["settings", "links", "link"].map((id) => h("div", { id }));
  const one = deviceCard(id, [], "Its link, and what it is advised.", link);

  async function load(query, { lorawan, params }) {
    const worst = await page(["networks", id, "links"], { cursor: query.after, limit: LINKS });
    const showDevice = await one.load(query, worst.rows[0]?.id);
    return async (timeline) => {
      const used = lorawan.settings.filter((row) => row.devices > 0);
      const byUse = used.toSorted((a, b) => b.devices - a.devices);
      fill(settings, used.length ? table(SETTING_COLUMNS, byUse) : empty("No devices heard."));
      fill(
        links,
        worst.rows.length ? table(LINK_COLUMNS, worst.rows) : empty("No weak links."),
        cursorPager("", "after", worst.next),
      );
      const [device, lack] = showDevice();
      fill(link, device ? linkFacts(device) : empty(lack));
      await drawSpread(spread, lorawan.settings);
      await drawTrends({ delivery, airtime, commands }, timeline, params.delivery_target);
    };
  }

  const cards = [
    card("Delivery", zoomable("The share of frames heard."), delivery.element),
    card("Worst links", "Those below the target first, then the lowest delivery.", links),
    one.card,
    card("Devices by spreading factor", "NbTrans is how often a frame is sent.", spread.element),
    card("Settings in use", "Data rate, power index and NbTrans.", settings),
    card("Airtime", "Of one frame, with its repeats.", airtime.element),
    card("Commands", "Changes of advice, each of which costs a downlink.", commands.element),
  ];
  return { cards, history: ["networks", id, "history", "totals"], facts, load };
}

function facts({ lorawan, params, preset, devices, ...network }) {
  const { delivery_target: target } = params;
  const silence = lorawan.last_silence;
  return [
    tile(
      "Recent delivery",
      percent(network.recent_delivery),
      [
        `${percent(network.delivery)} of ${count(network.plays)} frames`,
        target && `${count(lorawan.below_target)} devices can't reach ${percent(target)}`,
      ],
      target && (network.recent_delivery < target ? "bad" : "good"),
    ),
    tile("Devices heard", `${count(lorawan.heard_devices)} of ${count(devices)}`, [
      preset,
      `${count(lorawan.refusing)} not taking advice`,
    ]),
    tile(
      "Airtime of a frame",
      milliseconds(lorawan.airtime_per_frame),
      `${count(lorawan.airtime_seconds)} s in all`,
    ),
    tile(
      "Commands",
      count(lorawan.commands),
      `${number(lorawan.commands_per_100_uplinks)} per 100 uplinks`,
    ),
    tile(
      "Fading",
      decibels(lorawan.fading_db),
      `floor ${decibels(lorawan.floor_db)} above the table`,
    ),
    tile("Frames lost", count(lorawan.lost), [
      `${count(lorawan.lost_in_silences)} in network-wide silences`,
      silence && `the last ended ${time(silence.end)}`,
    ]),
  ];
}

function linkFacts(link) {
  const figures = [
    tile(
      "Setting",
      link.channel,
      link.advice === link.channel ? "as advised" : `advised ${link.advice}`,
    ),
    tile("Recent delivery", percent(link.recent_delivery), [
      `${percent(link.expected_delivery)} on the advice`,
      `${percent(link.best_delivery)} at best`,
    ]),
    tile("SNR", decibels(link.snr), [
      `margin ${decibels(link.margin_db)}`,
      `fading ${decibels(link.fading_db)}`,
    ]),
    tile("Frames", count(link.plays), [
      `${count(link.lost)} lost`,
      `${count(link.commands)} commands`,
    ]),
  ];
  return [
    hint(`Last request ${time(link.last_seen)} UTC `, flags(link)),
    h("dl", { class: "figures" }, figures),
  ];
}

function drawSpread(chart, settings) {
  if (!settings.some((row) => row.devices)) return chart.say("No devices heard.");
  const factors = [...new Set(settings.map((row) => row.spreading_factor))].sort((a, b) => a - b);
  const devices = (rows, factor) =>
    rows.reduce((sum, row) => sum + (row.spreading_factor === factor) * row.devices, 0);
  const traces = [...Map.groupBy(settings, (row) => row.nb_trans)].map(([times, rows]) => ({
    type: "bar",
    name: `NbTrans ${times}`,
    x: factors.map((factor) => `SF${factor}`),
    y: factors.map((factor) => devices(rows, factor)),
    marker: { color: colour(times - 1) },
  }));
  const x = { title: "Spreading factor", showgrid: false };
  return chart.draw(traces, { x, y: { title: "Devices" }, barmode: "stack" });
}

async function drawTrends({ delivery, airtime, commands }, timeline, target) {
  const plot = (chart, value, y, ...more) => {
    const traces = () => [timeline.line(value, { line: line(0) }), ...more];
    return timeline.draw(chart, traces, { y: { hoverformat: ".3~r", ...y } });
  };
  const aim = timeline.line(() => target, { name: "target", line: line(1, { dash: "dot" }) });
  const share = { title: "Frames heard", tickformat: ".3~p", hoverformat: ".1%" };
  await plot(delivery, (row) => row.delivery, share, ...(target ? [aim] : []));
  const per = (field, whole, scale) => (row) =>
    row[field] == null ? null : ratio(scale * row[field], row[whole]);
  const fromZero = (title) => ({ title, rangemode: "tozero" });
  await plot(airtime, per("airtime_seconds", "plays", 1000), fromZero("Milliseconds"));
  await plot(commands, per("commands", "acks", 100), fromZero("Per 100 uplinks"));
}
