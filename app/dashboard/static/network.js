// One network: what all kinds share. The rest of the page depends on whether it is LoRaWAN.

import { get } from "./api.js";
import { releaseCharts } from "./chart.js";
import { channelsPart } from "./channels.js";
import { fill, h, heading, notice } from "./elements.js";
import { lorawanPart } from "./lorawan.js";
import { Period } from "./period.js";

export function networkView(id) {
  const period = new Period(false);
  const [tiles, notices, cards] = [
    h("dl", { class: "tiles" }),
    h("div"),
    h("div", { class: "grid" }),
  ];
  let part, made;

  async function load(query) {
    const network = await get(["networks", id]);
    const make = network.algorithm === "lorawan" ? lorawanPart : channelsPart;
    if (make !== made) {
      [part, made] = [make(id, period.events), make];
      releaseCharts(cards);
      cards.replaceChildren(...part.cards);
    }
    const [timeline, draw] = await Promise.all([
      period.load(part.history, query),
      part.load(query, network),
    ]);
    return async () => {
      period.show(query, timeline);
      fill(tiles, part.facts(network));
      const doubt = "Every report is a success. Is the controller counting its losses?";
      fill(notices, network.only_successes && make === channelsPart && notice(doubt));
      await draw(timeline);
    };
  }

  return {
    title: id,
    load,
    content: [heading("Network", id, period.controls), ...period.content, notices, tiles, cards],
  };
}
