// The service's health, from its probe and its metrics.

import { nullOn, request } from "./api.js";
import { fill, h, tile } from "./elements.js";
import { count, number } from "./format.js";

const READINGS = 10;
const BUCKET = "guardband_request_seconds_bucket";

export class Health {
  element = h("dl", { class: "tiles", id: "health" });
  #readings = [];

  async refresh() {
    const [ready, metrics] = await Promise.all([
      request(["readyz"]).catch(nullOn(503)),
      request(["metrics"]),
    ]);
    const now = { ...totals(await metrics.text()), seconds: performance.now() / 1000 };
    // Counters go back when the service restarts, or when another replica answers.
    if (now.decisions < this.#readings.at(-1)?.decisions) this.#readings = [];
    this.#readings = [...this.#readings.slice(1 - READINGS), now];
    return ready !== null;
  }

  showUnknown() {
    const unknown = (label) => tile(label, "Unknown", "until the page can update", "bad");
    fill(this.element, unknown("Store"), unknown("History"));
  }

  show(storeUp, historyUp) {
    const [then, now] = [this.#readings[0], this.#readings.at(-1)];
    const rate =
      then === now ? null : (now.decisions - then.decisions) / (now.seconds - then.seconds);
    const state = (label, up, job, loss) =>
      up ? tile(label, "Up", job, "good") : tile(label, "Down", loss, "bad");
    fill(
      this.element,
      state("Store", storeUp, "holds what is learned", "answers are degraded"),
      state("History", historyUp, "holds the past", "decisions go on"),
      tile("Decisions a second", number(rate), `${count(now.decisions)} since start`),
      tile("Latency, p99", slowest(now.buckets), "since start"),
      tile(
        "Degraded answers",
        count(now.degraded),
        "since start",
        now.degraded > then.degraded && "bad",
      ),
    );
  }
}

function totals(text) {
  const sums = { decisions: 0, degraded: 0, buckets: new Map() };
  for (const [, name, labels, value] of text.matchAll(/^(\w+)(\{.*\})? (\S+)$/gm)) {
    if (name === "guardband_decisions_total") sums.decisions += Number(value);
    if (name === "guardband_degraded_total") sums.degraded += Number(value);
    if (name === BUCKET) {
      const bound = Number(labels.match(/le="(.*?)"/)[1].replace("Inf", "Infinity"));
      sums.buckets.set(bound, (sums.buckets.get(bound) ?? 0) + Number(value));
    }
  }
  return sums;
}

function slowest(buckets) {
  const all = buckets.get(Infinity);
  if (!all) return number(null);
  const bounds = [...buckets.keys()].sort((a, b) => a - b);
  const bound = bounds.find((each) => buckets.get(each) >= 0.99 * all);
  const milliseconds = (seconds) => `${number(seconds * 1000)} ms`;
  return bound === Infinity ? `> ${milliseconds(bounds.at(-2))}` : `≤ ${milliseconds(bound)}`;
}
