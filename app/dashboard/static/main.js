// Shows the view that the address names, and keeps it fresh. A view's `load` fetches its data,
// and gives a function that draws it. Its `failed`, if it has one, is called when that fails.

import { key } from "./api.js";
import { cellView } from "./cell.js";
import { releaseCharts } from "./chart.js";
import { time } from "./format.js";
import { networkView } from "./network.js";
import { overview } from "./overview.js";
import { here } from "./place.js";

const REFRESH_MS = 2000;
const SETTLE_MS = 80; // typing or resizing asks once, not for each event
const VIEWS = new Map([
  ["cells", cellView],
  ["networks", networkView],
]);

const main = document.querySelector("main");
const live = document.querySelector("#live");
const problem = document.querySelector("#problem");
const missing = document.querySelector("#missing");
const keyForm = document.querySelector("#key-form");
const keyRefused = document.querySelector("#key-refused");
const forgetKey = document.querySelector("#forget-key");

let view;
let timer;
let turn = 0; // an answer to an earlier turn is stale

function open([kind, id]) {
  const name = JSON.stringify([kind, id]);
  if (view?.name === name) return;
  view = { name, ...(VIEWS.has(kind) && id ? VIEWS.get(kind)(id) : overview()) };
  document.title = `${view.title} · guardband`;
  releaseCharts(main);
  main.replaceChildren(...view.content);
  main.hidden = false;
  missing.hidden = true;
}

async function refresh() {
  const mine = ++turn;
  const current = () => mine === turn;
  const { parts, query } = here();
  const began = performance.now();
  open(parts);
  try {
    const draw = await view.load(query);
    if (!current()) return;
    view.shownAt = Date.now() / 1000;
    report(null);
    await draw();
  } catch (error) {
    if (!current()) return;
    if (error.status === 401) return askForKey();
    report(error);
    if (error.status === undefined) console.error(error);
  }
  // A view that is slow to make is asked for less often.
  if (current()) schedule(Math.max(REFRESH_MS, Math.min(4 * (performance.now() - began), 10_000)));
}

function schedule(milliseconds) {
  clearTimeout(timer);
  if (!document.hidden && keyForm.hidden) timer = setTimeout(refresh, milliseconds);
}

function report(error) {
  const absent = error?.status === 404;
  const failing = error && !absent;
  main.hidden = absent;
  missing.hidden = !absent;
  if (absent) missing.querySelector("p").textContent = error.message.replace(/^\w+:/, "There is");
  live.textContent = failing ? "Retrying" : "Live";
  live.className = failing ? "bad" : "good";
  problem.hidden = !failing;
  main.classList.toggle("stale", Boolean(failing));
  if (failing) {
    const age = view.shownAt ? ` What is shown is from ${time(view.shownAt)} UTC.` : "";
    problem.textContent = `Can't update: ${error.message}.${age}`;
    view.failed?.();
  }
  forgetKey.hidden = !key.get();
}

function askForKey() {
  keyRefused.hidden = !key.get();
  key.forget();
  report(null);
  live.textContent = "";
  main.hidden = true;
  keyForm.hidden = false;
  keyForm.elements.key.focus();
}

keyForm.addEventListener("submit", (event) => {
  event.preventDefault();
  key.set(keyForm.elements.key.value.trim());
  keyForm.reset();
  keyForm.hidden = true;
  refresh();
});
forgetKey.addEventListener("click", () => {
  key.forget();
  location.reload();
});
for (const event of ["hashchange", "resize", "visibilitychange"]) {
  window.addEventListener(event, () => {
    turn += 1;
    schedule(SETTLE_MS);
  });
}
refresh();
