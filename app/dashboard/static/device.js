// Finding one of a network's devices by any part of its id.

import { get, nullOn, page } from "./api.js";
import { searchBox } from "./controls.js";
import { card, fill, h, hint } from "./elements.js";
import { linkWith } from "./place.js";

const MATCHES = 6;

export const deviceLink = (id) => h("a", { href: linkWith({ device: id }) }, id);

/** `table` is the part of a device's route that its card shows. */
export function deviceCard(networkId, table, explanation, content) {
  const devices = ["networks", networkId, "devices"];
  const box = searchBox("Device id", "device");
  const [others, title] = [h("div", { id: "matches" }), h("h3", { id: "device" })];
  const read = (id) => id && get([...devices, id, ...table]).catch(nullOn(404, 422));

  /** Gives a function that names the device, and gives what was read of it, or why there is none. */
  async function load({ device: typed }, usual) {
    box.follow();
    let [id, matches] = [typed ?? usual, []];
    let lack = typed ? `No device matches “${typed}”.` : "No devices yet.";
    // The browser would take these for steps along the path.
    let found = !/^\.\.?$|\//.test(id) && (await read(id));
    if (!found && (typed || !usual)) {
      const { rows, next } = await page(devices, { search: typed, limit: MATCHES });
      [id, ...matches] = rows.map((row) => row.id);
      found = await read(id);
      if (next) lack = "There are too many devices to search them all: give the whole id.";
    }
    return () => {
      fill(title, found && id);
      const more = matches.flatMap((each) => [" · ", deviceLink(each)]).slice(1);
      fill(others, typed && more.length > 0 && hint("Also: ", more));
      return [found, lack];
    };
  }

  return { card: card("One device", explanation, box.element, others, title, content), load };
}
