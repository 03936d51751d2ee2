// Downloading a whole table. A plain link could carry neither the key nor the later pages.

import { pages } from "./api.js";
import { h } from "./elements.js";

const FIELD = /(?:^|,)((?:"[^"]*")+|[^,]*)/g;

export async function download(parts, query) {
  const columns = new Set(); // they differ between pages where a class came or went
  const rows = [];
  for await (const response of pages(parts, { ...query, format: "csv" })) {
    const [header, ...lines] = (await response.text()).split("\r\n").slice(0, -1).map(fields);
    for (const name of header) columns.add(name);
    for (const line of lines) rows.push(new Map(header.map((name, index) => [name, line[index]])));
  }
  const header = [...columns];
  const lines = [header, ...rows.map((row) => header.map((name) => row.get(name)))];
  const href = URL.createObjectURL(new Blob(lines.map((line) => `${line.join(",")}\r\n`)));
  h("a", { href, download: `${parts.slice(1).join("-")}.csv` }).click();
  URL.revokeObjectURL(href);
}

/** As they are written, with any quotes. */
function fields(line) {
  return Array.from(line.matchAll(FIELD), (match) => match[1]);
}
